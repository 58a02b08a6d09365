"""A model's `concurrency`: who may have a request in flight, and who is next."""

import asyncio
import heapq
import itertools
from dataclasses import dataclass

_FOLLOW_SECONDS = 0.002


@dataclass(frozen=True, slots=True)
class Turn:
    """A prompt's place in the queue. All its requests keep it, so they stay together."""

    number: int
    is_followed: bool = False  # more requests will come as soon as this one is answered


class Slots:
    def __init__(self, count: int) -> None:
        self._count = self._free = count
        self._queue: list[tuple[int, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()

    async def acquire(self, turn: Turn) -> None:
        if self._free > 0:
            self._free -= 1
            return
        granted: asyncio.Future[None] = asyncio.Future()
        heapq.heappush(self._queue, (turn.number, next(self._arrivals), granted))
        try:
            await granted
        except asyncio.CancelledError:
            if not granted.cancelled():
                self._pass_on()
            raise

    def release(self, turn: Turn) -> None:
        if turn.is_followed and self._queue:  # give the followers time to join the queue
            asyncio.get_running_loop().call_later(_FOLLOW_SECONDS, self._pass_on)
        else:
            self._pass_on()

    def resize(self, count: int) -> None:
        """Those in use beyond it go as they are released."""
        more, self._count = count - self._count, count
        self._free += min(more, 0)
        for _ in range(more):
            self._pass_on()

    def _pass_on(self) -> None:
        while self._queue and self._free >= 0:
            if not (granted := heapq.heappop(self._queue)[2]).cancelled():
                granted.set_result(None)
                return
        self._free += 1
