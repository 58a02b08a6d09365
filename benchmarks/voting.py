"""The ladder of keys on Spider, the stopping rules on MATH500, and an ensemble's reduction."""

import json
import random
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchmarks.harness import ROOT, Figure, best_of, data_folder, duration, run_solvi, write_rows
from solvi_cli.errors import Undecided
from solvi_cli.features.ensemble.reduction import read_draw, reduce_draws
from solvi_cli.features.ensemble.settings import EnsembleSettings
from solvi_cli.keys import math, sql_rows

STOPS = {
    "all 80": None,
    "settled": {"rule": "settled"},
    "majority": {"rule": "majority"},
    **{f"lead {by}": {"rule": "lead", "by": by} for by in (3, 5)},
    **{f"beta {c}": {"rule": "beta", "confidence": c} for c in (0.8, 0.9, 0.95, 0.99)},
}


def measure(scratch: Path) -> list[Figure]:
    figures = list(_reduction())
    if data := data_folder():
        figures += [*_ladder(scratch, data / "spider"), *_stopping(scratch, data / "math500")]
    return figures


def _reduction() -> Iterator[Figure]:
    """Five components, one of them split, from replies that still have to be parsed."""
    rng = random.Random(0)
    settings = EnsembleSettings.model_validate({"of": "_", "decide": "_", "grid": 0.05})

    def reply() -> str:
        steady = {name: round(rng.gauss(0.3, 0.1), 2) for name in "abcd"}
        return json.dumps(steady | {"split": round(rng.gauss(rng.choice([-0.6, 0.6]), 0.1), 2)})

    def reduce() -> None:
        readings = [
            read_draw(text, lambda draw: json.loads(draw)["a"] > 0.2, json.loads, wave=index // 8)
            for index, text in enumerate(replies)
        ]
        assert reduce_draws(readings, settings)["multimodal"] == ["split"]

    replies = [reply() for _ in range(1000)]
    yield Figure("reduce 1,000 draws", duration(best_of(7, reduce)), target="under 50 ms")


def _read(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def _spec(scratch: Path, **vote: Any) -> Path:
    question = {"expr": "True", "returns": "sql"}
    spec = {"agreements": {"sql": {"of": "candidates", **vote}}, "questions": {"answer": question}}
    return write_rows(scratch / "vote.yaml", [spec])


def _tallies(scratch: Path, spec: Path, rows: Path) -> list[Any]:
    """The tally of each row, from a run whose trace must replay."""
    (scratch / "traces.jsonl").unlink(missing_ok=True)
    results = _read(run_solvi(scratch, "run", spec, rows, "--facts").output)
    run_solvi(scratch, "replay", "traces.jsonl", exits=[0])
    return [result["facts"]["sql_tally"] for result in results]


def _ladder(scratch: Path, spider: Path) -> Iterator[Figure]:
    questions = _read(spider / "dev.jsonl")
    for question in questions:
        question["database"] = str(spider / "db" / f"{question['db']}.sqlite")
    rows = write_rows(scratch / "spider.jsonl", questions)
    for key in ("exact", "text", "sql_form", "sql_rows", None):
        ready = ROOT / "specs" / "sql-vote" / "spec.yaml"
        spec = _spec(scratch, key=f"solvi_cli.keys.{key}") if key else ready
        tallies = _tallies(scratch, spec, rows)
        majorities = sum(tally["share"] > 0.5 for tally in tallies)
        right = sum(map(_returns_gold, tallies, questions))
        yield Figure(
            f"Spider, {key or 'specs/sql-vote'}",
            f"{right} of {len(questions)} right, {majorities} with 7 of 12 agreeing",
            target="" if key else "822 right",
        )


def _returns_gold(tally: Any, question: Any) -> bool:
    database = question["database"]
    with suppress(Undecided, TimeoutError):
        keys = (sql_rows(query, database) for query in (tally["value"], question["gold"]))
        return len({getattr(key, "main", key) for key in keys}) == 1  # in any order
    return False


def _stopping(scratch: Path, math500: Path) -> Iterator[Figure]:
    problems = _read(math500 / "samples.jsonl")
    rows = write_rows(scratch / "math.jsonl", ({"candidates": p["samples"]} for p in problems))
    for label, stop in STOPS.items():
        tallies = _tallies(scratch, _spec(scratch, key="solvi_cli.keys.text", stop=stop), rows)
        right = sum(t["key"] == p["gold"] for t, p in zip(tallies, problems, strict=True))
        drawn = sum(tally["drawn"] for tally in tallies) / len(problems)
        yield Figure(f"MATH500, {label}", f"{right / len(problems):.1%} right, {drawn:.2f} samples")
    for key in ("text", "math"):
        tallies = _tallies(scratch, _spec(scratch, key=f"solvi_cli.keys.{key}"), rows)
        pairs = [(t["value"], p["gold"]) for t, p in zip(tallies, problems, strict=True)]
        spelled = sum(value == gold for value, gold in pairs)
        equal = sum(value is not None and math(value) == math(gold) for value, gold in pairs)
        share = sum(tally["share"] for tally in tallies) / len(problems)
        yield Figure(
            f"MATH500, all 80, {key}",
            f"{equal} of {len(problems)} right, {spelled} as the gold answer is spelled, "
            f"{share:.1%} agreeing",
        )
