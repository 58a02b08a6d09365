"""`diff` beside `replay`, `explain` among a million decisions, `report` and `test`."""

import json
import shutil
from pathlib import Path

from benchmarks.harness import (
    Figure,
    best_of,
    compared,
    duration,
    run_peer,
    run_peer_command,
    run_solvi,
    write_rows,
)
from benchmarks.workloads import FIVE_STEPS, FIVE_STEPS_FOR_PEER, leave_requests

ROWS = 100_000
MANY = 1_000_000
PEER_ROWS = 20_000


def measure(scratch: Path) -> list[Figure]:
    run_solvi(scratch, "run", FIVE_STEPS, write_rows(scratch / "rows.jsonl", leave_requests(ROWS)))
    replay = best_of(3, lambda: run_solvi(scratch, "replay"))
    figures = [_diff(scratch, days, replay) for days in (14, 21, 60)]
    report = run_solvi(scratch, "report")
    size = (scratch / "report.html").stat().st_size / 1e6
    figures.append(Figure(f"`report` of {ROWS:,}", f"{duration(report.seconds)}, {size:.0f} MB"))
    return figures + _explain(scratch) + _beside_peer(scratch / "peer")


def _diff(scratch: Path, days_of_notice: int, replay: float) -> Figure:
    changed = shutil.copytree(FIVE_STEPS.parent, scratch / f"notice-{days_of_notice}")
    rules = changed / "rules.py"
    rules.write_text(rules.read_text().replace(">= 14", f">= {days_of_notice}"))
    runs = [run_solvi(scratch, "diff", "traces.jsonl", changed, exits=(0, 1)) for _ in range(3)]
    seconds = min(run.seconds for run in runs)
    flipped = len(json.loads(runs[-1].output.read_text())["flipped"]) / ROWS
    what = f"`diff` over `replay`, {ROWS:,} rows of which {flipped:.0%} flip"
    return Figure(what, duration(seconds), duration(replay), seconds / replay, "at most 2x")


def _explain(scratch: Path) -> list[Figure]:
    rows = write_rows(scratch / "rows.jsonl", leave_requests(MANY))
    results = run_solvi(scratch, "run", FIVE_STEPS, rows, "--trace", "many.jsonl").output
    with results.open("rb") as file:
        file.seek(-1000, 2)
        last = json.loads(file.read().splitlines()[-1])
    figures = []
    for key in "id", "record":
        arguments = "explain", "many.jsonl", last[key], "--text"
        seconds = min(run_solvi(scratch, *arguments).seconds for _ in range(3))
        what = f"`explain` of the last of {MANY:,}, by its {key}"
        figures.append(Figure(what, duration(seconds), target="under 3 s"))
    return figures


def _beside_peer(folder: Path) -> list[Figure]:
    folder.mkdir()
    rows = write_rows(folder / "rows.jsonl", leave_requests(PEER_ROWS))
    _write_cases(folder, run_solvi(folder, "run", FIVE_STEPS, rows).output)
    run_peer(folder, "store", rows)
    commands = {
        "diff": (["traces.jsonl", FIVE_STEPS], ["peer.jsonl", "--system", FIVE_STEPS_FOR_PEER]),
        "report": ([], ["peer.jsonl", "--html", "peer.html"]),
        "test": ([FIVE_STEPS, "cases.jsonl"], ["cases.json", "--fast", "--quiet"]),
    }
    return [
        compared(
            f"`{name}` of {PEER_ROWS:,}, beside the `solvi` library's",
            min(run_solvi(folder, name, *ours).seconds for _ in range(2)),
            min(run_peer_command(folder, name, *theirs).seconds for _ in range(2)),
            "5x",
        )
        for name, (ours, theirs) in commands.items()
    ]


def _write_cases(folder: Path, results: Path) -> None:
    """The rows with the answers that they got, as each side's regression cases."""
    answers = (json.loads(line)["answers"]["approve"] for line in results.read_text().splitlines())
    cases = [
        {"name": row["id"], "state": row, "expected": {"approve": answer["answer"]}}
        for row, answer in zip(leave_requests(PEER_ROWS), answers, strict=True)
    ]
    write_rows(folder / "cases.jsonl", (c["state"] | {"expected": c["expected"]} for c in cases))
    (folder / "cases.json").write_text(json.dumps({"task": "task.py", "cases": cases}))
    script, _, function = FIVE_STEPS_FOR_PEER.rpartition(":")
    task = f"import runpy\ndef system(): return runpy.run_path({script!r})[{function!r}]()\n"
    (folder / "task.py").write_text(task)
