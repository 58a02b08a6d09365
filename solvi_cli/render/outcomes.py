"""What the pages call each outcome, and how they explain it."""

from collections.abc import Mapping

from solvi_cli.render.charts import Mark
from solvi_cli.runtime.outcome import Outcome

OUTCOME_WORDS: dict[Outcome, tuple[str, str]] = {
    "ok": ("Answered", "Every hard check passed, and the rules or the model gave an answer."),
    "forced": ("Forced", "A hard check failed, and gave the answer that was set for that case."),
    "escalated": ("Escalated", "The system abstained: it left the answer to a person."),
    "outage": ("Outage", "A service was down or a budget ran out, so nothing was decided."),
}


def outcome_marks(counts: Mapping[str, int]) -> list[Mark]:
    return [
        Mark(label, counts[outcome], outcome, meaning)
        for outcome, (label, meaning) in OUTCOME_WORDS.items()
        if counts.get(outcome)
    ]


def percent(share: float) -> str:
    """Nearly all is not all, and a few are not none."""
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"
