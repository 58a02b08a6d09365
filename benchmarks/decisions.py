"""A five-step rule spec over 100,000 rows, through the command and the Python API."""

import csv
import json
from collections import Counter, deque
from itertools import islice
from pathlib import Path

import solvi_cli
from benchmarks.harness import Figure, best_of, compared, run_peer, run_solvi, write_rows
from benchmarks.workloads import FIVE_STEPS, leave_requests

ROWS = 100_000
PEER_ROWS = 10_000  # its cost for each row does not fall with more


def measure(scratch: Path) -> list[Figure]:
    rows = write_rows(scratch / "rows.jsonl", leave_requests(ROWS))
    peer = run_peer(scratch, "decisions", rows, PEER_ROWS)
    runs = [run_solvi(scratch, "run", FIVE_STEPS, rows, "--trace", f"{n}.jsonl") for n in range(3)]
    run = min(timing.seconds for timing in runs) / ROWS
    with runs[-1].output.open() as results:
        first = (json.loads(line) for line in islice(results, PEER_ROWS))
        assert Counter(row["answers"]["approve"]["answer"] for row in first) == peer["answers"]
    table = _as_csv(scratch / "rows.csv")
    from_csv = best_of(3, lambda: run_solvi(scratch, "run", FIVE_STEPS, table)) / ROWS
    replay, verify = (
        best_of(3, lambda command=command: run_solvi(scratch, command, "0.jsonl")) / ROWS
        for command in ("replay", "verify")
    )
    size = (scratch / "0.jsonl").stat().st_size / ROWS
    ask, ask_traced = (_through_python(trace) for trace in (None, scratch / "api.jsonl"))
    return [
        compared("`run` with a trace, per row", run, peer["run"], "30x"),
        compared("the same, beside `solvi` outside a `batch()`", run, peer["ask_traced"]),
        compared("the same, beside zen-engine (no trace)", run, peer["zen"]),
        compared("`run` with a trace, from CSV", from_csv, peer["run"]),
        compared("`replay`, per row", replay, peer["replay"], "20x"),
        compared("`verify`, per row", verify, peer["verify"], "5x"),
        Figure(
            "trace bytes per row",
            f"{size:.0f}",
            f"{peer['bytes']:.0f}",
            peer["bytes"] / size,
            "2.5x",
        ),
        compared("Python `ask`", ask, peer["ask"], "5x"),
        compared("Python `ask`, each traced at once", ask_traced, peer["ask_traced"], "5x"),
    ]


def _as_csv(path: Path) -> Path:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(next(leave_requests(1))))
        writer.writeheader()
        writer.writerows(leave_requests(ROWS))
    return path


def _through_python(trace: Path | None) -> float:
    rows = list(leave_requests(PEER_ROWS))
    with solvi_cli.load(FIVE_STEPS, trace=trace) as spec:
        return best_of(3, lambda: deque(map(spec.ask, rows), maxlen=0)) / PEER_ROWS
