"""What a guarantee leaves in a decision's record."""

from typing import Any, NotRequired, TypedDict

from solvi_cli.trace.records import Decision
from solvi_cli.values.jsontext import Json


class Terms(TypedDict, total=False):
    """The calibration that an answer was held to. There are none where no calibration stood."""

    calibration: str
    max_risk: float
    max_error: float
    spot_check_rate: float


class GuaranteeRecord(Terms):
    """An answer's `guarantee`. A hard check or a failure that comes first leaves none."""

    signal: str
    value: float
    threshold: float | None
    promise: str | None
    group: NotRequired[str]
    withheld: NotRequired[Json]  # the answer that the threshold kept back


def guarantee_of(decision: Decision, question: str) -> GuaranteeRecord | None:
    answer: Any = decision["answers"][question]
    record: GuaranteeRecord | None = answer.get("guarantee")
    return record


def is_spot_check(decision: Decision, question: str) -> bool:
    return "spot_check" in decision["answers"][question]


def proposed_answer(decision: Decision, question: str) -> Json:
    """The answer given, or else the one that a guarantee withheld; None if there is neither."""
    record = guarantee_of(decision, question)
    if record is not None and "withheld" in record:
        return record["withheld"]
    return decision["answers"][question]["answer"]
