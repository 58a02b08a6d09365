"""Waking coroutines from other threads, many for the price of one.

`call_soon_threadsafe` writes to a socket and hands over the GIL, which costs more than a
decision by rules does. So it is called only for the first of the alarms that gather.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from weakref import WeakKeyDictionary


class _Alarms:
    """Those of one loop."""

    def __init__(self) -> None:
        self._due: deque[asyncio.Future[None]] = deque()
        self._scheduled = False

    def ring(self, future: "asyncio.Future[None]") -> None:
        self._due.append(future)
        if not self._scheduled:
            self._scheduled = True
            with suppress(RuntimeError):  # the loop is closed, so nobody waits
                future.get_loop().call_soon_threadsafe(self._resolve)

    def _resolve(self) -> None:
        self._scheduled = False
        while self._due:
            if not (future := self._due.popleft()).done():
                future.set_result(None)


_by_loop: WeakKeyDictionary[asyncio.AbstractEventLoop, _Alarms] = WeakKeyDictionary()


def new_alarm() -> tuple["asyncio.Future[None]", Callable[[], None]]:
    """A future of the running loop, and a function by which any thread resolves it."""
    loop = asyncio.get_running_loop()
    alarms = _by_loop.get(loop) or _by_loop.setdefault(loop, _Alarms())
    future = loop.create_future()
    return future, partial(alarms.ring, future)
