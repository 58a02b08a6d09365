"""Whether a decided row is right: by its label, or by the question's `correct:` function."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from solvi_cli.binding.functions import annotation_of, wire
from solvi_cli.binding.inputs import Input, Inputs
from solvi_cli.calibrate.facts import walk_from
from solvi_cli.engine.parts import as_truth, brief
from solvi_cli.errors import BadRow, Outage, Undecided, describe
from solvi_cli.evaluate.labels import difference, expectation
from solvi_cli.runtime.outcome import questions_for_a_person
from solvi_cli.spec.loader import Spec
from solvi_cli.trace.records import Decision
from solvi_cli.values.display import as_text

_HOW_TO_JUDGE_A_VALUE = "; for the returned value write `{value: ...}`, or give a `correct:`"


class Verdict(NamedTuple):
    outcome: Literal["right", "wrong", "escalated"]
    why: str = ""  # unless it is right
    failed: bool = False  # `correct` raised or gave no truth value, which counts as wrong


class Judge:
    """Judges one question. For rows of a labelled file, `spec` comes from `with_row_fields`."""

    def __init__(
        self, spec: Spec, question: str, column: str | None = None, needs_value: bool = False
    ) -> None:
        """`correct` reads the label as `expected`, and under the name of its `column`.

        With `needs_value`, an answer that keeps back the value to be judged counts as escalated.
        """
        self._needs_value = needs_value
        self._spec, self.question = spec, spec.catalog.questions[question]
        self.correct = self.question.correct
        self._label_names = ("expected", column) if column else ("expected",)

    def can_judge(self, label: Any) -> bool:
        """Whether a row with this label, or with None, can be judged. Raises BadRow.

        Ask this of every row before a model is paid.
        """
        if self.correct is not None:
            return label is not None or not self._needs_label
        if label is not None:
            try:
                expectation(self.question, label)
            except Undecided as error:
                hint = _HOW_TO_JUDGE_A_VALUE * bool(self.question.returns)
                raise BadRow(f"the label {error}{hint}") from None
        return label is not None

    def absent_fields(self, row: Mapping[str, Any]) -> list[str]:
        """What `correct` needs of a row, other than its label, and this one does not have."""
        spec, own = self._spec, (self.question.name, *self._label_names)
        given = spec.inputs.facts(row).keys() | row.keys()
        return sorted(self._required - given - spec.catalog.providers.keys() - set(own))

    def judges_value(self, label: Any) -> bool:
        """Whether the verdict is about the returned value, and not about the answer alone."""
        if self.question.returns is None:
            return False
        if self.correct is None:
            return isinstance(label, dict) and "value" in label
        return not self._spec.catalog.providers.keys().isdisjoint(self.correct.reads)

    def verdict(self, row: Mapping[str, Any], decision: Decision, label: Any) -> Verdict:
        """A forced answer is judged like any other. Raises BadRow or Outage."""
        name = self.question.name
        answer = decision["answers"][name]
        if name in questions_for_a_person(decision):
            return Verdict("escalated", answer["why"])
        if self._needs_value and "value" not in answer and self._is_about_value_alone(label):
            return Verdict("escalated", f"no {self.question.returns} is returned: {answer['why']}")
        if self.correct is None:
            wanted = expectation(self.question, label)
            why = difference(wanted, decision, name, "{}: answered {}, expected {}")
            return Verdict("wrong", why) if why else Verdict("right")
        try:
            if self._is_correct(row, decision, label):
                return Verdict("right")
        except (BadRow, Outage):
            raise
        except (Exception, SystemExit) as error:
            return Verdict("wrong", f"`correct` of '{name}' failed: {describe(error)}", failed=True)
        return Verdict("wrong", f"{name} is {as_text(answer['answer'])}, which `correct` rejects")

    @property
    def _required(self) -> set[str]:
        return set(self.correct.reads) - self.correct.optional if self.correct else set()

    @property
    def _needs_label(self) -> bool:
        return not self._required.isdisjoint(self._label_names)

    def _is_about_value_alone(self, label: Any) -> bool:
        if not self.judges_value(label):
            return False
        return self.question.name not in self.correct.reads if self.correct else len(label) == 1

    def _is_correct(self, row: Mapping[str, Any], decision: Decision, label: Any) -> bool:
        correct, name = self.correct, self.question.name
        assert correct is not None
        labels = {} if label is None else dict.fromkeys(self._label_names, label)
        own = {name: decision["answers"][name]["answer"], **labels}
        walk = walk_from(self._spec, row, decision, correct.reads)
        known = {**row, **own, **self._spec.inputs.facts(own), **walk.facts}
        for fact in set(correct.reads) - known.keys():
            if fact in walk.missing:
                raise Outage(walk.tape.outage) if walk.tape.outage else Undecided(walk.cause(fact))
            if fact not in correct.optional:
                raise BadRow(f"`correct` reads '{fact}', which this row does not have")
        verdict = correct.invoke(known)
        if (right := as_truth(verdict)) is None:
            raise Undecided(f"it returned {brief(verdict)}, not True or False")
        return right


def with_row_fields(spec: Spec, questions: Iterable[str]) -> Spec:
    """The spec as it reads labelled rows: what `correct` takes from them is typed as inputs are."""
    fields = (field for name in questions for field in _row_fields(spec, name))
    return replace(
        spec, inputs=Inputs([*spec.inputs.by_name.values(), *fields], spec.linker.folder)
    )


def judged_alike(spec: Spec, other: Spec) -> tuple[Spec, Spec]:
    """Two specs as they read labelled rows. One without a `correct:` takes that of the other."""
    typed = []
    for own, partner in ((spec, other), (other, spec)):
        own_fields = with_row_fields(own, own.catalog.questions).inputs.by_name
        unjudged = [
            name
            for name, question in own.settings.questions.items()
            if name in partner.settings.questions and not question.judged_by
        ]
        for name in unjudged:
            correct = partner.catalog.questions[name].correct
            own.catalog.questions[name].correct = correct
            theirs = with_row_fields(partner, [name]).inputs.by_name
            reads = set(correct.reads if correct else ()) - own.catalog.providers.keys()
            own_fields = {field: theirs[field] for field in reads & theirs.keys()} | own_fields
        typed.append(replace(own, inputs=Inputs(own_fields.values(), own.linker.folder)))
    return typed[0], typed[1]


def _row_fields(spec: Spec, name: str) -> Iterator[Input]:
    question, settings = spec.catalog.questions[name], spec.settings.questions[name].judged_by
    if question.correct is None or settings is None:
        return
    others = {*spec.catalog.providers, *spec.inputs.by_name, name, "expected"}
    if settings.expr is not None:
        for field in set(question.correct.reads) - others:
            yield Input(field, untyped_in=((settings.expr, field),))
        return
    function = spec.linker.resolve(settings.call or "", question.at)
    for parameter, argument in wire(function, settings, None, question.at):
        if argument.fact and argument.fact not in others:
            hint = annotation_of(function, parameter)
            untyped = ((function, parameter.name),) if hint is Any else ()
            yield Input(argument.fact, hint, untyped_in=untyped)
