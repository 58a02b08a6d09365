"""A guarantee on the agreement of 12 systems' queries on Spider, over random halves."""

import json
import random
from pathlib import Path
from statistics import fmean

from benchmarks.harness import Figure, data_folder, run_solvi, write_rows
from solvi_cli.stats.risk import Curve

SPLITS = 1_000
SPEC = """
inputs: {candidates: list, database: path}
agreements:
  sql: {of: candidates, key: solvi_cli.keys.sql_rows, prefer: solvi_cli.keys.returns_rows}
questions:
  answer:
    expr: "True"
    returns: sql
    guarantee: {signal: sql_agreement, max_risk: 0.05, correct: judge.same_rows}
"""
JUDGE = """
from solvi_cli.keys import sql_rows

def same_rows(sql, gold, database):
    return sql_rows(sql, database) == sql_rows(gold, database)
"""


def measure(scratch: Path) -> list[Figure]:
    if (data := data_folder()) is None:
        return []
    (scratch / "spec.yaml").write_text(SPEC)
    (scratch / "judge.py").write_text(JUDGE)
    rows = list(map(json.loads, (data / "spider" / "dev.jsonl").read_text().splitlines()))
    for row in rows:
        row["database"] = str(data / "spider" / "db" / f"{row['db']}.sqlite")
    random.Random(0).shuffle(rows)
    half = len(rows) // 2
    run_solvi(scratch, "calibrate", write_rows(scratch / "half.jsonl", rows[:half]))

    everything = write_rows(scratch / "all.jsonl", rows)
    guarded = _results(scratch, "spec.yaml", everything)
    # A second spec says for each row whether its query is right, so that more splits cost nothing.
    (scratch / "judged.yaml").write_text(
        SPEC.partition("questions:")[0].replace("path}", "path, gold: str}")
        + "questions: {answer: {rule: judge.same_rows}}"
    )
    judged = _results(scratch, "judged.yaml", everything)
    cases = [(r["facts"]["sql_agreement"], r["answers"]["answer"]["answer"]) for r in judged]
    answered = [r["answers"]["answer"]["status"] == "ok" for r in guarded[half:]]
    wrong = [ok and right == "no" for ok, (_, right) in zip(answered, cases[half:], strict=True)]
    figures = [_figure("one split, through the commands", fmean(answered), fmean(wrong))]
    rng, held_out = random.Random(1), []
    for _ in range(SPLITS):
        rng.shuffle(cases)
        first, second = (
            Curve.of([(share, right == "no") for share, right in part if right], len(part))
            for part in (cases[:half], cases[half:])
        )
        held_out.append(second.at(first.within_risk(0.05).threshold))
    coverage, risk = fmean(p.coverage for p in held_out), fmean(p.risk for p in held_out)
    return [*figures, _figure(f"mean of {SPLITS:,} splits", coverage, risk)]


def _results(scratch: Path, spec: str, rows: Path) -> list[dict]:
    output = run_solvi(scratch, "run", spec, rows, "--facts", "--no-trace").output
    return list(map(json.loads, output.read_text().splitlines()))


def _figure(what: str, answered: float, risk: float) -> Figure:
    return Figure(
        f"Spider, {what}: answered; risk", f"{answered:.1%}; {risk:.2%}", target="70%; 5%"
    )
