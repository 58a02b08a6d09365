"""Shapes that nothing was tuned to, and one decision from a cold process."""

import json
import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.harness import (
    PEER_SCRIPTS,
    Figure,
    compared,
    run_peer,
    run_peer_command,
    run_solvi,
)
from benchmarks.workloads import FIVE_STEPS, FIVE_STEPS_FOR_PEER, leave_requests, shapes
from solvi_cli import load
from solvi_cli.audit.replay import replay

PARTS = 10_000
TITLES = {
    "wide": "a row of 5,000 numbers",
    "long": "a text of 1 MB",
    "nested": "an invoice of 20 lines",
    "votes": "a vote of K = 1,000",
    "parts": "10,000 parts",
}
WORDED = """
inputs: {start: date, end: date, today: date, balance: int}
facts: {days: {expr: (end - start).days + 1}, remaining: {expr: balance - days}}
checks:
  covered:
    {expr: remaining >= 0, hard: true, then: {approve: reject}, reason: "{{ -remaining }} short"}
  in_time: {expr: days < 5 or (start - today).days >= 14}
questions:
  approve:
    options: [approve, ask_manager, reject]
    expr: "'approve' if in_time else 'ask_manager'"
"""
SPECS = {
    "wide": {"facts": {"peak": "shapes.peak", "mean": "shapes.mean"}, "rule": "shapes.steady"},
    "long": {"facts": {"mentions": "shapes.mentions"}, "rule": "shapes.relevant"},
    "nested": {"facts": {"total": "shapes.total"}, "rule": "shapes.billable"},
    "votes": {
        "agreements": {"number": {"of": "samples", "key": "shapes.rounded"}},
        "rule": "shapes.agreed",
    },
    "parts": {"facts": {f"p{n}": f"many.p{n}" for n in range(1, PARTS)}, "rule": "many.positive"},
}


def measure(scratch: Path) -> list[Figure]:
    shutil.copy(shapes.__file__, scratch)
    (scratch / "many.py").write_text(shapes.many_parts(PARTS))
    for shape, spec in SPECS.items():
        sections = {name: section for name, section in spec.items() if name != "rule"}
        document = {"questions": {"ok": {"rule": spec["rule"]}}, **sections}
        (scratch / f"{shape}.yaml").write_text(json.dumps(document))
    cold = _cold_starts(scratch)
    peer, ours = {}, {}
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:  # as each of the peer's rounds is
        for shape in SPECS:
            rounds = _rounds(shape)
            peer[shape] = _best([run_peer(scratch, "shapes", shape) for _ in range(rounds)])
            ours[shape] = _best(
                [fresh.submit(_through_python, shape, scratch).result() for _ in range(rounds)]
            )
    figures = [
        compared(f"{title}: {step}", ours[shape][step], peer[shape][step], "5x")
        for shape, title in TITLES.items()
        for step in ("ask", "replay")
    ]
    first = [side["parts"]["load"] + side["parts"]["ask"] for side in (ours, peer)]
    return [
        *figures,
        compared("10,000 parts: load and ask once", *first, "5x"),
        compared("10,000 parts: load alone", ours["parts"]["load"], peer["parts"]["load"]),
        *cold,
    ]


def _rounds(shape: str) -> int:
    return 2 if shape == "parts" else 3  # the peer takes most of a minute over the parts


def _best(rounds: list[dict[str, float]]) -> dict[str, float]:
    return {step: min(timings[step] for timings in rounds) for step in rounds[0]}


def _through_python(shape: str, scratch: Path) -> dict[str, float]:
    """With a trace. A replay includes loading the spec again."""
    path, trace, rows = scratch / f"{shape}.yaml", scratch / f"{shape}.jsonl", shapes.rows(shape)
    trace.unlink(missing_ok=True)
    started = time.perf_counter()
    with load(path, trace=trace) as spec:
        loaded = time.perf_counter()
        assert all(spec.ask(row).answers["ok"]["answer"] == "yes" for row in rows)
        ask = (time.perf_counter() - loaded) / len(rows)
    closed = time.perf_counter()
    assert replay(trace).ok
    again = (time.perf_counter() - closed) / len(rows)
    return {"load": loaded - started, "ask": ask, "replay": again}


def _cold_starts(scratch: Path) -> list[Figure]:
    (scratch / "one.json").write_text(json.dumps(next(leave_requests(1))))
    (scratch / "p0.json").write_text(json.dumps({"p0": 1}))
    many, stored = f"{PEER_SCRIPTS}/many_parts.py:system", ["--store", "cold.jsonl", "--json"]

    def both(tries: int, ours: list[object], theirs: list[object]) -> list[float]:
        pairs = [
            (run_solvi(scratch, *ours), run_peer_command(scratch, *theirs)) for _ in range(tries)
        ]
        return [min(timing.seconds for timing in side) for side in zip(*pairs, strict=True)]

    (scratch / "worded.yaml").write_text(WORDED)
    small, worded = (
        both(15, ["ask", spec, "one.json"], ["ask", FIVE_STEPS_FOR_PEER, "one.json", *stored])
        for spec in (FIVE_STEPS, "worded.yaml")
    )
    large = both(3, ["ask", "parts.yaml", "p0.json"], ["ask", many, "p0.json", *stored])
    return [
        compared("one decision from a cold process, traced", *small, "1.25x"),
        compared("the same, written with `expr:` and a `reason:` template", *worded, "1.25x"),
        compared("the same, of 10,000 parts", *large, "1.25x"),
        compared(
            "`check` of 10,000 parts", *both(3, ["check", "parts.yaml"], ["check", many]), "5x"
        ),
    ]
