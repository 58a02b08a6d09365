"""The threshold and the promise that a stored answer was held to, laid out."""

from collections.abc import Iterator

from solvi_cli.features.blocks import (
    Entries,
    Entry,
    Section,
    answer_text,
)
from solvi_cli.features.explainer import Explainer, Shown
from solvi_cli.values.display import as_text


class GuaranteeExplainer(Explainer):
    def of_answer(self, question: str, answer: Shown) -> Iterator[Section]:
        if guarantee := answer.get("guarantee"):
            note = "drawn for a spot check" if answer.get("spot_check") else ""
            yield Section(f"Guarantee {question}", [Entries(list(_promise(guarantee)))], note)


def _promise(guarantee: Shown) -> Iterator[Entry]:
    threshold = guarantee["threshold"]
    needed = "there is no threshold" if threshold is None else f"the threshold is {threshold:g}"
    yield Entry(guarantee["signal"], f"{as_text(guarantee['value'])}, and {needed}")
    if "group" in guarantee:
        yield Entry("group", guarantee["group"])
    yield Entry("promise", guarantee["promise"] or "none is claimed for this answer")
    if "withheld" in guarantee:
        yield Entry("withheld", answer_text(guarantee["withheld"]))
