"""How a decision came out. Exit codes, summaries, `review` and reports all go by this."""

from typing import Literal

from solvi_cli.trace.records import Decision, escalation_of

Outcome = Literal["ok", "forced", "escalated", "outage"]
OUTCOMES: tuple[Outcome, ...] = ("ok", "forced", "escalated", "outage")


def questions_for_a_person(decision: Decision) -> list[str]:
    """Those that abstain, and those that a loop gave up on, whatever its last try answered."""
    answers = decision["answers"]
    if escalation_of(decision):
        return list(answers)
    return [name for name, answer in answers.items() if answer["status"] == "abstain"]


def needs_person(decision: Decision) -> bool:
    """Whether there are any `questions_for_a_person`."""
    for answer in decision["answers"].values():
        if answer["status"] == "abstain":
            return True
    return ("refine" in decision or "search" in decision) and bool(escalation_of(decision))


def false_checks(decision: Decision) -> list[str]:
    return list(decision.get("reasons", ()))


def outcome_of(decision: Decision) -> Outcome:
    if "outage" in decision:
        return "outage"
    if needs_person(decision):
        return "escalated"
    statuses = [answer["status"] for answer in decision["answers"].values()]
    return "forced" if "forced" in statuses else "ok"
