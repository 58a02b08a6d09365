"""Runs the `solvi` command in a fork of a process that has already imported it.

Imports are most of a short command's time, and the suite runs thousands of commands. Each still
has its own process, arguments, folder, environment and pipes, and goes through the real `main`.
"""

import json
import os
import signal
import socket
import subprocess
import sys
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module

_TIMEOUT_SECONDS = 180
_MESSAGE_BYTES = 1 << 17
_IMPORTED = ("solvi_cli.__main__", "jinja2.sandbox", "numpy", "rich.table", "sqlglot", "asyncio")
# Two, used in turn, so that a run and its replay hash strings differently, as real processes do.
_idle = deque([None, None])


def run(arguments, folder, environment, stdin):
    """The command's exit status, stdout and stderr."""
    server = (_idle.popleft() if _idle else None) or _start()
    (its_in, to_it), (out, its_out), (err, its_err) = os.pipe(), os.pipe(), os.pipe()
    request = json.dumps([arguments, str(folder), environment]).encode()
    socket.send_fds(server, [request], [its_in, its_out, its_err])
    for descriptor in (its_in, its_out, its_err):
        os.close(descriptor)
    with ThreadPoolExecutor(3) as threads:
        threads.submit(_write, to_it, stdin)
        outputs = threads.map(_read, (out, err))
        pid = int(server.recv(16))
        try:
            status = int(server.recv(16))
        except BaseException:
            os.kill(pid, signal.SIGKILL)
            raise
    _idle.append(server)
    return status, *outputs


def _start():
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    ours.settimeout(_TIMEOUT_SECONDS)
    command = [sys.executable, "-P", __file__, str(theirs.fileno())]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with theirs:
        subprocess.Popen(command, pass_fds=[theirs.fileno()], **pipes)
    return ours


def _write(descriptor, data):
    with suppress(BrokenPipeError), open(descriptor, "wb") as pipe:
        pipe.write(data)


def _read(descriptor):
    with open(descriptor, "rb") as pipe:
        return pipe.read()


def _serve(tests):
    """Returns in each fork, with the process set up as the command's."""
    while True:
        request, descriptors, _, _ = socket.recv_fds(tests, _MESSAGE_BYTES, 3)
        if not request:
            sys.exit()
        if not (pid := os.fork()):
            break
        for descriptor in descriptors:
            os.close(descriptor)
        tests.send(b"%d" % pid)
        tests.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    tests.close()
    for number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, number)
        os.close(descriptor)
    arguments, folder, environment = json.loads(request)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = arguments
    # A process that the command spawns runs this file as its main module.
    sys.modules["__main__"].__file__ = arguments[0]


def _import_everything():
    import gc

    from solvi_cli.cli.app import build_app
    from solvi_cli.spec.sections import SECTIONS
    from solvi_cli.spec.settings import SpecSettings

    build_app()
    SpecSettings.model_json_schema()  # builds each validator
    for section in SECTIONS:
        section.load()
    for module in _IMPORTED:
        import_module(module)
    gc.freeze()


if __name__ == "__main__":
    _import_everything()
    _serve(socket.socket(fileno=int(sys.argv[1])))
    import_module("solvi_cli.__main__").main()
