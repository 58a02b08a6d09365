"""Calls on other threads, with or without a time limit."""

import threading
from collections.abc import Callable, Sequence
from contextvars import copy_context
from typing import Any, TypeVar

from solvi_cli.errors import Outage
from solvi_cli.waiting.pending import Pending
from solvi_cli.waiting.pool import Pool, shared_pool
from solvi_cli.waiting.scope import raise_if_cancelled

T = TypeVar("T")

MAX_STUCK_CALLS = 32


class Task(Pending[T]):
    """A call that starts at once, in a copy of the caller's context."""

    _thread: int | None = None
    _abandoned = False

    def __init__(self, work: Callable[[], T], pool: Pool = shared_pool) -> None:
        self._work, self._context = work, copy_context()
        # Keeps the interruption of this call from landing in the thread's next one.
        self._handover = threading.Lock()
        pool.start(self._run)

    def abandon(self) -> None:
        """Stops a busy loop at once, and a blocked call when it returns to Python."""
        with self._handover:
            if self._thread is not None and not self._abandoned:
                interrupt_thread(self._thread)
            self._abandoned = True

    def _run(self) -> None:
        try:
            try:
                self._thread = threading.get_ident()
                if self._abandoned:
                    raise SystemExit
                value = self._context.run(self._work)
            finally:
                with self._handover:
                    self._thread = None
                del self._work  # it often refers to this task's owner, and cycles cost pauses
            self.set_result(value)
        except BaseException as error:
            self.set_error(error)


class LimitedCalls:
    """The calls of one function that has a time limit.

    Python cannot end a thread that is blocked, so few may be left behind.
    """

    def __init__(self, at_once: int = 1) -> None:
        """`at_once` calls may all time out together, if there are known to be so many."""
        self._most_stuck = MAX_STUCK_CALLS + at_once - 1
        self._stuck: list[Task[Any]] = []

    def start(self, work: Callable[[], T]) -> Task[T]:
        raise_if_cancelled()
        if len(self._stuck) >= self._most_stuck:
            self._stuck[:] = [task for task in self._stuck if not task.done]
            if len(self._stuck) >= self._most_stuck:
                raise Outage(
                    f"not called, as {self._most_stuck} earlier calls timed out and still hang; "
                    "give what it waits for a timeout of its own"
                )
        return _LimitedTask(work, self._stuck)


class _LimitedTask(Task[T]):
    def __init__(self, work: Callable[[], T], stuck: list[Task[Any]]) -> None:
        self._stuck = stuck
        super().__init__(work)

    def abandon(self) -> None:
        super().abandon()
        self._stuck.append(self)


def interrupt_thread(thread: int) -> None:
    """Raise SystemExit in it, as soon as it runs Python code."""
    import ctypes

    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(SystemExit))


def all_of(works: Sequence[Callable[[], T]], overlap: bool) -> list[T]:
    """Every result, or the first error once all have ended: the same with or without `overlap`."""
    waits: Sequence[Callable[[], T]] = [Task(work).result for work in works] if overlap else works
    results, errors = [], []
    for wait in waits:
        try:
            results.append(wait())
        except Exception as error:
            errors.append(error)
    if errors:
        raise errors[0]
    return results
