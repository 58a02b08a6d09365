"""Limits on a connection, which hold before any token is seen. uvicorn has none of these."""

import asyncio
from typing import cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 64 << 10
MAX_SENDING_SECONDS = 30

_TICK_SECONDS = 5


class LimitedProtocol(HttpToolsProtocol):
    """Closes a connection whose request has endless headers, or takes too long to arrive."""

    _head_bytes = 0  # since the last piece of a body, so that trailers count too
    _seconds_sending: int | None = 0  # None between requests

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = cast(asyncio.Transport, _JoinedWrites(transport, self.loop))
        self._ticking = self.loop.call_later(_TICK_SECONDS, self._tick)

    def connection_lost(self, exc: Exception | None) -> None:
        self._ticking.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        self._seconds_sending = self._seconds_sending or 0
        super().data_received(data)
        if self._head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"the headers may be {MAX_HEAD_BYTES >> 10} KiB at most")

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head_bytes, self._seconds_sending = 0, None
        super().on_message_complete()

    def _tick(self) -> None:
        """One timer for a connection costs less than one for each request."""
        # A closing connection waits for its peer to read, and would hold up a drain for ever.
        if self._seconds_sending is not None or self.transport.is_closing():
            self._seconds_sending = (self._seconds_sending or 0) + _TICK_SECONDS
            if self._seconds_sending > MAX_SENDING_SECONDS:
                self.transport.abort()
                return
        self._ticking = self.loop.call_later(_TICK_SECONDS, self._tick)


class _JoinedWrites:
    """uvicorn writes a response's head and body apart, and a packet costs as much as a decision."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop = transport, loop
        self._pieces: list[bytes] = []
        self.is_closing, self.abort = transport.is_closing, transport.abort

    def write(self, data: bytes) -> None:
        if not self._pieces:
            self._loop.call_soon(self._send)
        self._pieces.append(data)

    def close(self) -> None:
        self._send()
        self._transport.close()

    def _send(self) -> None:
        pieces, self._pieces = self._pieces, []
        if pieces and not self.is_closing():
            self._transport.writelines(pieces)
