"""A row's items on several threads, whose number is bounded however many rows are under way."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from solvi_cli.waiting.forks import reset_now_and_after_fork
from solvi_cli.waiting.pending import Pending
from solvi_cli.waiting.threads import Task

T = TypeVar("T")


class SideBySide:
    """A row's own thread always works, so no row waits for the threads that all rows share."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        reset_now_and_after_fork(self)

    def reset(self) -> None:
        self._free = [None] * self._threads

    def results(self, works: Sequence[Callable[[], T]]) -> list[T]:
        waiting, done = deque(enumerate(works)), dict[int, T]()
        # Not their tasks: a cancelled row abandons what it waits for, and each must free its place.
        threads: list[Pending[None]] = []

        def work_off() -> None:
            try:
                while found := _next_of(waiting):
                    if waiting and self._take_place():
                        threads.append(ended := Pending[None]())
                        Task(partial(work_off_and_leave, ended))
                    done[found[0]] = found[1]()
            finally:
                waiting.clear()  # after an error or Ctrl-C, no more are started

        def work_off_and_leave(ended: Pending[None]) -> None:
            try:
                work_off()
                ended.set_result(None)
            except BaseException as error:
                ended.set_error(error)
            finally:
                self._free.append(None)

        work_off()
        while threads:  # a thread has added those that it started before it ends
            threads.pop().result()
        return [done[index] for index in range(len(works))]

    def _take_place(self) -> bool:
        with suppress(IndexError):
            self._free.pop()
            return True
        return False


def _next_of(waiting: deque[T]) -> T | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None
