"""A pool of processes on this machine. One that dies is replaced, and the others go on."""

import multiprocessing
import os
import signal
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any, Self, cast

from solvi_cli.batch.remote.pipes import die_with_parent, governor_behind, share_governor
from solvi_cli.batch.remote.pool import ChunkTask, WorkerLost
from solvi_cli.models.governor import Governor

if TYPE_CHECKING:
    from solvi_cli.batch.remote.job_description import JobDescription
    from solvi_cli.spec.loader import Spec

_EXIT_SECONDS = 2


class Processes:
    def __init__(self, count: int, governor: Governor) -> None:
        self.lanes = count
        self.governor = governor
        self._lock, self._is_closing = threading.Lock(), False
        # Forking is instant, and safe only now: before there are threads or any user's imports.
        self._workers = [_Worker("fork") for _ in range(count)]
        for worker in self._workers:
            worker.serve_governor(governor)

    def provide(self, description: "JobDescription", spec: "Spec") -> None:
        """Nothing to send, since the processes share this disk."""

    def call(self, lane: int, task: ChunkTask, chunk: list[Any]) -> list[Any]:
        worker = self._workers[lane]
        try:
            worker.tasks.send((task, chunk))
            outcome = worker.tasks.recv()
        except (EOFError, OSError):
            worker.stop()
            with self._lock:
                if not self._is_closing:  # nobody would stop it, and Python would wait for it
                    self._workers[lane] = _Worker("spawn")
                    self._workers[lane].serve_governor(self.governor)
            raise WorkerLost from None
        if isinstance(outcome, BaseException):
            raise outcome
        return cast(list[Any], outcome)

    def interrupt(self) -> None:
        for worker in self._workers:
            with suppress(OSError):
                os.kill(worker.process.pid, signal.SIGUSR1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._is_closing = True
        for worker in self._workers:
            with suppress(OSError):
                worker.tasks.send(None)
        deadline = time.monotonic() + _EXIT_SECONDS
        for worker in self._workers:
            worker.stop(deadline - time.monotonic())


class _Worker:
    def __init__(self, start_method: str) -> None:
        context: Any = multiprocessing.get_context(start_method)
        self.tasks, their_tasks = context.Pipe()
        self._governor_calls, their_governor_calls = context.Pipe()
        self.process = context.Process(target=_work, args=(their_tasks, their_governor_calls))
        self.process.start()
        their_tasks.close()
        their_governor_calls.close()

    def serve_governor(self, governor: Governor) -> None:
        share_governor(self._governor_calls, governor)

    def stop(self, timeout: float = _EXIT_SECONDS) -> None:
        self.process.join(max(0, timeout))
        self.process.kill()


def _work(tasks: Connection, governor_calls: Connection) -> None:
    import atexit

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    die_with_parent()
    governor = governor_behind(governor_calls)
    with suppress(EOFError, OSError):
        while message := tasks.recv():
            tasks.send(_result_or_error(message[0], message[1], governor))
    atexit._run_exitfuncs()  # a forked process would skip the user's handlers


def _result_or_error(task: ChunkTask, chunk: list[Any], governor: Governor) -> Any:
    try:
        signal.signal(signal.SIGUSR1, signal.default_int_handler)
        return task(chunk, governor)
    except (Exception, KeyboardInterrupt) as error:
        return error
    finally:
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
