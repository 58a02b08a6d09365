"""HTTP/1.1 connections straight to a server, kept alive, with one exchange on each at a time.

The client is our own because its CPU time is what limits a thousand requests a second: httpx takes
about a millisecond for each, more than all the rest of a row, and aiohttp a third of that and long
to import. httptools does the parsing and the event loop the TLS. Proxies are left to httpx.
"""

import asyncio
import socket
import time
from functools import partial
from typing import NamedTuple, cast

import httptools

from solvi_cli.models import wire
from solvi_cli.models.endpoint import Endpoint
from solvi_cli.models.faults import Fault, Remedy

# Many servers hang up after five idle seconds, and a request could cross that on its way.
_IDLE_SECONDS = 4
_NEXT_ADDRESS_SECONDS = 0.25


class Response(NamedTuple):
    status: int
    headers: dict[str, str]  # with lower-case names
    content: bytes


class Connections:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        headers = {"host": endpoint.authority} | endpoint.headers
        self._headers = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self._idle: list[_Connection] = []

    async def post(self, path: str, body: bytes) -> Response:
        """Raises Fault."""
        head = f"POST {path} HTTP/1.1\r\n{self._headers}content-length: {len(body)}\r\n\r\n"
        connection = self._reusable() or await self._connect()
        try:
            response = await connection.exchange(head.encode() + body)
        except BaseException:
            connection.close()  # after a timeout too, or the server would write on
            raise
        self._idle.append(connection)
        return response

    async def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _reusable(self) -> "_Connection | None":
        while self._idle:
            if (connection := self._idle.pop()).is_usable:
                return connection
            connection.close()
        return None

    async def _connect(self) -> "_Connection":
        to, connection = self._endpoint, _Connection()
        connect = partial(asyncio.get_running_loop().create_connection, lambda: connection)
        try:
            async with asyncio.timeout(to.connect_seconds):
                if to.is_loopback:
                    await connect(to.host, to.port, ssl=to.tls)
                else:
                    name = to.host if to.tls else None
                    await connect(sock=await _socket_to(to), ssl=to.tls, server_hostname=name)
        except OSError as error:
            raise Fault.of_connecting(error) from error
        return connection


async def _socket_to(endpoint: Endpoint) -> socket.socket:
    """By whichever of its addresses answers first, since IPv6 is often announced and dead."""
    from aiohappyeyeballs import start_connection

    loop = asyncio.get_running_loop()
    addresses = await loop.getaddrinfo(endpoint.host, endpoint.port, type=socket.SOCK_STREAM)
    return await start_connection(addresses, happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS)


class _Connection(asyncio.Protocol):
    def __init__(self) -> None:
        self._parser = httptools.HttpResponseParser(self)
        self._response: asyncio.Future[Response] | None = None
        self._usable_until = 0.0

    @property
    def is_usable(self) -> bool:
        """Not if the server replied before it had read the whole request."""
        is_open = time.monotonic() < self._usable_until and not self._transport.is_closing()
        return is_open and not self._transport.get_write_buffer_size()

    def exchange(self, request: bytes) -> "asyncio.Future[Response]":
        self._response = asyncio.Future()
        self._received, self._ends_at_close = 0, False
        if self._transport.is_closing():  # the server hung up as soon as it had accepted
            self.connection_lost(None)
        else:
            self._transport.write(request)
        return self._response

    def close(self) -> None:
        self._transport.abort()

    # What asyncio calls.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self._response is None or self._response.done():
            self.close()
            return
        self._received += len(data)
        if self._received > wire.MAX_REPLY_BYTES:
            self._fail(wire.too_large())
            return
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._fail(Fault("the response is not HTTP", Remedy.RETRY, billed=True))

    def connection_lost(self, error: Exception | None) -> None:
        if self._response and self._ends_at_close and error is None:
            self.on_message_complete()
        self._fail(
            Fault("the server hung up before its reply was whole", Remedy.RETRY, billed=True)
        )

    # What the parser calls.

    def on_message_begin(self) -> None:
        self._headers: dict[str, str] = {}
        self._chunks: list[bytes] = []

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers[name.decode("latin-1").lower()] = value.decode("latin-1")

    def on_headers_complete(self) -> None:
        self._ends_at_close = self._headers.keys().isdisjoint(
            ("content-length", "transfer-encoding")
        )

    def on_body(self, chunk: bytes) -> None:
        self._chunks.append(chunk)

    def on_message_complete(self) -> None:
        status, self._ends_at_close = self._parser.get_status_code(), False
        if status >= 200 and self._response and not self._response.done():
            self._usable_until = time.monotonic() + _IDLE_SECONDS * self._parser.should_keep_alive()
            self._response.set_result(Response(status, self._headers, b"".join(self._chunks)))
            self._response, self._chunks = None, []

    def _fail(self, error: Fault) -> None:
        if self._response and not self._response.done():
            self._response.set_exception(error)
        self.close()
