"""What a person's correction says about an answer."""

from solvi_cli.errors import BadRow
from solvi_cli.evaluate.judge import Judge
from solvi_cli.review.corrections import Correction
from solvi_cli.spec.loader import Spec
from solvi_cli.trace.records import Decision
from solvi_cli.values.codec import decode


def may_accept_others(spec: Spec, question: str) -> bool:
    """Whether its `correct:` compares an answer with a label, and so may accept another answer."""
    asked = spec.catalog.questions[question]
    return bool(asked.correct and "expected" in asked.correct.reads and not asked.returns)


def bears_out(correction: Correction, decision: Decision, spec: Spec) -> bool:
    """Whether the answer is right, in the corrected decision or in one of its row made anew."""
    name, label = correction["question"], correction["answer"]
    if label is None or label == decision["answers"][name]["answer"]:
        return label is not None
    if not may_accept_others(spec, name):
        return False
    try:
        row = decode(decision["input"], spec.linker.modules.find_type)
        return Judge(spec, name).verdict(row, decision, label).outcome == "right"
    except BadRow:  # it also reads a field that only labelled files have
        return False
