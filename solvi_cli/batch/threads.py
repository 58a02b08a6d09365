"""Rows side by side in one process, for specs that wait on models."""

import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import TypeVar

from solvi_cli.errors import BadRow, Outage
from solvi_cli.models.gateway import Gateway
from solvi_cli.runtime.job import Job
from solvi_cli.tables.row import Row
from solvi_cli.trace.records import Decision
from solvi_cli.waiting.threads import Task

T = TypeVar("T")

_GRACE_SECONDS = 2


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
    # A few more rows than requests, so that a freed slot never waits for a prompt to be made.
    width = gateway.concurrency + 1 + gateway.concurrency // 4
    free = threading.Semaphore(width)
    failures: list[BaseException] = []

    def run(item: T) -> None:
        try:
            work(item)
        except BaseException as error:
            failures.append(error)
        finally:
            free.release()

    try:
        for item in items:
            free.acquire()
            if failures or gateway.halted:
                free.release()
                break
            Task(partial(run, item))
        _drain(free, width)
    except KeyboardInterrupt:
        gateway.close()  # rows under way now end quickly, with the replies that they have
        _drain(free, width, _GRACE_SECONDS)
        raise
    except Exception:
        _drain(free, width)
        raise
    if failures:
        raise failures[0]


def _drain(free: threading.Semaphore, width: int, patience: float | None = None) -> None:
    taken = 0
    try:
        while taken < width and free.acquire(timeout=patience):
            taken += 1
    finally:
        if taken:
            free.release(taken)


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
