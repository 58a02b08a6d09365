"""A chat-completions server that only waits. It is light, since it shares the machine's cores."""

import asyncio
import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import cast

import uvloop

from solvi_cli.waiting.open_files import allow_open_files

_BACKLOG = 4096
REPLY = "The answer is 42."
_LENGTH = re.compile(rb"(?i)content-length: (\d+)")
_CHOICES = re.compile(rb'"n": ?(\d+)')


@dataclass
class Server:
    latency: float
    honours_n: bool
    url: str = ""
    requests: int = 0
    samples: int = 0


@contextmanager
def slow_server(latency: float, honours_n: bool = False) -> Iterator[Server]:
    allow_open_files(_BACKLOG)
    server, loop = Server(latency, honours_n), uvloop.new_event_loop()
    listening = loop.create_server(lambda: _Connection(server), "127.0.0.1", 0, backlog=_BACKLOG)
    listener = loop.run_until_complete(listening)
    server.url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}/v1"
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield server
    finally:
        loop.call_soon_threadsafe(listener.close)
        loop.call_soon_threadsafe(loop.stop)


class _Connection(asyncio.Protocol):
    def __init__(self, server: Server) -> None:
        self.server, self.received = server, b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self.received += data
        head, _, body = self.received.partition(b"\r\n\r\n")
        if (length := _LENGTH.search(head)) and len(body) == int(length[1]):
            self.received, server = b"", self.server
            count = int(n[1]) if server.honours_n and (n := _CHOICES.search(body)) else 1
            server.requests += 1
            server.samples += count
            loop = asyncio.get_running_loop()
            loop.call_later(server.latency, self.reply, count)

    def reply(self, count: int) -> None:
        if not self.transport.is_closing():
            self.transport.write(_response(count))


@cache
def _response(count: int) -> bytes:
    """As a model's do, the choices differ, though only in their trailing space."""
    messages = ({"role": "assistant", "content": REPLY + " " * index} for index in range(count))
    choices = [{"index": i, "finish_reason": "stop", "message": m} for i, m in enumerate(messages)]
    usage = {"prompt_tokens": 20, "completion_tokens": 5 * count, "total_tokens": 20 + 5 * count}
    about = {"id": "1", "object": "chat.completion", "created": 0, "model": "slow"}
    body = json.dumps(about | {"choices": choices, "usage": usage}).encode()
    head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d" % len(body)
    return head + b"\r\n\r\n" + body
