"""MCP's messages, one a line. The SDK's own reader has no limit, and cannot be stopped."""

import asyncio
import os
import re
import signal
import threading
from collections.abc import AsyncIterator, Callable
from functools import partial

from mcp_types import INVALID_REQUEST

from solvi_cli.values.jsontext import Json, dumps, loads
from solvi_cli.waiting.threads import Task

_LONGEST_ESCAPE = len(r"\u0000")
_ENVELOPE_BYTES = 4096
# Clients write a request's id either before its parameters or after them.
_ID = rb'"id"\s*:\s*(-?[1-9]\d{0,17}|0|"[ !#-\[\]-~]*")'
_ID_FIRST, _ID_LAST = re.compile(rb"\s*\{[^{]*?" + _ID), re.compile(_ID + rb"[^{}]*\}\s*\Z")


class Stdio:
    def __init__(self, write: Callable[[bytes], None], max_body: int) -> None:
        """Takes over standard input, so that a spec's code or its child reads no request."""
        self._requests = open(os.dup(0), "rb")  # noqa: SIM115
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), 0)
        self._write, self._writing = write, threading.Lock()
        self.is_writing = False
        self.max_body = max_body
        self.too_large = f"a row may be {max_body:,} bytes at most (--max-body)"

    async def lines(self) -> AsyncIterator[str]:
        """Until the input ends or a signal comes."""
        loop, lines = asyncio.get_running_loop(), asyncio.Queue[bytes]()
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, lines.put_nowait, b"")
        Task(partial(self._read, lambda line: loop.call_soon_threadsafe(lines.put_nowait, line)))
        while line := await lines.get():
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self.is_writing = True
        try:
            await Task(partial(self._send, text.encode()))
        finally:
            self.is_writing = False

    async def flush(self) -> None:
        """Nothing is buffered."""

    def _send(self, message: bytes) -> None:
        with self._writing:
            self._write(message)

    def _read(self, put: Callable[[bytes], object]) -> None:
        """A line that no row within the limit could fill is refused without being held."""
        longest = _LONGEST_ESCAPE * self.max_body + _ENVELOPE_BYTES
        try:
            while line := self._requests.readline(longest):
                if len(line) < longest:
                    put(line)
                else:
                    error = {"code": INVALID_REQUEST, "message": self.too_large}
                    refusal = {"jsonrpc": "2.0", "id": self._skip(line), "error": error}
                    self._send(dumps(refusal) + b"\n")
        finally:
            put(b"")

    def _skip(self, start: bytes) -> Json:
        """Reads past the rest of a message, and gives its id if that can be found."""
        end = start[-_ENVELOPE_BYTES:]
        while not end.endswith(b"\n") and (piece := self._requests.readline(len(start))):
            end = (end + piece)[-_ENVELOPE_BYTES:]
        found = _ID_FIRST.match(start[:_ENVELOPE_BYTES]) or _ID_LAST.search(end)
        return found and loads(found[1])
