"""`solvi monitor` inside a server: it follows the trace, and withdraws a promise that is broken."""

import asyncio
from functools import partial
from pathlib import Path

from solvi_cli.errors import SolviError
from solvi_cli.review.health import Health
from solvi_cli.review.monitor import Monitor, withdraw
from solvi_cli.server.live_spec import LiveSpec
from solvi_cli.server.loaded import Loaded, guarantees_of
from solvi_cli.server.logs import log
from solvi_cli.spec.loader import Spec
from solvi_cli.trace.selection import Traces
from solvi_cli.waiting.threads import Task

_EVERY_SECONDS = 1
_AFTER_FAILURE_SECONDS = 60  # the next try reads the whole trace


class Monitoring:
    def __init__(self, live: LiveSpec, trace: Path) -> None:
        self._live, self._trace = live, trace
        self.health: dict[str, Health] = {}
        self.is_failing = False

    async def run(self) -> None:
        loaded: Loaded | None = None
        while True:
            spec = self._live.spec
            if loaded is not self._live.loaded:
                loaded, monitor = self._live.loaded, Monitor(Traces((self._trace,)), spec)
            self.is_failing = not await Task(partial(self._look, monitor, spec))
            await asyncio.sleep(_AFTER_FAILURE_SECONDS if self.is_failing else _EVERY_SECONDS)

    def _look(self, monitor: Monitor, spec: Spec) -> bool:
        try:
            health = monitor.update() if guarantees_of(spec) else {}
            for name in withdraw(spec, health):
                log("promise_withdrawn", "error", question=name, why=health[name].why)
        except (SolviError, OSError) as error:
            log("monitor_failed", "error", error=str(error))
            return False
        except Exception as error:
            log.crash(error)
            return False
        for name, found in health.items():
            if found.drift and not (name in self.health and self.health[name].drift):
                log("drift", "warning", question=name)
        self.health = health
        return True
