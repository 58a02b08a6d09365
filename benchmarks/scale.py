"""Memory and time as rows grow to a million, and what a second process gives."""

from pathlib import Path

from benchmarks.harness import Figure, compared, duration, run_solvi, write_rows
from benchmarks.workloads import FIVE_STEPS, leave_requests

SIZES = (30_000, 300_000, 1_000_000)
LARGE = "questions: {ok: {expr: \"sum(item['n'] for item in items) > 0\"}}"
HEAVY = "questions: {ok: {expr: 'sum(i * i % 7 for i in range(200_000 + n)) > 0'}}"


def measure(scratch: Path) -> list[Figure]:
    timings = {}
    for size in SIZES:
        rows = write_rows(scratch / "rows.jsonl", leave_requests(size))
        trace = f"{size}.jsonl"
        timings["run", size] = run_solvi(scratch, "run", FIVE_STEPS, rows, "--trace", trace)
        for command in "verify", "replay":
            timings[command, size] = run_solvi(scratch, command, trace)
    figures = []
    for command in "run", "verify", "replay":
        small, medium, large = (timings[command, size] for size in SIZES)
        ours, before = medium.peak_megabytes, small.peak_megabytes
        what = f"`{command}`: peak memory at 300,000 rows, over that at 30,000"
        figures.append(Figure(what, f"{ours:.0f} MB", f"{before:.0f} MB", ours / before, "≤ 1.25x"))
        ours, before = large.seconds / SIZES[2], medium.seconds / SIZES[1]
        what = f"`{command}`: time per row at a million rows, over that at 300,000"
        figures.append(Figure(what, duration(ours), duration(before), ours / before, "1x"))
    resumed = run_solvi(scratch, "run", FIVE_STEPS, rows, "--trace", trace, "--resume")
    cost = f"{duration(resumed.seconds)}, {resumed.peak_megabytes:.0f} MB"
    figures.append(Figure("`--resume` over a million decided rows", cost))
    return [*figures, _two_jobs(scratch), *_one_large_row(scratch)]


def _two_jobs(scratch: Path) -> Figure:
    (scratch / "heavy.yaml").write_text(HEAVY)
    rows = write_rows(scratch / "heavy.jsonl", ({"n": n} for n in range(600)))
    two, one = (run_solvi(scratch, "run", "heavy.yaml", rows, "--jobs", n).seconds for n in (2, 1))
    return compared("`--jobs 2` on 600 CPU-heavy rows, beside one process", two, one, "1.7x")


def _one_large_row(scratch: Path) -> list[Figure]:
    (scratch / "large.yaml").write_text(LARGE)
    items = [{"n": n % 1000, "k": "x"} for n in range(1_500_000)]
    row = write_rows(scratch / "large.jsonl", [{"items": items}])
    timings = {
        "run": run_solvi(scratch, "run", "large.yaml", row, "--trace", "one.jsonl"),
        "replay": run_solvi(scratch, "replay", "one.jsonl"),
    }
    return [
        Figure(
            f"`{command}` of one row of 1.5 million small objects",
            f"{duration(timing.seconds)}, {timing.peak_megabytes:.0f} MB",
            target="under 1 GB",
        )
        for command, timing in timings.items()
    ]
