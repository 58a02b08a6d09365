"""How close a batch of model requests comes to the time that the server's latency alone allows."""

import asyncio
import json
import re
import threading
from pathlib import Path

from benchmarks.harness import Figure, duration, run_solvi, write_rows

REQUESTS, LATENCY, CONCURRENCY = 2000, 0.25, 64

BODY = json.dumps(
    {
        "choices": [{"finish_reason": "stop", "message": {"content": "A short reply."}}],
        "usage": {"prompt_tokens": 20, "completion_tokens": 4},
    }
).encode()

SPEC = """
models:
  writer: {url: "http://127.0.0.1:%d/v1", concurrency: %d}
generators:
  text: {model: writer, prompt: "Write about {{ topic }}.", k: %d}
questions:
  use: {expr: "True", returns: text}
"""


class SlowServer(asyncio.Protocol):
    """As light as a server can be, since it shares the machine with what it measures."""

    answered = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self.transport, self.received = transport, b""

    def data_received(self, data: bytes) -> None:
        self.received += data
        head, _, body = self.received.partition(b"\r\n\r\n")
        length = re.search(rb"(?i)content-length: (\d+)", head)
        if length and len(body) == int(length[1]):
            self.received = b""
            asyncio.get_running_loop().call_later(LATENCY, self.reply)

    def reply(self) -> None:
        SlowServer.answered += 1
        self.transport.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(BODY), BODY))


def measure(scratch: Path) -> list[Figure]:
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(loop.create_server(SlowServer, "127.0.0.1", 0, backlog=256))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        return [_measure(scratch, server.sockets[0].getsockname()[1], k) for k in (1, 5)]
    finally:
        loop.call_soon_threadsafe(server.close)
        loop.call_soon_threadsafe(loop.stop)


def _measure(scratch: Path, port: int, k: int) -> Figure:
    (scratch / "spec.yaml").write_text(SPEC % (port, CONCURRENCY, k))
    write_rows(scratch / "rows.jsonl", ({"topic": number} for number in range(REQUESTS // k)))
    SlowServer.answered = 0
    seconds = run_solvi(scratch, "run", "spec.yaml", "rows.jsonl", exits=[0]).seconds
    assert SlowServer.answered == REQUESTS
    bound = REQUESTS * LATENCY / CONCURRENCY
    return Figure(
        f"{REQUESTS:,} requests of {duration(LATENCY)}, {k} a row, {CONCURRENCY} at once "
        "(ours / the latency bound)",
        duration(seconds),
        duration(bound),
        seconds / bound,
        "at most 1.15x",
    )
