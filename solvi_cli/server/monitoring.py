"""`solvi monitor` inside a server: it follows the trace, and withdraws a promise that is broken."""

import asyncio
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from solvi_cli.binding.originals import Originals
from solvi_cli.errors import SolviError
from solvi_cli.review.health import Health
from solvi_cli.review.trace_set import TraceSet
from solvi_cli.server.live_spec import LiveSpec
from solvi_cli.server.loaded import guarantees_of
from solvi_cli.server.logs import log
from solvi_cli.spec.loader import Spec
from solvi_cli.trace.selection import Traces
from solvi_cli.waiting.threads import Task

if TYPE_CHECKING:
    from solvi_cli.review.monitor import Monitor

_EVERY_SECONDS = 1
_AFTER_FAILURE_SECONDS = 60  # the next try reads the whole trace


class Monitoring:
    def __init__(self, live: LiveSpec, trace: Path) -> None:
        self._live, self._trace = live, trace
        self.health: dict[str, Health] = {}
        self.is_failing = False
        # A new monitor reads the whole trace, so one lasts as long as the spec's code does.
        self._watched: tuple[Originals, Monitor] | None = None

    async def run(self) -> None:
        while True:
            spec = self._live.spec
            self.is_failing = bool(guarantees_of(spec)) and not await Task(
                partial(self._look, spec)
            )
            await asyncio.sleep(_AFTER_FAILURE_SECONDS if self.is_failing else _EVERY_SECONDS)

    def _look(self, spec: Spec) -> bool:
        from solvi_cli.review.monitor import Monitor, withdraw  # it brings NumPy

        try:
            if (
                self.is_failing
                or not self._watched
                or self._watched[0] is not spec.linker.originals
            ):
                self._watched = spec.linker.originals, Monitor(self._traces(), spec)
            health = self._watched[1].update()
            for name in withdraw(spec, health):
                log("promise_withdrawn", "error", question=name, why=health[name].why)
        except (SolviError, OSError) as error:
            log("monitor_failed", "error", error=str(error))
            return False
        except Exception as error:
            log.crash(error)
            return False
        for name, found in health.items():
            before = self.health.get(name, Health())
            if found.drift and not before.drift:
                log("drift", "warning", question=name)
            if found.untested and not before.untested:
                log("promise_untested", "warning", question=name, why=found.untested)
        self.health = health
        return True

    def _traces(self) -> Traces:
        """The rotated ones too: a spot check there may be reviewed only now."""
        members = TraceSet((self._trace,), with_rotated=True).members()
        rotated = (member.path for member in members if member.path.name != self._trace.name)
        return Traces((*rotated, self._trace))
