"""Spreading items across a pool in chunks, and trying again when a worker dies."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from solvi_cli.batch.remote.pool import ChunkTask, Pool, WorkerLost

T = TypeVar("T")

_CHUNK_SECONDS = 0.25
_MAX_CHUNK = 1024
_GRACE_SECONDS = 3


class Dispatcher(Generic[T]):
    """Gives each lane, a thread that calls the pool, chunks of about a quarter of a second.

    A lane never waits to fill a chunk, so cheap rows travel in bulk and a lone row goes at once.
    """

    def __init__(
        self,
        pool: Pool,
        task: ChunkTask,
        deliver: Callable[[Any], object],
        lost: Callable[[T], Any],
        chunk_size: int | None = None,
    ) -> None:
        """`lost` gives the result for an item that kills every worker that tries it."""
        self._pool, self._task, self._deliver, self._lost = pool, task, deliver, lost
        self._chunk_size, self._resizes = chunk_size or 1, chunk_size is None
        self._waiting: deque[T] = deque()
        self._changed = threading.Condition()
        self._all_read = self._stopped = False
        self._busy_lanes = pool.lanes
        self._failure: BaseException | None = None

    def run(self, items: Iterable[T]) -> None:
        for lane in range(self._pool.lanes):
            threading.Thread(target=self._run_lane, args=(lane,), daemon=True).start()
        try:
            try:
                self._enqueue(items)
            except Exception as error:  # what was read before it is still decided
                self._failure = self._failure or error
            self._wait_for_lanes(None)
        except KeyboardInterrupt:
            self.stop()
            self._pool.interrupt()
            self._wait_for_lanes(_GRACE_SECONDS)
            raise
        if self._failure is not None:
            raise self._failure

    def stop(self) -> None:
        """Start no more chunks."""
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def _wait_for_lanes(self, timeout: float | None) -> None:
        # Not Thread.join: once interrupted, it takes the thread for finished.
        with self._changed:
            self._all_read = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._busy_lanes, timeout)

    def _enqueue(self, items: Iterable[T]) -> None:
        for item in items:
            with self._changed:
                self._waiting.append(item)
                self._changed.notify_all()
                while (
                    len(self._waiting) >= 2 * self._pool.lanes * self._chunk_size
                    and not self._stopped
                ):
                    self._changed.wait()
            if self._stopped:
                return

    def _next_chunk(self) -> list[T]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._all_read or self._stopped)
            # Smaller towards the end, so that the lanes finish together.
            share = -(-len(self._waiting) // self._pool.lanes)
            chunk = [
                self._waiting.popleft()
                for _ in range(0 if self._stopped else min(self._chunk_size, share))
            ]
            self._changed.notify_all()
            return chunk

    def _run_lane(self, lane: int) -> None:
        try:
            while chunk := self._next_chunk():
                started = time.monotonic()
                self._run_chunk(lane, chunk)
                fitting = len(chunk) * _CHUNK_SECONDS / (time.monotonic() - started)
                if self._resizes:
                    self._chunk_size = max(1, min(int(fitting), 4 * len(chunk), _MAX_CHUNK))
        except BaseException as error:
            self._failure = self._failure or error
            self.stop()
        with self._changed:
            self._busy_lanes -= 1
            self._changed.notify_all()

    def _run_chunk(self, lane: int, chunk: list[T], deaths: int = 0) -> None:
        try:
            results = self._pool.call(lane, self._task, chunk)
        except WorkerLost:
            if self._stopped:
                return
            if len(chunk) == 1 and deaths > 1:
                results = [self._lost(chunk[0])]
            else:
                # After a second death, halve the chunk to find the row that causes it.
                middle = len(chunk) // 2 if deaths else 0
                for part in filter(None, (chunk[:middle], chunk[middle:])):
                    self._run_chunk(lane, part, deaths + 1)
                return
        for result in results:
            self._deliver(result)
