"""`solvi serve` under wrk beside the `solvi` library's server, and with many slow requests."""

import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.harness import SOLVI, Figure, compared, duration, peer_python, run_solvi, write_rows
from benchmarks.requests import SPEC as ASKING_SPEC
from benchmarks.slow_server import slow_server
from benchmarks.workloads import FIVE_STEPS, FIVE_STEPS_FOR_PEER, leave_requests

TOKEN = "the-benchmark-token"
SECONDS = 10
MANY_REQUESTS = 1_000_000
SLOW_ROWS, LATENCY = 1000, 2

# Sends the lines of bodies.jsonl in turn.
WRK_SCRIPT = f"""
local requests, sent = {{}}, 0
init = function()
  local headers = {{["Content-Type"] = "application/json", Authorization = "Bearer {TOKEN}"}}
  for body in io.lines("bodies.jsonl") do
    table.insert(requests, wrk.format("POST", nil, headers, body))
  end
end
request = function()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
done = function(all, latency)
  local failed = all.errors.status + all.errors.read + all.errors.timeout
  print(all.requests, all.duration / 1e6, latency:percentile(99) / 1e6, failed)
end
"""


class Server(NamedTuple):
    port: int
    pid: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def megabytes(self) -> float:
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self.pid)])) / 1024


class Load(NamedTuple):
    requests: int
    seconds: float
    p99: float

    @property
    def rate(self) -> float:
        return self.requests / self.seconds


def measure(scratch: Path) -> list[Figure]:
    if not shutil.which("wrk"):
        raise RuntimeError("this benchmark needs wrk")
    return [*_under_load(scratch), _with_slow_rows(scratch)]


def _under_load(scratch: Path) -> Iterator[Figure]:
    """Ours has its defaults, and so logs each request. The peer's log is off."""
    rows = list(leave_requests(1000))
    write_rows(scratch / "bodies.jsonl", ({"state": row} for row in rows))
    command = [peer_python().with_name("solvi"), "serve", FIVE_STEPS_FOR_PEER, "--token", TOKEN]
    command += ["--store", "peer.jsonl", "--log-level", "warning", "--max-inflight", "32"]
    with _started(scratch, command) as server:
        peer = _wrk(scratch, f"{server.url}/ask")

    write_rows(scratch / "bodies.jsonl", rows)
    with _started(scratch, [SOLVI, "serve", FIVE_STEPS]) as server:
        loads = [_wrk(scratch, f"{server.url}/v1/run")]
        early = server.megabytes()
        while (requests := sum(load.requests for load in loads)) < MANY_REQUESTS:
            loads.append(_wrk(scratch, f"{server.url}/v1/run"))
        late = server.megabytes()
    assert json.loads(run_solvi(scratch, "replay").output.read_text())["decisions"] >= requests
    ours = sorted(loads, key=lambda load: load.rate)[len(loads) // 2]

    what = "traced decisions a second, one process, 16 connections"
    yield Figure(
        what, f"{ours.rate:,.0f}", f"{peer.rate:,.0f}", ours.rate / peer.rate, "12x; aim 25x"
    )
    yield compared("their 99th percentile", ours.p99, peer.p99, "8x")
    what = f"memory after {requests:,} requests, over that after {loads[0].requests:,}"
    yield Figure(what, f"{late:.0f} MB", f"{early:.0f} MB", late / early, "1x")


def _with_slow_rows(scratch: Path) -> Figure:
    with slow_server(LATENCY) as model:
        (scratch / "spec.yaml").write_text(ASKING_SPEC % (model.url, SLOW_ROWS, 1))
        with _started(scratch, [SOLVI, "serve", "--trace", "slow.jsonl"]) as server:
            seconds = _all_at_once(server.port)
    assert model.requests == SLOW_ROWS
    what = f"{SLOW_ROWS:,} requests at once that each wait on a model (ours / the wait)"
    return Figure(what, duration(seconds), duration(LATENCY), seconds / LATENCY, "at most 1.5x")


def _all_at_once(port: int) -> float:
    """Without an HTTP library, which would take much of the processor from the server."""
    started = time.perf_counter()
    with ExitStack() as stack:
        responses = []
        for topic in range(SLOW_ROWS):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            body = json.dumps({"topic": topic})
            connection.sendall(
                f"POST /v1/run HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
                f"Connection: close\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            responses.append(stack.enter_context(connection.makefile("rb")))
        assert all(b'"status":"ok"' in response.read() for response in responses)
        return time.perf_counter() - started


def _wrk(scratch: Path, url: str) -> Load:
    (scratch / "wrk.lua").write_text(WRK_SCRIPT)
    command = ["wrk", "-t1", "-c16", f"-d{SECONDS}s", "-s", "wrk.lua", url]
    requests, seconds, p99, failed = subprocess.check_output(command, cwd=scratch).split()[-4:]
    assert not int(failed), f"{int(failed)} requests to {url} failed"
    return Load(int(requests), float(seconds), float(p99))


@contextmanager
def _started(scratch: Path, command: list[Any]) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    env, log = os.environ | {"SOLVI_TOKEN": TOKEN}, scratch / "server.log"
    with (
        log.open("wb") as file,
        subprocess.Popen(
            [*command, "--port", str(port)], cwd=scratch, env=env, stdout=file, stderr=file
        ) as process,
    ):
        try:
            while not _answers(port):
                assert process.poll() is None, log.read_text()
                time.sleep(0.05)
            yield Server(port, process.pid)
        finally:
            process.terminate()


def _answers(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        return bool(connection.recv(1))
    return False
