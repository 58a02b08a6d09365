"""Engines that run inside this process, where a query's processor time can be measured."""

import threading
import time
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from solvi_cli.sql.connection import Connection, Cursor, Limits
from solvi_cli.waiting.threads import Task

T = TypeVar("T")

_HAS_THREAD_CLOCKS = hasattr(time, "pthread_getcpuclockid")  # macOS has none
# A query that waits, as on a disk that is gone, uses no processor time. It ends after this many
# times its limit, and no sooner than after a minute.
_PATIENCE = 30


class _Stopwatch:
    """The processor time that one thread spends in some calls. Another thread can read it."""

    def __init__(self) -> None:
        self._clock = time.CLOCK_MONOTONIC
        self._state: tuple[float, float | None] = 0.0, None  # time spent, and since when it runs

    def timed(self, call: Callable[..., T], *arguments: Any) -> T:
        if _HAS_THREAD_CLOCKS:
            self._clock = time.pthread_getcpuclockid(threading.get_ident())
        self._state = self.seconds(), time.clock_gettime(self._clock)
        try:
            return call(*arguments)
        finally:
            self._state = self.seconds(), None

    def seconds(self) -> float:
        spent, since = self._state
        return spent if since is None else spent + time.clock_gettime(self._clock) - since


class Embedded(Connection):
    counts_cpu_time = _HAS_THREAD_CLOCKS
    _driver: Any  # the driver's connection
    _unfinished: SimpleQueue[None] | None = None  # gets an item when the last query has ended

    @abstractmethod
    def _execute(self, query: str) -> Cursor: ...

    def _run_in_time(self, query: str, read: Callable[[Cursor], T], limits: Limits) -> T:
        """The query runs on another thread, since no engine can be stopped inside one function."""
        watch, ended = _Stopwatch(), SimpleQueue[None]()

        def work() -> T:
            try:
                columns, fetch = watch.timed(self._execute, query)
                return read(Cursor(columns, partial(watch.timed, fetch)))
            finally:
                ended.put(None)

        self._unfinished, task = ended, Task(work)
        give_up = time.monotonic() + max(60, _PATIENCE * limits.seconds)
        while (left := limits.seconds - watch.seconds()) > 0 and time.monotonic() < give_up:
            if _arrives(ended, min(max(left, 0.01), 1)):
                self._unfinished = None
                return task.result()
        raise limits.timeout()

    def close(self) -> None:
        if self._unfinished is not None:
            self._driver.interrupt()
            if not _arrives(self._unfinished, 0.5):
                Task(partial(self._close_once_ended, self._unfinished))
                return
        self._driver.close()

    def _close_once_ended(self, ended: SimpleQueue[None]) -> None:
        while not _arrives(ended, 0.5):
            self._driver.interrupt()
        self._driver.close()


def _arrives(queue: SimpleQueue[None], seconds: float) -> bool:
    with suppress(Empty):
        queue.get(timeout=seconds)
        return True
    return False
