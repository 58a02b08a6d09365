"""Cancelling one call. Its scope is in the context, which its threads and coroutines inherit."""

from collections.abc import Callable
from contextvars import ContextVar


class Cancelled(KeyboardInterrupt):
    """Like Ctrl-C for a single call: it ends the whole decision, not just the part that waits."""


class Scope:
    __slots__ = ("cancelled", "waiters")

    def __init__(self) -> None:
        self.cancelled = False
        self.waiters: set[Callable[[], object]] = set()

    def cancel(self) -> None:
        self.cancelled = True
        for wake in self.waiters.copy():
            wake()


current_scope: ContextVar[Scope | None] = ContextVar("current_scope", default=None)


def raise_if_cancelled() -> None:
    """For work that runs long without waiting, such as a search."""
    if (scope := current_scope.get()) and scope.cancelled:
        raise Cancelled
