"""The shorter way for plain rows gives what the usual way does."""

import random

import pytest

from solvi_cli.trace.records import ABOUT_THE_RECORD

SPEC = """
inputs: {n: int, note: {type: str, default: ""}}
facts: {made: rules.made}
checks: {small: {expr: n < 90, hard: true, then: {ok: no}, reason: "{{ 1 // (n - 95) }}"}}
questions: {ok: {expr: made != 0, returns: made}}
"""
RULES = """
from pathlib import Path
from solvi_cli import Outage

def made(n, note):
    if n == 1:
        return "postgresql://me:made-up-9@db/x"
    if n == 2:
        raise Outage("down")
    if n == 3:
        return {}["key"]
    if n == 4:
        return [][0] if note else {}["key"]
    if n == 100:
        return Path(__file__).with_name("rates.txt").read_text()
    return note or n / 4
"""
NOTES = ["a@b.org", "$5", "host=db user=me password=given-7-pw"]


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.csv"])
def test_records_results_and_the_halt_are_those_of_the_usual_way(solvi, name):
    chance = random.Random(0)
    numbers = [*chance.choices([*range(100), "many"], k=700), 100, 5, *[2] * 60]
    rows = [{"n": n, "note": chance.choice(NOTES[:1] + [""] * 5)} for n in numbers]
    rows[:3] = [{"n": 5, "note": note} for note in NOTES]
    rows[3]["note"] = "long " * 8000  # so that the later rows are in a block of their own
    solvi.write("rows.jsonl", rows)
    solvi.write("rows.csv", "n,note\n" + "".join("{n},{note}\n".format(**row) for row in rows))
    solvi.write("rules.py", RULES)
    solvi.write("rates.txt", "1.5")

    def decided(spec, trace):
        solvi.write("spec.yaml", spec)
        ran = solvi("run", name, "--trace", trace)
        varying = {*ABOUT_THE_RECORD, "record"} - {"files", "errors"}
        both = [*ran.rows, *solvi.decisions(trace)]
        return ran.code, ran.stderr, [{k: row[k] for k in row if k not in varying} for row in both]

    unused = "facts: {made: rules.made, slow: {call: rules.made, timeout: 9}}"
    plain = decided(SPEC, "plain.jsonl")
    assert plain == decided(SPEC.replace("facts: {made: rules.made}", unused), "usual.jsonl")
    assert "51 rows in a row hit an outage" in plain[1]
    trace = (solvi.folder / "plain.jsonl").read_text()
    assert "rates.txt" in trace and "made-up-9" not in trace and "given-7" not in trace
