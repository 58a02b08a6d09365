"""A pool on Dask distributed. The governor lives on the scheduler, which outlasts any worker."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self, cast

from solvi_cli.batch.remote import job_description as orders
from solvi_cli.batch.remote.bundle import bundle, unpack
from solvi_cli.batch.remote.pool import ChunkTask, GovernorProxy, WorkerLost
from solvi_cli.errors import Outage, import_extra
from solvi_cli.models.governor import Governor
from solvi_cli.spec.loader import Spec

if TYPE_CHECKING:
    import distributed
else:
    distributed = import_extra("distributed", extra="cluster")

_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 60

_governors: dict[str, Governor] = {}  # on the scheduler, by run


class Cluster:
    def __init__(self, address: str, max_requests: int | None, max_cost: float | None) -> None:
        self._address = address
        self._run = os.urandom(8).hex()
        self._plugins: list[str] = []
        with self._as_outage():
            self._client = distributed.Client(address, timeout=_CONNECT_SECONDS)
            self._client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
            self._client.run_on_scheduler(_open_governor, self._run, max_requests, max_cost)
            # Two for each thread, so that the next chunk is there when one ends.
            self.lanes = 2 * sum(self._client.nthreads().values())
        self.governor = cast(Governor, GovernorProxy(self._ask_governor))

    def provide(self, order: orders.JobDescription, spec: Spec) -> None:
        plugin = _SpecFiles(order, bundle(spec))
        with self._as_outage():
            self._client.register_plugin(plugin)
        self._plugins.append(plugin.name)

    def call(self, lane: int, task: ChunkTask, chunk: list[Any]) -> list[Any]:
        # In a partial, or Dask would search every row for tasks of its own.
        task = partial(_run_task, self._run, task, chunk)
        try:
            with self._as_outage():
                return self._client.submit(task, pure=False).result()
        except distributed.KilledWorker:
            raise WorkerLost from None

    def interrupt(self) -> None:
        with suppress(Outage):
            self.governor.halt("interrupted")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(Outage), self._as_outage():
            for name in self._plugins:
                self._client.unregister_worker_plugin(name)
            self._client.run_on_scheduler(_close_governor, self._run)
        self._client.close()

    def _ask_governor(self, *question: Any) -> Any:
        with self._as_outage():
            return self._client.run_on_scheduler(_answer, self._run, *question)

    @contextmanager
    def _as_outage(self) -> Iterator[None]:
        from concurrent.futures import CancelledError

        try:
            yield
        except (CancelledError, ImportError, OSError, RuntimeError, ValueError) as error:
            raise Outage(
                f"the cluster at {self._address} failed: {error}; check that its scheduler and "
                "workers are up and have solvi-cli[cluster], then go on with --resume"
            ) from None


class _SpecFiles(distributed.WorkerPlugin):
    """Dask also sets this up on workers that join later."""

    def __init__(self, order: orders.JobDescription, files: dict[str, bytes]) -> None:
        self.name = f"solvi-{order.token}"
        self._token, self._folder, self._files = order.token, order.spec.parent, files

    def setup(self, worker: Any) -> None:
        self._root = TemporaryDirectory(dir=worker.local_directory)
        unpack(self._files, Path(self._root.name))
        orders.unpacked[self._token] = Path(self._root.name, *self._folder.parts[1:])

    def teardown(self, worker: Any) -> None:
        orders.forget(self._token)
        self._root.cleanup()


def _run_task(run: str, task: ChunkTask, chunk: list[Any]) -> list[Any]:
    ask = partial(distributed.get_client().run_on_scheduler, _answer, run)
    return task(chunk, cast(Governor, GovernorProxy(ask)))


def _open_governor(run: str, max_requests: int | None, max_cost: float | None) -> None:
    _governors[run] = Governor(max_requests, max_cost)


def _close_governor(run: str) -> None:
    del _governors[run]


def _answer(run: str, method: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    return getattr(_governors[run], method)(*args, **keywords)
