"""A result that another thread will give, for one thread or one coroutine to wait for."""

from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

from solvi_cli.waiting.scope import Scope, current_scope, raise_if_cancelled

T = TypeVar("T")

_FOREVER = 1e9  # seconds; a lock refuses much more


class Pending(Generic[T]):
    """Whoever stops waiting for it, at a timeout or a cancellation, abandons it."""

    done = False
    _error: BaseException | None = None
    _wake: Callable[[], object] | None = None

    def set_result(self, value: T) -> None:
        """The first outcome that is set stands."""
        if not self.done:
            self._value, self.done = value, True
            if self._wake:
                self._wake()

    def set_error(self, error: BaseException) -> None:
        if not self.done:
            self._error, self.done = error, True
            if self._wake:
                self._wake()

    def abandon(self) -> None:
        """Stop the work, as far as it can be stopped."""

    def wait(self, timeout: float | None = None) -> bool:
        """Whether it is done in time. Raises Cancelled if the call that waits is cancelled."""
        signal: SimpleQueue[None] = SimpleQueue()
        self._wake = wake = partial(signal.put, None)
        scope = current_scope.get() or Scope()
        scope.waiters.add(wake)
        try:
            if not self.done and not scope.cancelled:
                with suppress(Empty):
                    signal.get(timeout=timeout and min(max(timeout, 0), _FOREVER))
            raise_if_cancelled()
        except KeyboardInterrupt:
            self.abandon()
            raise
        finally:
            scope.waiters.discard(wake)
        return self.done

    def result(self, timeout: float | None = None) -> T:
        if not self.done and not self.wait(timeout):
            self.abandon()
            raise TimeoutError(f"timed out after {timeout:g} s")
        if self._error is not None:
            raise self._error
        return self._value

    def __await__(self) -> Generator[Any, None, T]:
        import solvi_cli.waiting.alarms as alarms  # asyncio is slow to import

        future, self._wake = alarms.new_alarm()
        try:
            if not self.done:
                yield from future
        except BaseException:
            self.abandon()
            raise
        return self.result()
