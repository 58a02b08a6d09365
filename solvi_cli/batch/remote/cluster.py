"""A pool on Dask distributed."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Self, cast

from solvi_cli.batch.remote import job_description, scheduler
from solvi_cli.batch.remote.job_description import Copy, JobDescription
from solvi_cli.batch.remote.mirror import Mirror, WorkingDirectory
from solvi_cli.batch.remote.pool import ChunkTask, Proxy, WorkerLost
from solvi_cli.batch.remote.shared_files import Files, SharedFiles
from solvi_cli.errors import Outage, SolviError, describe, import_extra
from solvi_cli.models.governor import Governor
from solvi_cli.models.journal import Journal
from solvi_cli.spec.loader import Spec

if TYPE_CHECKING:
    import distributed
else:
    distributed = import_extra("distributed", extra="cluster")

_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 60

# On a worker.
_mirrors: dict[str, Mirror] = {}  # by job token
_working_directory = WorkingDirectory()


class Cluster:
    def __init__(self, address: str, max_requests: int | None, max_cost: float | None) -> None:
        self._address = address
        self._run = os.urandom(8).hex()
        self._tokens: list[str] = []
        self._served: dict[str, Any] = {}  # the objects here that workers may call, by name
        with self._as_outage():
            self._client = distributed.Client(address, timeout=_CONNECT_SECONDS)
            self._client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
            # Two for each thread, so that the next chunk is there when one ends.
            self.lanes = 2 * sum(self._client.nthreads().values())
        self._on_scheduler(scheduler.open_run, self._client.id, max_requests, max_cost)
        self.governor = cast(Governor, Proxy(partial(self._on_scheduler, scheduler.call_governor)))
        threading.Thread(target=self._serve_workers, daemon=True).start()

    def provide(self, description: JobDescription, spec: Spec) -> None:
        token = description.token
        self._served[f"files {token}"] = files = SharedFiles(spec)
        if description.trace:
            self._served["journal"] = Journal(description.trace)
        plugin = _SpecFiles(self._run, token, files.at_start())
        with self._as_outage():
            self._client.register_plugin(plugin)
        self._tokens.append(token)

    def call(self, lane: int, task: ChunkTask, chunk: list[Any]) -> list[Any]:
        # In a partial, or Dask would search every row for tasks of its own.
        work = partial(_run_task, self._run, self._tokens[:], os.getcwd(), task, chunk)
        try:
            with self._as_outage():
                return cast(list[Any], self._client.submit(work, pure=False).result())
        except distributed.KilledWorker:
            raise WorkerLost from None

    def interrupt(self) -> None:
        with suppress(Outage):
            self.governor.halt("interrupted")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(Outage), self._as_outage():
            for plugin in self._on_scheduler(scheduler.close_run):
                self._client.unregister_worker_plugin(plugin)
        self._client.close()

    def _serve_workers(self) -> None:
        results: dict[int, Any] = {}
        with suppress(Exception):  # the run is over, or the lanes report the failure
            while True:
                calls = self._on_scheduler(scheduler.exchange, results)
                results = {number: self._result(*call) for number, call in calls.items()}

    def _result(self, name: str, method: str, args: Any, keywords: dict[str, Any]) -> Any:
        try:
            return getattr(self._served[name], method)(*args, **keywords)
        except Exception as error:
            return error if isinstance(error, SolviError) else Outage(describe(error))

    def _on_scheduler(self, function: Any, *args: Any) -> Any:
        with self._as_outage():
            return self._client.run_on_scheduler(function, self._run, *args)

    @contextmanager
    def _as_outage(self) -> Iterator[None]:
        try:
            yield
        except (CancelledError, ImportError, OSError, RuntimeError, ValueError) as error:
            raise Outage(
                f"the cluster at {self._address} failed: {error}; check that its scheduler and "
                "workers are up and have solvi-cli[cluster], then go on with --resume"
            ) from None


class _SpecFiles(distributed.WorkerPlugin):
    """Dask also sets this up on workers that join later."""

    def __init__(self, run: str, token: str, files: Files) -> None:
        self.name = scheduler.plugin_name(run, token)
        self._run, self._token, self._files = run, token, files

    def setup(self, worker: Any) -> None:
        files, journal = (
            Proxy(partial(_call_caller, worker, self._run, name))
            for name in (f"files {self._token}", "journal")
        )
        _mirrors[self._token] = mirror = Mirror(self._files, files.fetch, worker.local_directory)
        job_description.copies[self._token] = Copy(mirror.root, cast(Journal, journal))

    def teardown(self, worker: Any) -> None:
        job_description.forget(self._token)
        _mirrors.pop(self._token).close()


def _run_task(run: str, tokens: list[str], cwd: str, task: ChunkTask, chunk: list[Any]) -> Any:
    call = partial(distributed.get_client().run_on_scheduler, scheduler.call_governor, run)
    mirrors = [_mirrors[token] for token in tokens]
    with _working_directory.changed_to(mirrors[0].root + cwd):
        try:
            return task(chunk, cast(Governor, Proxy(call)))
        finally:
            for failure in filter(None, (mirror.failure for mirror in mirrors)):
                raise failure


def _call_caller(worker: Any, run: str, *call: Any) -> Any:
    result = worker.client.run_on_scheduler(scheduler.call_caller, run, *call)
    if isinstance(result, SolviError):
        raise result
    return result
