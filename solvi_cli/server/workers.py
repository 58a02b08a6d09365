"""`--workers`: processes that share a port, a trace and a governor. One that dies is replaced."""

import fcntl
import gc
import multiprocessing
import os
import shutil
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from prometheus_client.multiprocess import mark_process_dead

from solvi_cli.batch.remote.pipes import die_with_parent, governor_behind, share_governor
from solvi_cli.errors import Outage, SolviError
from solvi_cli.server.listening import STOP_SIGNALS
from solvi_cli.server.logs import log
from solvi_cli.server.metrics import FOLDER_VARIABLE
from solvi_cli.server.serving import Governors, Serving, Setup

_RESTART_SECONDS = 1, 30  # the first pause, and the longest
_POLL_SECONDS = 0.1
_FOLDER_PREFIX, _IN_USE = "solvi-metrics-", "in-use"


class Workers:
    def __init__(self, count: int, setup: Setup, governors: Governors) -> None:
        self._count, self._setup, self._governors = count, setup, governors
        self._workers: list[_Worker] = []
        self._is_stopping = False

    def run(self, on_ready: Callable[[], object]) -> None:
        """Raises SolviError if the first workers cannot start."""
        with _metrics_folder():
            try:
                for number in range(self._count):
                    self._workers.append(_Worker(number, self._setup, self._governors))
                for worker in self._workers:
                    worker.await_ready()
                for stop in STOP_SIGNALS:
                    signal.signal(stop, self._stop)
                signal.signal(signal.SIGHUP, lambda *_: self._tell_all(signal.SIGHUP))
                on_ready()
                for worker in self._workers:
                    worker.let_start()
                self._supervise()
            finally:
                self._setup.listener.close()
                self._tell_all(signal.SIGTERM)
                for worker in self._workers:
                    worker.let_start()  # one that waits for it would never see the signal
                    worker.process.join()

    def _stop(self, *_: object) -> None:
        self._is_stopping = True

    def _tell_all(self, number: int) -> None:
        for worker in self._workers:
            if worker.process.is_alive() and (worker.is_ready or number != signal.SIGHUP):
                os.kill(worker.pid, number)

    def _supervise(self) -> None:
        while not self._is_stopping:
            time.sleep(_POLL_SECONDS)
            for number, worker in enumerate(self._workers):
                if not self._is_stopping and worker.is_due_for_restart():
                    self._workers[number] = _Worker(number, self._setup, self._governors, worker)


class _Worker:
    def __init__(
        self, number: int, setup: Setup, governors: Governors, before: "_Worker | None" = None
    ) -> None:
        context = multiprocessing.get_context("spawn")  # this process has threads
        self._news, their_news = context.Pipe()
        ours, theirs = zip(*(context.Pipe() for _ in governors), strict=True)
        arguments = number, setup, their_news, theirs, gc.get_threshold()[0]
        self.process = context.Process(target=_work, args=arguments)
        self.process.start()
        self.pid = self.process.pid or 0
        for connection in (their_news, *theirs):
            connection.close()
        for connection, governor in zip(ours, governors, strict=True):
            share_governor(connection, governor)
        self.is_ready = False
        first, longest = _RESTART_SECONDS
        self._pause: float = (
            min(2 * before._pause, longest) if before and not before.is_ready else first
        )
        self._restart_at: float | None = None

    def await_ready(self) -> None:
        try:
            error = self._news.recv()
        except EOFError:
            error = Outage("a worker ended as it started")
        if error:
            raise error
        self.is_ready = True

    def let_start(self) -> None:
        """Not before the token is shown, which whoever gets a response may look for."""
        with suppress(OSError):
            self._news.send(None)

    def is_due_for_restart(self) -> bool:
        if self._restart_at is None:
            try:
                if not self.is_ready and self._news.poll():
                    self.await_ready()
                    self.let_start()
                if self.process.is_alive():
                    return False
                log("worker_died", "error", pid=self.pid, exit_code=self.process.exitcode)
            except SolviError as error:
                log("worker_failed", "error", pid=self.pid, error=str(error))
                self.process.join()
            mark_process_dead(self.pid)  # type: ignore[no-untyped-call]
            self._restart_at = time.monotonic() + (0 if self.is_ready else self._pause)
        return time.monotonic() >= self._restart_at


@contextmanager
def _metrics_folder() -> Iterator[None]:
    """First removes those of servers that were killed together with their workers."""
    for mark in Path(gettempdir()).glob(f"{_FOLDER_PREFIX}*/{_IN_USE}"):
        with suppress(OSError):
            if mark.parent.lstat().st_uid == os.getuid():
                with mark.open("rb") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(mark.parent)
    with TemporaryDirectory(prefix=_FOLDER_PREFIX) as folder, Path(folder, "new").open("wb") as own:
        fcntl.flock(own, fcntl.LOCK_EX)
        os.rename(own.name, Path(folder, _IN_USE))  # only now can others find it
        os.environ[FOLDER_VARIABLE] = folder
        yield


def _work(
    number: int, setup: Setup, news: Connection, governors: Sequence[Connection], gc_threshold: int
) -> None:
    def report_ready() -> None:
        news.send(None)
        with suppress(EOFError, ConnectionError):
            news.recv()

    gc.set_threshold(gc_threshold)  # a spawned process does not inherit it
    die_with_parent(partial(shutil.rmtree, os.environ[FOLDER_VARIABLE], ignore_errors=True))
    with log, suppress(KeyboardInterrupt):
        try:
            serving = Serving(setup, Governors(*map(governor_behind, governors)), number == 0)
        except SolviError as error:
            news.send(error)
            return
        serving.run(report_ready)
