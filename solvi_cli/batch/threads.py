"""Rows side by side in one process, for specs that wait on models."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextvars import copy_context
from functools import partial
from itertools import islice
from typing import Generic, TypeVar

from solvi_cli.errors import BadRow, Outage
from solvi_cli.models.gateway import Gateway
from solvi_cli.runtime.job import Job
from solvi_cli.tables.row import Row
from solvi_cli.trace.records import Decision
from solvi_cli.waiting.pool import Pool

T = TypeVar("T")

_GRACE_SECONDS = 2
_QUEUED = 32  # items that are read ahead


def for_each(items: Iterable[T], work: Callable[[T], object], gateway: Gateway) -> None:
    """Start `work` on each item in order, as many at once as keeps the models busy.

    No more are started once the run has halted. Without models it is a plain loop.
    """
    if not gateway.concurrency:
        for item in items:
            work(item)
            if gateway.halted_here:
                break
        return
    threads = _RowThreads(work, gateway)
    try:
        for item in items:
            if not threads.add(item):
                break
        threads.wait()
    except KeyboardInterrupt:
        gateway.close()  # rows under way now end quickly, with the replies that they have
        threads.wait(patience=_GRACE_SECONDS)
        raise
    except Exception:
        threads.wait()
        raise
    if threads.failures:
        raise threads.failures[0]


class _RowThreads(Generic[T]):
    """Threads that go from one item straight to the next, as waking another thread is costly."""

    def __init__(self, work: Callable[[T], object], gateway: Gateway) -> None:
        self.failures: list[BaseException] = []
        self._work, self._gateway = work, gateway
        # A few more rows than requests, so that a freed slot never waits for a prompt to be made.
        self._width = gateway.concurrency + 1 + gateway.concurrency // 4
        self._pool = Pool(self._width)
        self._changed = threading.Condition()
        self._unfinished = self._awaited = 0
        self._stopped = False

    def add(self, item: T) -> bool:
        """False once no more items are wanted."""
        if self._unfinished >= self._width + _QUEUED:
            self.wait(down_to=self._width + _QUEUED // 2)
        with self._changed:
            self._unfinished += 1
        self._pool.start(partial(copy_context().run, self._run, item))
        return not self._stopped

    def wait(self, down_to: int = 0, patience: float | None = None) -> None:
        with self._changed:
            self._awaited = down_to
            self._changed.wait_for(lambda: self._unfinished <= down_to, patience)

    def _run(self, item: T) -> None:
        try:
            gateway = self._gateway
            if self._stopped or gateway.closed or gateway.halted:
                self._stopped = True
            else:
                self._work(item)
        except BaseException as error:
            self.failures.append(error)
            self._stopped = True
        finally:
            with self._changed:
                self._unfinished -= 1
                if self._unfinished <= self._awaited:
                    self._changed.notify()


def decide_all(job: Job, rows: Iterable[Row]) -> Iterator[tuple[Row, Decision | None]]:
    """Each row with its decision, in order and untraced. None: see the row's `problem`.

    Raises Outage if the run halts before the end.
    """
    gateway, remaining = job.spec.gateway, iter(rows)
    decided: dict[int, Decision | None] = {}

    def decide(row: Row) -> None:
        try:
            decided[id(row)] = None if row.problem else job.decide(row.id, row.data)
        except BadRow as error:
            decided[id(row)], row.problem = None, str(error)

    while batch := list(islice(remaining, 256 + 16 * gateway.concurrency)):
        for_each(batch, decide, gateway)
        for row in batch:
            if id(row) not in decided:
                raise Outage(gateway.halted)
            yield row, decided.pop(id(row))
