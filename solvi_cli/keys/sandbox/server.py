"""The server, and the supervisor that it forks for each job."""

import gc
import json
import os
import resource
import select
import signal
import socket
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from solvi_cli.keys.sandbox import candidate, testing
from solvi_cli.keys.sandbox.clock import TICK, WorkClock
from solvi_cli.keys.sandbox.confinement import Confinement

MAX_FILE_BYTES = 16_000_000


class Terms(NamedTuple):
    seconds: float
    megabytes: int
    confined: bool
    temporary: str  # where the job's folder is made


def serve() -> None:
    sys.dont_write_bytecode = True
    jobs = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    confinement: Confinement | str
    try:
        confinement = Confinement()
    except OSError as error:
        confinement = str(error)
    gc.freeze()  # a search for cycles would make each child copy all of this memory
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the system reaps the supervisors
    while descriptors := socket.recv_fds(jobs, 1, 2)[1]:
        _fork(partial(_supervise, confinement, *descriptors), keep=descriptors)
        for descriptor in descriptors:
            os.close(descriptor)


def _supervise(confinement: Confinement | str, client: int, exchange: int) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with open(client, "rb", closefd=False) as requests:
        terms = Terms(**json.loads(requests.readline()))
    ending: dict[str, Any]
    if terms.confined and isinstance(confinement, str):
        ending = {"cannot_confine": confinement}
    else:
        folder = tempfile.mkdtemp(prefix="solvi-", dir=terms.temporary)
        os.chdir(folder)
        os.environ.update(HOME=folder, TMPDIR=folder)
        ending = _run(terms, confinement, client, exchange) | {"folder": folder}
        _remove(folder)
    os.write(client, json.dumps(ending).encode() + b"\n")


def _run(
    terms: Terms, confinement: Confinement | str, client: int, exchange: int
) -> dict[str, Any]:
    def start(work: Callable[[], None], keep: list[int]) -> int:
        def limited() -> None:
            os.setpgid(0, 0)
            _set_limits(terms)
            if terms.confined and isinstance(confinement, Confinement):
                confinement.enter()
            work()

        return _fork(limited, keep)

    processes, code_ends, tests_ends = [], [], []
    if terms.confined:
        calls, answers = os.pipe(), os.pipe()  # a socket would take twice as long for each call
        code_ends, tests_ends = [calls[0], answers[1]], [answers[0], calls[1]]
        processes.append(start(partial(candidate.serve, *code_ends), code_ends))
    # The tests' process writes a byte here once its report is whole.
    done, signal_done = os.pipe()
    work = partial(testing.main, exchange, signal_done, tests_ends)
    processes.append(start(work, [exchange, signal_done, *tests_ends]))
    for descriptor in (signal_done, *code_ends, *tests_ends):
        os.close(descriptor)

    clock = WorkClock(processes)
    while not (ready := select.select([done, client], [], [], TICK)[0]):
        if clock.tick() > terms.seconds:
            break
    reported = done in ready and os.read(done, 1) == b"."
    statuses = [_end(process) for process in processes]
    return {"reported": reported, "timed_out": not ready, "status": statuses[0]}


def _remove(folder: str) -> None:
    try:
        os.rmdir(folder)
    except OSError:  # `shutil.rmtree` would fail on folders nested a thousand deep
        os.spawnlp(os.P_WAIT, "chmod", "chmod", "-R", "u+rwX", folder)  # the code chose the modes
        os.spawnlp(os.P_WAIT, "rm", "rm", "-rf", "--", folder)


def _set_limits(terms: Terms) -> None:
    for limit, most in (
        (resource.RLIMIT_AS, terms.megabytes * 2**20),
        (resource.RLIMIT_CPU, int(terms.seconds) + 2),  # in case the supervisor is killed
        (resource.RLIMIT_FSIZE, MAX_FILE_BYTES),
        (resource.RLIMIT_CORE, 0),
    ):
        ceiling = resource.getrlimit(limit)[1]
        allowed = most if ceiling == resource.RLIM_INFINITY else min(most, ceiling)
        resource.setrlimit(limit, (allowed, allowed))


def _fork(work: Callable[[], None], keep: list[int]) -> int:
    """Do the work in a child that has only the standard descriptors and those in `keep`."""
    if child := os.fork():
        return child
    try:
        bounds = [2, *sorted(keep), max(keep) + 64]  # the server opens only a handful
        for low, high in pairwise(bounds):
            os.closerange(low + 1, high)
        work()
    finally:
        os._exit(0)  # without waiting for threads that the work left running


def _end(process: int) -> int:
    """Kill a process and its group, which only an unconfined one can add to. Returns its status."""
    for kill in (os.kill, os.killpg):
        with suppress(ProcessLookupError, PermissionError):
            kill(process, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])
