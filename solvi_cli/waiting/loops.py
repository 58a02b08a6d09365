"""The two event loops of a process, each on a thread that starts when it is first needed.

They outlive any one spec, because a client that a coroutine has used belongs to its loop for good,
and the module that holds the client may serve several specs.
"""

import asyncio
import atexit
import threading
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from solvi_cli.waiting.forks import inherited, reset_now_and_after_fork
from solvi_cli.waiting.pending import Pending
from solvi_cli.waiting.pool import shared_pool
from solvi_cli.waiting.scope import raise_if_cancelled
from solvi_cli.waiting.threads import interrupt_thread

T = TypeVar("T")

_BUSY_SECONDS = 0.1
_STOPPING_SECONDS, _TURN_SECONDS = 10, 0.005


class Loop:
    _loop: asyncio.AbstractEventLoop | None = None

    def __init__(self, name: str, new_loop: Callable[[], asyncio.AbstractEventLoop]) -> None:
        self._name, self._new_loop = name, new_loop
        reset_now_and_after_fork(self)

    def reset(self) -> None:
        inherited.append(self._loop)
        self._loop, self._lock = None, threading.Lock()
        self.thread: int | None = None
        self._is_stopping, self._stopped = False, threading.Event()

    def start(self, work: Callable[[], Awaitable[T]]) -> Pending[T]:
        """Runs `work` in a copy of the caller's context. Abandoning it cancels it."""
        raise_if_cancelled()
        return _Coroutine(work, self._loop or self._open(), self)

    def run(self, work: Callable[[], Awaitable[T]], timeout: float | None = None) -> T:
        if threading.get_ident() == self.thread:
            raise RuntimeError(
                "an `async` part cannot block on another; use `await spec.aask(...)`"
            )
        return self.start(work).result(timeout)

    def _open(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None:
                loop = self._new_loop()
                threading.Thread(
                    target=self._serve, args=[loop], name=self._name, daemon=True
                ).start()
                self._loop = loop
            return self._loop

    def _serve(self, loop: asyncio.AbstractEventLoop) -> None:
        self.thread = threading.get_ident()
        while not self._is_stopping:
            with suppress(SystemExit, KeyboardInterrupt):  # from a task that a part left behind
                loop.run_forever()
        self._stopped.set()


class _RequestLoop(Loop):
    """Its thread ends at exit: if uvloop wakes after Python has shut down, the process crashes."""

    def __init__(self) -> None:
        super().__init__("solvi-requests", _new_uvloop)
        atexit.register(self._stop)

    def start(self, work: Callable[[], Awaitable[T]]) -> Pending[T]:
        pending = super().start(work)
        if self._is_stopping and self._loop:  # a later exit handler has to turn the loop itself
            with self._lock:
                while not pending.done:
                    self._loop.run_until_complete(asyncio.sleep(_TURN_SECONDS))
        return pending

    def _stop(self) -> None:
        with self._lock:
            if self._loop:
                self._loop.call_soon_threadsafe(self._leave, self._loop)
                self._stopped.wait(_STOPPING_SECONDS)

    def _leave(self, loop: asyncio.AbstractEventLoop) -> None:
        self._is_stopping = True
        loop.stop()


class _Coroutine(Pending[T]):
    _task: "asyncio.Task[None] | None" = None

    def __init__(
        self, work: Callable[[], Awaitable[T]], loop: asyncio.AbstractEventLoop, owner: Loop
    ) -> None:
        self._work, self._loop, self._owner = work, loop, owner
        loop.call_soon_threadsafe(self._begin)

    def abandon(self) -> None:
        self._loop.call_soon_threadsafe(lambda: self._task and self._task.cancel())
        if self._owner is user_loop and self._is_running():
            shared_pool.start(self._interrupt_if_busy)

    def _is_running(self) -> bool:
        return self._task is not None and asyncio.current_task(self._loop) is self._task

    def _interrupt_if_busy(self) -> None:
        """A coroutine that never awaits cannot be cancelled, and would hold up all the others."""
        if not self.wait(_BUSY_SECONDS) and self._is_running() and self._owner.thread:
            interrupt_thread(self._owner.thread)

    def _begin(self) -> None:
        self._task = self._loop.create_task(self._run())

    async def _run(self) -> None:
        try:
            self.set_result(await self._work())
        except BaseException as error:
            self.set_error(error)


async def together(works: Sequence[Awaitable[None]]) -> None:
    """`asyncio.gather`, without the cost of a task where there is only one."""
    await (works[0] if len(works) == 1 else asyncio.gather(*works))


def _new_uvloop() -> asyncio.AbstractEventLoop:
    """It opens a connection in a third of the time that asyncio's own loop takes."""
    import uvloop

    return uvloop.new_event_loop()


user_loop = Loop("solvi-parts", asyncio.new_event_loop)  # `async` parts and `call:` models
request_loop = _RequestLoop()  # apart, so that no part delays a request
