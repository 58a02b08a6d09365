"""Shapes that nothing was tuned to, and one decision from a cold process."""

import json
import shutil
import time
from pathlib import Path

import solvi_cli
from benchmarks.harness import (
    Figure,
    best_of,
    compared,
    run_peer,
    run_peer_command,
    run_solvi,
)
from benchmarks.workloads import FIVE_STEPS, FIVE_STEPS_FOR_PEER, leave_requests, shapes
from solvi_cli.audit.replay import replay

PARTS = 10_000
TITLES = {
    "wide": "a row of 5,000 numbers",
    "long": "a text of 1 MB",
    "votes": "a vote of K = 1,000",
    "parts": "10,000 parts",
}
SPECS = {
    "wide": {"facts": {"peak": "shapes.peak", "mean": "shapes.mean"}, "rule": "shapes.steady"},
    "long": {"facts": {"mentions": "shapes.mentions"}, "rule": "shapes.relevant"},
    "votes": {
        "agreements": {"number": {"of": "samples", "key": "shapes.rounded"}},
        "rule": "shapes.agreed",
    },
    "parts": {"facts": {f"p{n}": f"many.p{n}" for n in range(1, PARTS)}, "rule": "many.positive"},
}


def measure(scratch: Path) -> list[Figure]:
    shutil.copy(shapes.__file__, scratch)
    (scratch / "many.py").write_text(shapes.many_parts(PARTS))
    peer = run_peer(scratch, "shapes")
    figures = [_cold_start(scratch)]
    for shape, title in TITLES.items():
        ours = _time(shape, scratch)
        figures += [
            compared(f"{title}: {step}", ours[step], peer[shape][step], "5x")
            for step in (["load"] if shape == "parts" else []) + ["ask", "replay"]
        ]
    return figures


def _time(shape: str, scratch: Path) -> dict[str, float]:
    """Through the Python API, with a trace. A replay includes loading the spec again."""
    sections = dict(SPECS[shape])
    path, trace, rows = scratch / f"{shape}.yaml", scratch / f"{shape}.jsonl", shapes.rows(shape)
    path.write_text(json.dumps({"questions": {"ok": {"rule": sections.pop("rule")}}, **sections}))
    load = best_of(2, lambda: solvi_cli.load(path))
    with solvi_cli.load(path, trace=trace) as spec:
        started = time.perf_counter()
        assert all(spec.ask(row).answers["ok"]["answer"] == "yes" for row in rows)
        ask = (time.perf_counter() - started) / len(rows)
    assert replay(trace).ok
    return {"load": load, "ask": ask, "replay": best_of(2, lambda: replay(trace)) / len(rows)}


def _cold_start(scratch: Path) -> Figure:
    (scratch / "one.json").write_text(json.dumps(next(leave_requests(1))))
    theirs = ["ask", FIVE_STEPS_FOR_PEER, "one.json", "--store", "cold.jsonl", "--json"]
    pairs = [
        (run_solvi(scratch, "ask", FIVE_STEPS, "one.json"), run_peer_command(scratch, *theirs))
        for _ in range(15)
    ]
    ours, other = (min(timing.seconds for timing in side) for side in zip(*pairs, strict=True))
    return compared("one decision from a cold process, traced", ours, other, "1.25x")
