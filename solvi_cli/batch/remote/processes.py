"""A pool of processes on this machine. One that dies is replaced, and the others go on."""

import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import TYPE_CHECKING, Any, Self, cast

from solvi_cli.batch.remote.pool import ChunkTask, GovernorProxy, WorkerLost
from solvi_cli.models.governor import Governor

if TYPE_CHECKING:
    from solvi_cli.batch.remote.job_description import JobDescription
    from solvi_cli.spec.loader import Spec


class Processes:
    def __init__(self, count: int, governor: Governor) -> None:
        self.lanes = count
        self.governor = governor
        # Forking is instant, and safe only now: before there are threads or any user's imports.
        self._workers = [_Worker("fork") for _ in range(count)]
        for worker in self._workers:
            worker.answer_for(governor)

    def provide(self, order: "JobDescription", spec: "Spec") -> None:
        """They share this disk."""

    def call(self, lane: int, task: ChunkTask, chunk: list[Any]) -> list[Any]:
        worker = self._workers[lane]
        try:
            worker.tasks.send((task, chunk))
            outcome = worker.tasks.recv()
        except (EOFError, OSError):
            worker.end()
            self._workers[lane] = _Worker("spawn")
            self._workers[lane].answer_for(self.governor)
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
        for worker in self._workers:
            with suppress(OSError):
                worker.tasks.send(None)
        for worker in self._workers:
            worker.end()


class _Worker:
    def __init__(self, start_method: str) -> None:
        context: Any = multiprocessing.get_context(start_method)
        self.tasks, their_tasks = context.Pipe()
        self._questions, their_questions = context.Pipe()
        self.process = context.Process(target=_work, args=(their_tasks, their_questions))
        self.process.start()
        their_tasks.close()
        their_questions.close()

    def answer_for(self, governor: Governor) -> None:
        def answer() -> None:
            with suppress(EOFError, OSError):
                while True:
                    method, args, keywords = self._questions.recv()
                    self._questions.send(getattr(governor, method)(*args, **keywords))

        threading.Thread(target=answer, daemon=True).start()

    def end(self) -> None:
        self.process.join(2)
        self.process.kill()


def _work(tasks: Connection, questions: Connection) -> None:
    import atexit

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    turn = threading.Lock()

    def ask_governor(*question: Any) -> Any:
        with turn:
            questions.send(question)
            return questions.recv()

    governor = cast(Governor, GovernorProxy(ask_governor))
    with suppress(EOFError, OSError):
        while message := tasks.recv():
            tasks.send(_outcome(message[0], message[1], governor))
    atexit._run_exitfuncs()  # a forked process would skip the user's handlers


def _outcome(task: ChunkTask, chunk: list[Any], governor: Governor) -> Any:
    try:
        signal.signal(signal.SIGUSR1, signal.default_int_handler)
        return task(chunk, governor)
    except (Exception, KeyboardInterrupt) as error:
        return error
    finally:
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    wait([parent.sentinel])
    os._exit(1)
