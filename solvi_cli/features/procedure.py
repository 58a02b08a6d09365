"""What the procedures share: their shape, and the record of one ask."""

from typing import Any, Protocol

from solvi_cli.engine.plan import Plan
from solvi_cli.engine.tape import Tape
from solvi_cli.engine.walk import Walk
from solvi_cli.trace.records import Decision


class Procedure(Protocol):
    def __call__(self, plan: Plan, given: dict[str, Any], tape: Tape) -> Decision:
        """Decide one row from its typed inputs, and answer every question of `plan`."""


def ask(plan: Plan, given: dict[str, Any], tape: Tape) -> Decision:
    return answer(plan, Walk(plan.catalog, given, tape))


def answer(plan: Plan, walk: Walk) -> Decision:
    """Answer the questions, and record that with the tape's notes since the last ask."""
    answers = plan.answer(walk)
    record: Decision = {"facts": walk.computed}
    if walk.reasons:
        record["reasons"] = walk.reasons
    if walk.missing:
        record["missing"] = walk.missing
    if notes := walk.tape.notes:
        record["notes"] = dict(sorted(notes.items()))  # parts that overlap finish in any order
        notes.clear()
    record["answers"] = answers
    return record
