"""Parsing files in other processes, so that one that crashes or stalls a parser costs one row.

It also lets several threads read PDFs, which PDFium does not allow within one process.
"""

import atexit
import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from solvi_cli.documents.content import Content, Unreadable
from solvi_cli.documents.formats import Format, content_of
from solvi_cli.errors import SolviError, describe

MAX_SECONDS = 60  # of processor time
MAX_MEMORY = 2 << 30
PARSERS = min(os.cpu_count() or 1, 8)
_TOO_MUCH = (
    f"is damaged or too large: reading it failed, or took over {MAX_SECONDS} s "
    f"or {MAX_MEMORY >> 30} GiB"
)
_SERVE = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class _Parsers:
    """Processes that are started when needed, and kept for the next file."""

    def __init__(self) -> None:
        self.forget()
        os.register_at_fork(after_in_child=self.forget)
        atexit.register(self.close)

    def forget(self) -> None:
        self._idle: list[Any] = []
        self._free = threading.Semaphore(PARSERS)

    def close(self) -> None:
        while self._idle:
            _stop(self._idle.pop())

    def content(
        self, kind: Format, data: bytes, encoding: str | None, with_images: bool
    ) -> Content:
        with self._free:
            parser = self._take()
            try:
                pickle.dump((kind, data, encoding, with_images), parser.stdin)
                parser.stdin.flush()
                outcome: Content | Exception = pickle.load(parser.stdout)
            except BaseException as error:
                _stop(parser)
                if isinstance(error, OSError | EOFError | pickle.UnpicklingError):
                    raise Unreadable(_TOO_MUCH) from None
                raise
            self._idle.append(parser)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _take(self) -> Any:
        with suppress(IndexError):
            return self._idle.pop()
        return subprocess.Popen(
            [sys.executable, "-c", _SERVE, *filter(None, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},  # each thread would count as memory
            start_new_session=True,  # Ctrl-C is for the command, whose end closes these pipes
        )


def _stop(parser: Any) -> None:
    with suppress(OSError), parser:
        parser.kill()


def serve() -> None:
    """A parser's life."""
    replies = open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(2, 1)  # for whatever a library prints
    with suppress(ValueError, OSError):  # a lower limit is set already
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        signal.setitimer(signal.ITIMER_PROF, MAX_SECONDS)  # whose signal ends the process
        outcome: Content | Exception
        try:
            outcome = content_of(*pickle.load(sys.stdin.buffer))
        except (Unreadable, SolviError) as error:  # the second: a library is not installed
            outcome = error
        except MemoryError:
            outcome = Unreadable(_TOO_MUCH)
        except Exception as error:
            outcome = Unreadable(f"is damaged: {describe(error)}")
        pickle.dump(outcome, replies)
        replies.flush()


isolated_content = _Parsers().content
