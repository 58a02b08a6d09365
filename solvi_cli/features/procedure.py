"""What the procedures share: their shape, and the record of one ask."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, cast

import msgspec

from solvi_cli.engine.plan import Plan
from solvi_cli.engine.tape import Tape
from solvi_cli.engine.walk import Walk
from solvi_cli.features.feature import Feature
from solvi_cli.trace.records import Decision

if TYPE_CHECKING:
    from solvi_cli.features.estimate import Demand, RowSizes


class Procedure(Protocol):
    def __call__(self, plan: Plan, given: dict[str, Any], tape: Tape) -> Decision:
        """Decide one row from its typed inputs, and answer every question of `plan`."""


class LoopOptions(msgspec.Struct):
    """What one job asks of its loops. The loops themselves are shared between jobs."""

    audit: int = 0  # how many cuts a search reopens
    tell: Callable[[str], None] | None = None  # told now and then how far a long loop is


class Loop(Feature):
    """A feature that asks the questions more than once. A decision has its record under `name`."""

    def procedure(self, options: LoopOptions) -> Procedure:
        raise NotImplementedError

    def repeated(self, demand: "Demand", row: "RowSizes", audit: int) -> Iterable["Demand"]:
        """The most that the loop makes of one ask's demand."""
        raise NotImplementedError

    def wiring(self) -> tuple[str | None, str | None]:
        """For a graph: the question whose answer it acts on, and the fact that it changes."""
        return None, None


def procedure_of(loops: Sequence[Loop], options: LoopOptions) -> Procedure:
    """Each loop takes the row if the one before it gave up. All leave their records."""
    procedures = {loop.name: loop.procedure(options) for loop in loops}

    def in_turn(plan: Plan, given: dict[str, Any], tape: Tape) -> Decision:
        records: Any = {}
        for name, procedure in procedures.items():
            decision: Any = procedure(plan, dict(given), tape)
            records[name] = decision[name]
            if not records[name]["escalation"] or "interrupted" in decision or tape.outage:
                break
        return cast(Decision, decision | records)

    return in_turn if len(loops) > 1 else next(iter(procedures.values()), ask)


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
        walk.tape.note_missing(plan, walk)
    if notes := walk.tape.notes:
        record["notes"] = dict(sorted(notes.items()))  # parts that overlap finish in any order
        notes.clear()
    record["answers"] = answers
    return record
