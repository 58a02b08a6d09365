"""How close a batch of model requests comes to the time that the server's latency alone allows."""

import resource
from pathlib import Path

from benchmarks.harness import Figure, duration, run_solvi, write_rows
from benchmarks.slow_server import slow_server

SPEC = """
models:
  writer: {url: "%s", concurrency: %d}
generators:
  text: {model: writer, prompt: "Write about {{ topic }}.", k: %d}
questions:
  use: {expr: "True", returns: text}
"""


def measure(scratch: Path) -> list[Figure]:
    return [
        _measure(scratch, 2000, 0.25, 64, k=1, target=1.1),
        _measure(scratch, 2000, 0.25, 64, k=5, target=1.1),
        _measure(scratch, 8192, 1, 1024, k=1, target=1.2),
    ]


def _measure(
    scratch: Path, requests: int, latency: float, concurrency: int, k: int, target: float
) -> Figure:
    """The server ignores `n`, so each sample is a request."""
    write_rows(scratch / "rows.jsonl", ({"topic": number} for number in range(requests // k)))
    with slow_server(latency) as server:
        (scratch / "spec.yaml").write_text(SPEC % (server.url, concurrency, k))
        before = _processor_seconds()
        seconds = run_solvi(scratch, "run", "spec.yaml", "rows.jsonl", exits=[0]).seconds
        each = (_processor_seconds() - before) / requests
    assert server.requests == requests
    bound = requests * latency / concurrency
    return Figure(
        f"{requests:,} requests of {duration(latency)}, {k} a row, {concurrency:,} at once "
        "(ours / the latency bound)",
        f"{duration(seconds)}, with {duration(each)} of CPU a request",
        duration(bound),
        seconds / bound,
        f"at most {target}x",
    )


def _processor_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
