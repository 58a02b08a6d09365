"""What `evaluate` found, and whether that passes its gates."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from solvi_cli.errors import Exit
from solvi_cli.evaluate.scores import Comparison, Scores

_WORDS = {
    "accuracy": "of the rows are right",
    "risk": "of the rows are wrong",
    "escalation": "of the rows are escalated",
    "error": "of the answers are wrong",
}


class Limit(NamedTuple):
    option: str  # as the user wrote it
    share: str  # one of `Counts.shares`
    value: float


class GateResult(NamedTuple):
    question: str
    gate: str
    ok: bool
    why: str


@dataclass
class Evaluation:
    spec: Path
    trace: Path | None
    scores: Scores
    by: str | None
    limits: list[Limit]
    not_worse: bool
    other_spec: Path | None = None
    other_trace: Path | None = None
    other: Scores | None = None

    @cached_property
    def comparisons(self) -> dict[str, Comparison]:
        other = self.other
        if other is None:
            return {}
        shared = [name for name in self.scores.questions if name in other.questions]
        return {name: Comparison.of(self.scores, other, name) for name in shared}

    @cached_property
    def gates(self) -> list[GateResult]:
        return [result for name in self.scores.questions for result in self._gates_of(name)]

    @property
    def runs(self) -> list[Scores]:
        return [self.scores, *filter(None, [self.other])]

    @property
    def exit_code(self) -> Exit:
        """Rows that could not be judged fail it whatever the scores, as they may hide anything."""
        if any(run.halted or run.outages for run in self.runs):
            return Exit.OUTAGE
        if any(run.bad_rows for run in self.runs):
            return Exit.BAD_INPUT
        return Exit.DECIDED if all(gate.ok for gate in self.gates) else Exit.GATE_FAILED

    def _gates_of(self, question: str) -> Iterator[GateResult]:
        shares = self.scores.questions[question].counts.shares
        for option, name, limit in self.limits:
            gate, value = f"{option} {limit:g}", shares[name].value
            if value is None:
                yield GateResult(question, gate, False, "no row was answered")
            else:
                ok = value >= limit if name == "accuracy" else value <= limit
                yield GateResult(question, gate, ok, f"{value:.1%} {_WORDS[name]}")
        if not self.not_worse:
            return
        if (found := self.comparisons.get(question)) is None:
            ok, why = False, "the other spec does not answer it"
        elif not (shares["accuracy"].part or found.other.right):
            ok, why = False, "neither spec is right on any row, so nothing was compared"
        else:
            ok, why = not found.is_worse, str(found)
        yield GateResult(question, "--not-worse", ok, why)
