"""The one interface to other workers, and the spreading of work across them."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from solvi_cli.errors import SolviError
from solvi_cli.models.governor import Governor

if TYPE_CHECKING:
    from solvi_cli.batch.remote.job_description import JobDescription
    from solvi_cli.spec.loader import Spec

T = TypeVar("T")

# A module-level function, run by a worker on a chunk, with the governor that all of them share.
ChunkTask = Callable[[list[Any], Governor], list[Any]]

_CHUNK_SECONDS = 0.25
_MAX_CHUNK = 1024
_GRACE_SECONDS = 3


class WorkerLost(Exception):
    """The worker died with a chunk."""


class Pool(Protocol):
    lanes: int  # chunks to keep under way
    governor: Governor

    def provide(self, order: "JobDescription", spec: "Spec") -> None:
        """Make the spec of an order loadable by every worker."""

    def call(self, lane: int, task: ChunkTask, chunk: list[Any]) -> list[Any]: ...

    def interrupt(self) -> None:
        """Have the chunks under way end early, with what they have."""


class GovernorProxy:
    """Stands in for a `Governor` that lives in another process."""

    def __init__(self, call: Callable[[str, tuple[Any, ...], dict[str, Any]], Any]) -> None:
        self._call = call

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *args, **keywords: self._call(method, args, keywords)


def open_pool(
    jobs: int, cluster: str | None, max_requests: int | None = None, max_cost: float | None = None
) -> AbstractContextManager[Pool | None]:
    """None for one job. Call it before loading a spec: processes fork while that is still safe."""
    if cluster is not None:
        if jobs > 1:
            raise SolviError("give --jobs or --cluster, not both; a cluster has its own workers")
        from solvi_cli.batch.remote.cluster import Cluster

        return Cluster(cluster, max_requests, max_cost)
    if jobs > 1:
        from solvi_cli.batch.remote.processes import Processes

        return Processes(jobs, Governor(max_requests, max_cost))
    return nullcontext()


class Dispatcher(Generic[T]):
    """Each lane takes the items that are waiting, up to a chunk's worth of time.

    So cheap rows travel in bulk, while slow ones, and a pipe's lone row, go at once.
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
        self._pool, self._errand, self._deliver, self._lost = pool, task, deliver, lost
        self._size, self._adapts = chunk_size or 1, chunk_size is None
        self._waiting: deque[T] = deque()
        self._changed = threading.Condition()
        self._all_read = self._stopped = False
        self._busy_lanes = pool.lanes
        self._failure: BaseException | None = None

    def run(self, items: Iterable[T]) -> None:
        for lane in range(self._pool.lanes):
            threading.Thread(target=self._serve, args=(lane,), daemon=True).start()
        try:
            try:
                self._feed(items)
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

    def _wait_for_lanes(self, patience: float | None) -> None:
        # Not Thread.join: once interrupted, it takes the thread for finished.
        with self._changed:
            self._all_read = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._busy_lanes, patience)

    def _feed(self, items: Iterable[T]) -> None:
        for item in items:
            with self._changed:
                self._waiting.append(item)
                self._changed.notify_all()
                while len(self._waiting) >= 2 * self._pool.lanes * self._size and not self._stopped:
                    self._changed.wait()
            if self._stopped:
                return

    def _take(self) -> list[T]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._all_read or self._stopped)
            # Smaller towards the end, so that the lanes finish together.
            fair = -(-len(self._waiting) // self._pool.lanes)
            chunk = [
                self._waiting.popleft()
                for _ in range(0 if self._stopped else min(self._size, fair))
            ]
            self._changed.notify_all()
            return chunk

    def _serve(self, lane: int) -> None:
        try:
            while chunk := self._take():
                started = time.monotonic()
                self._complete(lane, chunk)
                in_time = len(chunk) * _CHUNK_SECONDS / (time.monotonic() - started)
                if self._adapts:
                    self._size = max(1, min(int(in_time), 4 * len(chunk), _MAX_CHUNK))
        except BaseException as error:
            self._failure = self._failure or error
            self.stop()
        with self._changed:
            self._busy_lanes -= 1
            self._changed.notify_all()

    def _complete(self, lane: int, chunk: list[T], deaths: int = 0) -> None:
        try:
            results = self._pool.call(lane, self._errand, chunk)
        except WorkerLost:
            if self._stopped:
                return
            if len(chunk) == 1 and deaths > 1:
                results = [self._lost(chunk[0])]
            else:
                # After a second death, halves close in on the row that causes it.
                middle = len(chunk) // 2 if deaths else 0
                for part in filter(None, (chunk[:middle], chunk[middle:])):
                    self._complete(lane, part, deaths + 1)
                return
        for result in results:
            self._deliver(result)
