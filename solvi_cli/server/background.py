"""Work that goes on beside the requests for as long as a server runs."""

import asyncio
import sys
import threading
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from solvi_cli.server.logs import log

_SWITCH_SECONDS_PER_THREAD = 50e-6


@contextmanager
def in_background(*works: Coroutine[Any, Any, None]) -> Iterator[None]:
    tasks = [asyncio.create_task(work) for work in (*works, _scale_switch_interval())]
    for task in tasks:
        task.add_done_callback(_log_crash)
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()


async def _scale_switch_interval() -> None:
    """A thread that waits for the GIL wakes once an interval to ask for it.

    When a thousand rows get their replies together, that asking alone would fill every core.
    """
    usual = sys.getswitchinterval()
    while True:
        sys.setswitchinterval(max(usual, threading.active_count() * _SWITCH_SECONDS_PER_THREAD))
        await asyncio.sleep(0.1)


def _log_crash(task: "asyncio.Task[None]") -> None:
    if not task.cancelled() and (error := task.exception()):
        log.crash(error)
