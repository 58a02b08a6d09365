"""A memory of synthetic messages of 77 intents: adding, proposing and calibrating."""

import json
import math
import random
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.harness import (
    ROOT,
    Figure,
    Timing,
    compared,
    duration,
    run_peer,
    run_solvi,
    time_peer,
    write_rows,
)

INTENTS = [f"intent_{number}" for number in range(77)]

Example = tuple[str, str]


def measure(scratch: Path) -> list[Figure]:
    small, large = scratch / "small", scratch / "large"
    rows = _messages(42_000)
    training, cases, fresh = rows[:1_000], rows[1_000:41_000], rows[41_000:]
    for folder in small, large:
        write_project(folder, INTENTS, training, {})
    add_cases(small, cases[:2_500])
    peer = run_peer(small, "memory", "calibrate")
    ours = min((run_solvi(small, "calibrate-memory") for _ in range(3)), key=lambda t: t.seconds)
    result = json.loads(ours.output.read_text())["intent"]
    for key in ("min_strength", "proposed", "error", "risk", "n"):
        assert math.isclose(result[key], peer[key], abs_tol=1e-4), (key, result, peer)
    what = "calibrate 2,500 cases: the whole command, and the peer's call; same result"
    figures = [compared(what, ours.seconds, peer["seconds"], "10x"), *_in_use(large, cases, fresh)]
    for flags in ([], ["--tune"]):
        timing = run_solvi(large, "calibrate-memory", *flags)
        cost = f"{duration(timing.seconds)}, {timing.peak_megabytes:.0f} MB"
        figures.append(
            Figure(" ".join(["calibrate 40,000 cases", *flags]), cost, target="60 s, 1 GB")
        )
    return [*figures, _growth(scratch, training)]


def _growth(scratch: Path, training: list[Example]) -> Figure:
    cases, timings = _messages(201_000)[1_000:], []
    for count in (len(cases), len(cases) // 10):
        write_project(folder := scratch / str(count), INTENTS, training, {})
        add_cases(folder, cases[:count])
        timings.append(run_solvi(folder, "calibrate-memory"))
    seconds = [timing.seconds for timing in timings]
    what = f"calibrate 200,000 cases ({timings[0].peak_megabytes:,.0f} MB), over 20,000"
    return Figure(what, *map(duration, seconds), seconds[0] / seconds[1], "≤ 20x")


def _in_use(folder: Path, cases: list[Example], fresh: list[Example]) -> list[Figure]:
    """Whole processes on both sides."""
    added, stored = add_cases(folder, cases).seconds, time_peer(folder, "memory", "store").seconds
    figures = [compared(f"add {len(cases):,} cases", added, stored, "5x")]
    for count, tries, target in (len(fresh), 1, "5x"), (1, 2, "1.25x"):
        rows = write_rows(folder / "fresh.jsonl", ({"text": text} for text, _ in fresh[:count]))
        ours = min(run_solvi(folder, "memory", "propose", rows).seconds for _ in range(tries))
        theirs = min(time_peer(folder, "memory", "propose", rows).seconds for _ in range(tries))
        figures.append(compared(f"open them, and propose for {count:,}", ours, theirs, target))
    return figures


def write_project(
    folder: Path, intents: list[str], training: Sequence[Example], memory: Any, **sections: Any
) -> None:
    folder.mkdir()
    shutil.copy(ROOT / "benchmarks" / "workloads" / "intents.py", folder)
    (folder / "training.json").write_text(json.dumps({"intents": intents, "rows": training}))
    decider = {"about": "text", "call": "intents.probabilities", "memory": memory}
    spec = {"questions": {"intent": {"options": intents, "decider": decider}}, **sections}
    (folder / "spec.yaml").write_text(json.dumps(spec))


def add_cases(folder: Path, cases: Iterable[Example]) -> Timing:
    write_rows(folder / "cases.jsonl", ({"text": text, "expected": label} for text, label in cases))
    return run_solvi(folder, "memory", "add", "cases.jsonl")


def _messages(count: int) -> list[Example]:
    """Each mixes words of its intent, of a neighbouring intent, and of everyday language."""
    rng, messages = random.Random(0), []
    for _ in range(count):
        intent = rng.randrange(len(INTENTS))
        topics = [intent + rng.choice([0, 0, 0, 1, -1]) for _ in range(rng.randint(2, 6))]
        words = [f"topic{topic}x{rng.randrange(6)}" for topic in topics]
        words += [f"word{int(300 ** rng.random())}" for _ in range(rng.randint(4, 10))]
        messages.append((" ".join(words), INTENTS[intent]))
    return messages
