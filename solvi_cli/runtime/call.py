"""One call to a long-lived spec, with everything that is its own: row, tape, budget and halt."""

from collections.abc import Callable
from typing import Any

import msgspec

from solvi_cli.engine.tape import Recording, Tape
from solvi_cli.models.governor import CallGovernor, call_governor
from solvi_cli.runtime.job import Job
from solvi_cli.trace.records import Decision
from solvi_cli.waiting.pending import Pending
from solvi_cli.waiting.scope import Cancelled, Scope, current_scope


class Limits(msgspec.Struct, frozen=True):
    """For one call. The spec's own budget holds as well."""

    timeout: float | None = None  # seconds
    max_requests: int | None = None
    max_cost: float | None = None


class Call(Pending[Decision]):
    """Its result is the decision, once that is in the trace."""

    task: Pending[None] | None = None  # unless it runs on its caller's thread

    def __init__(
        self,
        job: Job,
        number: int,
        row: dict[str, Any],
        limits: Limits,
        on_abandon: Callable[["Call"], object],
        earlier: Recording | None = None,
    ) -> None:
        self.job, self._row, self._limits = job, row, limits
        # These are what may be recorded, so the row's own come in only once they are masked.
        self._id: Any = number
        self._admitted: dict[str, Any] = {}
        self.scope, self._tape = Scope(), Tape(earlier)
        self._on_abandon = on_abandon

    def decide(self) -> Decision:
        """Every decision of a long-lived spec is made here, in a copy of its caller's context."""
        job, limits = self.job, self._limits
        current_scope.set(self.scope)
        inputs = job.spec.inputs
        self.note_admitted(row := inputs.admit(inputs.without_nans(self._row)))
        if job.asks_models:
            call_governor.set(CallGovernor(limits.max_requests, limits.max_cost))
        decision = job.decide(self._id, row, self._tape)
        self._tape.unrecorded_work.clear()  # it refers back to the tape, so both would linger
        if self.scope.cancelled:  # a part or a search caught the interruption
            raise Cancelled
        return decision

    def note_admitted(self, row: dict[str, Any]) -> None:
        self._admitted = row
        if row.get("id") is not None:
            self._id = row["id"]

    def attachments(self, decision: Decision) -> list[bytes]:
        """The files that its record names."""
        return [self._tape.attachments[digest] for digest in decision.get("attachments", ())]

    def stopped(self, why: str) -> Decision:
        return self.job.stopped(self._id, self._admitted, self._tape, why)

    def abandon(self) -> None:
        self._on_abandon(self)
