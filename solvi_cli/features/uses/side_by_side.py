"""A row's items on several threads, whose number is bounded however many rows are under way."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from solvi_cli.waiting.threads import Task

T = TypeVar("T")


class SideBySide:
    """A row's own thread always works, so no row waits for the threads that all rows share."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._free = [None] * threads

    def results(self, works: Sequence[Callable[[], T]]) -> list[T]:
        waiting, done = deque(enumerate(works)), dict[int, T]()
        tasks: list[Task[None]] = []

        def work_off() -> None:
            try:
                while found := _next_of(waiting):
                    if waiting:
                        with suppress(IndexError):  # no thread is free
                            self._free.pop()
                            tasks.append(Task(work_off_and_leave))
                    done[found[0]] = found[1]()
            finally:
                waiting.clear()  # after an error or Ctrl-C, no more are started

        def work_off_and_leave() -> None:
            try:
                work_off()
            finally:
                self._free.append(None)

        work_off()
        while tasks:  # a task has added those that it started before it ends
            tasks.pop().result()
        return [done[index] for index in range(len(works))]


def _next_of(waiting: deque[T]) -> T | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None
