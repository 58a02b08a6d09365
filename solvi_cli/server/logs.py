"""The server's log: one JSON object a line, on standard error. It holds no input, reply or token.

A thread does the writing, so a reader that stalls holds up no request. Lines are dropped instead.
"""

import logging
import os
import select
import threading
import time
import traceback
from collections import deque
from contextlib import suppress
from typing import Literal

from solvi_cli.files import write_all
from solvi_cli.trace.times import now
from solvi_cli.values.jsontext import Json, dumps

Level = Literal["info", "warning", "error"]

_MAX_WAITING = 50_000
_PAUSE_SECONDS = 0.02


class Log:
    def __init__(self) -> None:
        self._lines: deque[bytes] = deque()
        self._dropped = 0
        self._has_lines = threading.Event()
        self._writer: threading.Thread | None = None
        self._is_closing = False

    def __call__(self, event: str, level: Level = "info", **fields: Json) -> None:
        if len(self._lines) >= _MAX_WAITING:
            self._dropped += 1
            return
        self._lines.append(dumps({"time": now(), "level": level, "event": event, **fields}))
        if not self._has_lines.is_set():
            self._has_lines.set()

    def crash(self, error: BaseException, **fields: Json) -> None:
        """Its type and frames. Its message may quote a row."""
        frames = traceback.extract_tb(error.__traceback__)
        places = [f"{frame.filename}:{frame.lineno}" for frame in frames]
        self("crash", "error", error=type(error).__name__, frames=places, **fields)

    def __enter__(self) -> None:
        self._is_closing = False
        self._writer = threading.Thread(target=self._write, name="solvi-log", daemon=True)
        self._writer.start()
        for library in map(logging.getLogger, ("uvicorn", "asyncio", "mcp", "opentelemetry")):
            library.handlers, library.propagate = [_LibraryHandler(logging.WARNING)], False

    def __exit__(self, *_: object) -> None:
        self._is_closing = True
        self._has_lines.set()
        if self._writer:
            self._writer.join(timeout=1)

    def _write(self) -> None:
        while not self._is_closing or self._lines:
            if not self._lines:
                self._has_lines.wait()
                time.sleep(_PAUSE_SECONDS)  # so that a busy server's lines go out together
                self._has_lines.clear()
            with suppress(OSError):
                write_all(2, self._next_lines())
            if self._dropped and not self._lines:
                dropped, self._dropped = self._dropped, 0
                self("log_lines_dropped", "warning", count=dropped, pid=os.getpid())

    def _next_lines(self) -> bytes:
        """As many as a pipe takes in one piece, since other workers write to it too."""
        lines = b""
        while self._lines and (not lines or len(lines) + len(self._lines[0]) < select.PIPE_BUF):
            lines += self._lines.popleft() + b"\n"
        return lines


class _LibraryHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and record.exc_info[1]:
            log.crash(record.exc_info[1], library=record.name)
        else:
            log("library", "warning", library=record.name, message=record.getMessage())


log = Log()
