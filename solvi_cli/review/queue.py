"""What waits for a person: escalations, and answers that were drawn for a spot check."""

from typing import Any, Literal

from solvi_cli.audit.wording import reworded
from solvi_cli.features.guarantee.record import is_spot_check
from solvi_cli.review.item import ReviewItem
from solvi_cli.runtime.outcome import questions_for_a_person
from solvi_cli.trace.records import Decision, Header
from solvi_cli.trace.times import read_time
from solvi_cli.values.display import shown

Reason = Literal["escalated", "spot check", "outage"]


def is_traffic(header: Header) -> bool:
    """The labelled rows of `solvi evaluate` wait for nobody, and test no promise."""
    return "evaluation" not in header


def time_of(header: Header, decision: Decision) -> str:
    return decision.get("time") or read_time(header["time"])


def reasons_to_review(decision: Decision) -> dict[str, Reason]:
    """By question, for those of this decision that are for a person."""
    escalated = questions_for_a_person(decision)
    if "outage" in decision:
        return dict.fromkeys(escalated, "outage")
    return {
        name: "escalated" if name in escalated else "spot check"
        for name in decision["answers"]
        if name in escalated or is_spot_check(decision, name)
    }


def is_blind(item: ReviewItem) -> bool:
    """Whether the answer is hidden, so as not to lead. A value must be seen to be judged."""
    is_drawn = reasons_to_review(item.decision).get(item.question.name) == "spot check"
    return is_drawn and not item.asks_about_value


def visible_proposal(item: ReviewItem) -> Any:
    """The answer that was given or withheld, unless it is hidden."""
    return None if is_blind(item) else shown(item.proposed)


def visible_why(item: ReviewItem) -> str:
    """The decision's own reason, unless it could give a hidden answer away."""
    answers = reworded(item.header, item.decision)["answers"]
    return "drawn at random to be checked" if is_blind(item) else answers[item.question.name]["why"]


def ranked_options(item: ReviewItem) -> list[tuple[Any, float | None]]:
    """Each option with its probability, the likeliest first, if a decider answered."""
    answer: Any = item.decision["answers"][item.question.name]
    probabilities = shown(answer.get("probabilities", {}))
    options = [(option, probabilities.get(str(option))) for option in item.question.options]
    return sorted(options, key=lambda pair: -(pair[1] or 0))


def input_fields(decision: Decision) -> dict[str, Any]:
    return {name: value for name, value in shown(decision["input"]).items() if name != "id"}


def shown_fields(item: ReviewItem) -> dict[str, Any]:
    """What a person must see to answer: the row, and the value that the question returns."""
    fields = input_fields(item.decision)
    if item.question.returns and item.value is not None:
        fields[item.question.returns] = item.value
    return fields
