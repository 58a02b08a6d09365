"""`tune` on recorded answers. `evaluate` scores each tuned spec on rows that it has not seen.

It takes about fifteen minutes. `SOLVI_TUNING=spider,speed` runs only the parts that it names.
"""

import csv
import json
import math
import os
import random
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.harness import (
    PEER_SCRIPTS,
    ROOT,
    Figure,
    Timing,
    data_folder,
    duration,
    run_solvi,
    run_timed,
    venv_python,
    write_rows,
)

SPLITS, HALVINGS = 20, 5
YES_NO_TASKS = ("reviews", "court_opinion", "screenplay", "wiki_talk")


def measure(scratch: Path) -> list[Figure]:
    if (data := data_folder()) is None:
        return []
    os.environ["SOLVI_DATA"] = str(data)
    shutil.copy(ROOT / "benchmarks" / "workloads" / "recorded_models.py", scratch)
    parts = {work.__name__: work for work in (medmcqa, yes_no, math500, spider, speed)}
    names = os.environ.get("SOLVI_TUNING", ",".join(parts)).split(",")
    if unknown := set(names) - parts.keys():
        sys.exit(f"SOLVI_TUNING: no part '{min(unknown)}'; there are: {', '.join(parts)}")
    return [figure for name in names for figure in parts[name](scratch, data)]


def medmcqa(scratch: Path, data: Path) -> Iterator[Figure]:
    rows, price = _nine_members(scratch, data)

    def gpt_4o_right(rows: list[Any]) -> int:
        return sum(row["expected"]["answer"] in (row["said"]["gpt-4o"] or ()) for row in rows)

    savings, missed, missed_held_out = [], 0, 0
    for seed in range(SPLITS):
        tuning, held_out = _split(rows, 1000, seed)
        tuned, _ = _tune(scratch, tuning, "--within", "0.02")
        scores = _evaluate(scratch, held_out)
        savings.append(1 - scores["cost"] / (price * len(held_out)))
        missed += gpt_4o_right(rows) - tuned["tuned"]["right"] - scores["right"] > 0.02 * len(rows)
        missed_held_out += gpt_4o_right(held_out) - scores["right"] > 0.02 * len(held_out)
    yield Figure("MedMCQA, cost saved", _mean_and_range(savings, ".1%"), target="30%, aim 50%")
    yield Figure(
        f"MedMCQA, splits of {SPLITS} over 2 points below gpt-4o",
        f"{missed} on all 1,300 rows, {missed_held_out} on the 300 held out",
        target="2",
    )


def speed(scratch: Path, data: Path) -> Iterator[Figure]:
    rows, _ = _nine_members(scratch, data)
    for count, target in ((1000, "a few seconds"), (10_000, "ten times that")):
        repeated = [rows[number % len(rows)] | {"id": number} for number in range(count)]
        _, timing = _tune(scratch, repeated)
        took = f"{duration(timing.seconds)}, {timing.peak_megabytes:.0f} MB"
        yield Figure(f"tune {count:,} rows of nine members", took, target=target)


def yes_no(scratch: Path, data: Path) -> Iterator[Figure]:
    """A row that was tuned on has the dear model's answer, and counts as a call of it."""
    cascade = [
        {"call": "recorded_models.cheap", "about": "cheap_p_yes", "cost": 0},
        {"call": "recorded_models.dear", "about": "dear_answer", "cost": 1},
    ]
    _write_spec(scratch, questions={"answer": {"decider": {"cascade": cascade}}})
    python = venv_python("SOLVI_BARGAIN_VENV", ".venv-bargain", ("bargain==0.1.3",))
    ours, theirs = [], []
    for task in YES_NO_TASKS:
        path = data / "cascades" / f"{task}.csv"
        rows = list(csv.DictReader(path.read_text().splitlines()))
        for seed in range(SPLITS):
            tuning, rest = _split(rows, round(3 * math.sqrt(len(rows))), seed)
            _tune(scratch, tuning, "--within", "0.1")
            scores = _evaluate(scratch, [row | {"expected": row["dear_answer"]} for row in rest])
            matches = scores["right"] + len(tuning)
            ours.append(((len(rest) - scores["cost"]) / len(rows), matches / len(rows)))
        peer = run_timed(scratch, [python, "-P", PEER_SCRIPTS / "bargain_cascade.py", path, SPLITS])
        theirs += json.loads(peer.output.read_text().splitlines()[-1])
    avoided = [f"{fmean(share for share, _ in runs):.1%}" for runs in (ours, theirs)]
    missed = [f"{sum(match < 0.9 for _, match in runs)} of {len(runs)}" for runs in (ours, theirs)]
    yield Figure("yes/no tasks, dear calls avoided, beside bargain", *avoided, target="aim 45%")
    yield Figure("yes/no tasks, runs that match under 90%", *missed, target="10%")


