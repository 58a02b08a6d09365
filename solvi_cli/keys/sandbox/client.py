"""Handing a job to the server, which is started on first use and ends when this process does."""

import atexit
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

_PACKAGE_PARENT = str(Path(__file__).parents[3])
_FINDING_PYTHON = ("LD_LIBRARY_PATH", "PYTHONHOME")
_START = (
    "import sys; sys.path.insert(0, sys.argv.pop());"
    "from solvi_cli.keys.sandbox.server import serve; del sys.path[0]; serve()"
)


class _Server:
    def __init__(self) -> None:
        self.forget()
        os.register_at_fork(after_in_child=self.forget)
        atexit.register(self._stop)

    def forget(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def submit(self, descriptors: list[int]) -> None:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._start()
            socket.send_fds(self._socket, [b"."], descriptors)

    def _start(self) -> None:
        self._socket, theirs = socket.socketpair()
        flags = ["-P", "-s", "-X", "utf8", *["-B"] * sys.dont_write_bytecode]
        # Some interpreters cannot start without these.
        needed = {name: os.environ[name] for name in _FINDING_PYTHON if name in os.environ}
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, *flags, "-c", _START, _PACKAGE_PARENT],
                cwd="/",
                env={"PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1", **needed},
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    def _stop(self) -> None:
        if self._process:
            self._socket.close()
            self._process.kill()
            self._process.wait()


_server = _Server()


def run(code: str, tests: Any, seconds: float, megabytes: int, confined: bool) -> dict[str, Any]:
    """The tests' report if they made one, or else how the job ended. Empty if the server failed."""
    terms = {
        "seconds": seconds,
        "megabytes": megabytes,
        "confined": confined,
        "temporary": tempfile.gettempdir(),
    }
    ours, theirs = socket.socketpair()
    # The tests go by a file that the supervisor never reads, so that the candidate's process,
    # which is forked from it, cannot find them in its memory. The report comes back in it.
    with ours, ours.makefile("rb") as replies, tempfile.TemporaryFile() as exchange:
        exchange.write(json.dumps({"code": code, "tests": tests}).encode())
        exchange.seek(0)
        with theirs:
            ours.sendall(json.dumps(terms).encode() + b"\n")
            _server.submit([theirs.fileno(), exchange.fileno()])
        ending: dict[str, Any] = json.loads(replies.readline() or "{}")
        if ending.get("reported"):
            exchange.seek(0)
            return ending | dict(json.load(exchange))
        return ending
