"""What waits for a person: escalations, and answers that were drawn for a spot check."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal

from solvi_cli.errors import SolviError, suggest
from solvi_cli.features.guarantee.record import is_spot_check
from solvi_cli.review.corrections import ReviewItem, latest_corrections
from solvi_cli.review.questions import RecordedQuestions
from solvi_cli.runtime.outcome import questions_for_a_person
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.records import Decision
from solvi_cli.trace.selection import Traces
from solvi_cli.values.display import shown

Reason = Literal["escalated", "spot check"]


def reasons_to_review(decision: Decision) -> dict[str, Reason]:
    """By question, for those of this decision that are for a person."""
    escalated = questions_for_a_person(decision)
    return {
        name: "escalated" if name in escalated else "spot check"
        for name in decision["answers"]
        if name in escalated or is_spot_check(decision, name)
    }


def awaiting_review(
    traces: Traces, questions: RecordedQuestions, only: str | None, everything: bool
) -> Iterator[ReviewItem]:
    """Those with no correction, oldest first. With `everything`, all other answers too."""
    checked, asked = TraceReader(traces), set[str]()
    corrected = latest_corrections(checked)
    # Decisions that come later wait for the next review.
    for header, decision in islice(TraceReader(traces).decisions(), checked.verification.decisions):
        asked.update(decision["answers"])
        for name in decision["answers"] if everything else reasons_to_review(decision):
            if only in (None, name) and (decision["hash"], name) not in corrected:
                yield ReviewItem(header, decision, questions.of(header, decision, name))
    if only is not None and only not in asked:
        raise SolviError(f"{traces} has no question '{only}'{suggest(only, asked)}")


def ranked_options(item: ReviewItem) -> list[tuple[Any, float | None]]:
    """Each option with its probability, the likeliest first, if a decider answered."""
    answer: Any = item.decision["answers"][item.question.name]
    probabilities = shown(answer.get("probabilities", {}))
    options = [(option, probabilities.get(str(option))) for option in item.question.options]
    return sorted(options, key=lambda pair: -(pair[1] or 0))


def shown_fields(item: ReviewItem) -> dict[str, Any]:
    """What a person must see to answer: the row, and the value that the question returns."""
    decision, returns = item.decision, item.question.returns
    fields = {name: value for name, value in shown(decision["input"]).items() if name != "id"}
    if returns in decision["facts"]:
        fields[returns] = shown(decision["facts"][returns])
    return fields