def math500(scratch: Path, data: Path) -> Iterator[Figure]:
    problems = _read(data / "math500" / "seven_models.jsonl")
    models = list(problems[0]["samples"])
    _write_spec(
        scratch,
        models={name: {"call": "recorded_models.solver"} for name in models},
        generators={"solutions": {"model": models, "k": 40, "prompt": "{{ problem }}"}},
        agreements={"result": {"of": "solutions"}},
        questions={
            "answer": {"expr": "True", "returns": "result", "correct": {"expr": "result == gold"}}
        },
    )
    rows = [{"problem": problem["id"], "gold": problem["gold"]} for problem in problems]
    right, tokens = _by_halves(scratch, rows, "output_tokens")
    accuracy = _mean_and_range([count / len(rows) for count in right], ".1%")
    yield Figure(
        "MATH500, seven models",
        f"{accuracy} right, {_mean_and_range(tokens, ',.0f')} tokens",
        target="95.7% at 20,000, aim 96% at 12,000",
    )


def spider(scratch: Path, data: Path) -> Iterator[Figure]:
    systems = json.loads((data / "spider" / "systems.json").read_text())
    keys = {"key": "solvi_cli.keys.sql_rows", "prefer": "solvi_cli.keys.returns_rows"}
    question = {"expr": "True", "returns": "sql", "correct": "recorded_models.same_rows"}
    _write_spec(
        scratch,
        inputs={"question": "str", "database": "path"},
        models={s: {"call": "recorded_models.writer", "model": n} for n, s in enumerate(systems)},
        generators={"queries": {"model": systems, "prompt": "{{ question }}"}},
        agreements={"sql": {"of": "queries", **keys}},
        questions={"answer": question},
    )
    rows = [
        {
            "question": str(question["id"]),
            "gold": question["gold"],
            "database": str(data / "spider" / "db" / f"{question['db']}.sqlite"),
        }
        for question in _read(data / "spider" / "dev.jsonl")
    ]
    right, requests = _by_halves(scratch, rows, "requests")
    yield Figure(
        "Spider, twelve systems",
        f"{_mean_and_range(right, '.1f')} right, {_mean_and_range(requests, '.2f')} requests",
        target="822 with 5.1, aim 4",
    )


def _nine_members(scratch: Path, data: Path) -> tuple[list[Any], float]:
    """Writes the spec, and gives MedMCQA's rows and the price of the last member."""
    costs = json.loads((data / "cascades" / "medmcqa-costs.json").read_text())
    cascade = [
        {"call": "recorded_models.medical", "with": {"model": model}, "cost": cost}
        for model, cost in costs.items()
    ]
    decider = {"about": "said", "cascade": cascade}
    _write_spec(scratch, questions={"answer": {"options": list("ABCD"), "decider": decider}})
    return _read(data / "cascades" / "medmcqa.jsonl"), costs["gpt-4o"]


def _by_halves(scratch: Path, rows: list[Any], unit: str) -> tuple[list[int], list[float]]:
    """For each halving, the rows right and a row's spending. The other half tunes each half."""
    right, spent = [], []
    for seed in range(HALVINGS):
        halves, scores = _split(rows, len(rows) // 2, seed), []
        for tuning, held_out in (halves, halves[::-1]):
            _tune(scratch, tuning, "--within", "0.02")
            scores.append(_evaluate(scratch, held_out))
        right.append(sum(half["right"] for half in scores))
        spent.append(sum(half[unit] for half in scores) / len(rows))
    return right, spent


def _mean_and_range(values: Sequence[float], style: str) -> str:
    return f"{fmean(values):{style}} ({min(values):{style}} to {max(values):{style}})"


def _read(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def _write_spec(scratch: Path, **sections: Any) -> None:
    write_rows(scratch / "spec.yaml", [sections])


def _split(rows: list[Any], first: int, seed: int) -> tuple[list[Any], list[Any]]:
    shuffled = random.Random(seed).sample(rows, len(rows))
    return shuffled[:first], shuffled[first:]


def _tune(scratch: Path, rows: list[Any], *options: str) -> tuple[Any, Timing]:
    source = write_rows(scratch / "tuning.jsonl", rows)
    done = run_solvi(scratch, "tune", "spec.yaml", source, *options, "-o", "tuned.yaml", exits=[0])
    return json.loads(done.output.read_text())["answer"], done


def _evaluate(scratch: Path, rows: list[Any]) -> Any:
    source = write_rows(scratch / "held-out.jsonl", rows)
    done = run_solvi(scratch, "evaluate", "tuned.yaml", source, "--no-trace", exits=[0])
    found = json.loads(done.output.read_text())
    return found | found["questions"]["answer"]
