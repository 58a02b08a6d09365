"""What running a spec for each item costs, beside giving that spec the items as rows."""

from pathlib import Path

from benchmarks.harness import Figure, compared, duration, run_solvi, write_rows
from benchmarks.slow_server import slow_server

OUTER = """
uses:
  each: {spec: inner.yaml, each: {topic: topics}}
questions:
  use: {expr: "True", returns: each}
"""
RULES = """
facts: {length: {expr: "len(topic)"}}
checks: {short: {expr: "length < 100", hard: true}}
questions: {use: {expr: "True", returns: length}}
"""
MODEL = """
models: {writer: {url: "%s", concurrency: %d}}
generators: {text: {model: writer, prompt: "Write about {{ topic }}."}}
questions: {use: {expr: "True", returns: text}}
"""
LATENCY, CONCURRENCY = 0.25, 64


def measure(scratch: Path) -> list[Figure]:
    (scratch / "spec.yaml").write_text(OUTER)
    return [_rules(scratch, 500, 200), _models(scratch, 1, 2048), _models(scratch, 128, 16)]


def _rules(scratch: Path, rows: int, items: int) -> Figure:
    (scratch / "inner.yaml").write_text(RULES)
    write_rows(scratch / "flat.jsonl", ({"topic": f"topic {n}"} for n in range(rows * items)))
    flat = run_solvi(scratch, "run", "inner.yaml", "flat.jsonl").seconds
    what = f"{rows} rows of {items} items with rules alone, beside {rows * items:,} rows"
    return compared(what, _seconds(scratch, rows, items), flat)


def _models(scratch: Path, rows: int, items: int) -> Figure:
    with slow_server(LATENCY) as server:
        (scratch / "inner.yaml").write_text(MODEL % (server.url, CONCURRENCY))
        seconds = _seconds(scratch, rows, items)
    assert server.requests == rows * items
    bound = rows * items * LATENCY / CONCURRENCY
    what = f"{rows} x {items:,} items, each a request of {duration(LATENCY)}, {CONCURRENCY} at once"
    what += " (ours / the latency bound)"
    return Figure(what, duration(seconds), duration(bound), seconds / bound, "at most 1.1x")


def _seconds(scratch: Path, rows: int, items: int) -> float:
    lists = ([f"topic {row * items + n}" for n in range(items)] for row in range(rows))
    write_rows(scratch / "rows.jsonl", ({"topics": topics} for topics in lists))
    return run_solvi(scratch, "run", "spec.yaml", "rows.jsonl", exits=[0]).seconds
