"""Reusable threads that never hold up exit, and calls with a deadline."""

import os
import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_idle: list["SimpleQueue[Task[Any]]"] = []
os.register_at_fork(after_in_child=_idle.clear)


class Task(Generic[T]):
    """A call that starts at once, on a daemon thread."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._work = work
        self._error: BaseException | None = None
        self._thread_id: int | None = None
        self._abandoned = False
        self._running = threading.Lock()
        self._running.acquire()
        try:
            inbox = _idle.pop()
        except IndexError:
            inbox = SimpleQueue()
            threading.Thread(target=_serve, args=(inbox,), daemon=True).start()
        inbox.put(self)

    def result(self, timeout: float | None = None) -> T:
        """Wait, once. Past `timeout` the call is abandoned and TimeoutError is raised."""
        if not self._running.acquire(timeout=-1 if timeout is None else timeout):
            self._abandon()
            raise TimeoutError(f"timed out after {timeout:g} s")
        if self._error is not None:
            raise self._error
        return self._value

    def _run(self) -> None:
        self._thread_id = threading.get_ident()
        try:
            if not self._abandoned:
                self._value = self._work()
        except BaseException as error:
            self._error = error

    def _abandon(self) -> None:
        """Stop a busy loop, which would otherwise slow every later row."""
        import ctypes

        with _handover:
            self._abandoned = True
            if self._thread_id is not None:
                thread = ctypes.c_ulong(self._thread_id)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(SystemExit))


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


# Keeps the interruption of one task from landing in the next task of the same thread.
_handover = threading.Lock()


def _serve(inbox: "SimpleQueue[Task[Any]]") -> None:
    while True:
        task = inbox.get()
        task._run()
        with _handover:
            if task._abandoned:
                task._thread_id = None
                return
            task._thread_id = None
        _idle.append(inbox)
        task._running.release()
