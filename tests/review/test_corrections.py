"""`correct` and `review`: one at a time, and in bulk through a table."""

import csv
import json
import shutil

import pytest
from project import ROOT

from solvi_cli.errors import Outage
from solvi_cli.review.item import ReviewItem
from solvi_cli.review.questions import RecordedQuestions
from solvi_cli.review.recording import recording
from solvi_cli.trace.lookup import find_decision
from solvi_cli.trace.selection import Traces

SPEC = """
    inputs: {question: str, score: float}
    questions:
      team:
        options: [billing, bugs, sales]
        decider: {about: score, call: rules.probabilities, min_confidence: 0.6}
        guarantee: {max_risk: 0.1, spot_check: 1}
"""
RULES = """
    import os

    assert not os.environ.get("NO_CODE"), "the user's code was run"

    def probabilities(score):
        return {"billing": score, "bugs": 1 - score}
"""
NO_CODE = {"env": {"NO_CODE": "1"}}


@pytest.fixture
def records(solvi):
    """`a` is answered and drawn for a spot check, `b` withheld, and `c` unanswered."""
    solvi.write("spec.yaml", SPEC)
    solvi.write("rules.py", RULES)
    rows = [{"id": n, "question": "?", "score": 0.9, "expected": "billing"} for n in range(10)]
    solvi("calibrate", solvi.write("labelled.jsonl", rows))
    scores = {"a": 0.95, "b": 0.3, "c": 0.55}
    results = solvi.run(
        *({"id": i, "question": f"=why {i}?", "score": s} for i, s in scores.items())
    )
    return {row["id"]: row["record"] for row in results.rows}


def labels(solvi):
    ids = {decision["hash"]: decision["id"] for decision in solvi.decisions()}
    made = (record for record in solvi.trace() if record.get("kind") == "correction")
    return [(ids[record["record"]], record["answer"], record["by"]) for record in made]


def test_what_waits_goes_out_to_a_spreadsheet_and_comes_back(solvi, records):
    exported = solvi("review", "--export", "waiting.csv", **NO_CODE).json
    assert exported == {"exported": 3, "escalated": 2, "spot_checks": 1}
    path = solvi.folder / "waiting.csv"
    a, b, c = rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
    assert (a["reason"], a["proposed"], a["answer"]) == ("spot check", "", "")  # it is blind
    assert (a["option_1"], a["options"], b["proposed"]) == ("", "billing, bugs, sales", "bugs")
    assert (b["question"], b["input.question"], b["option_1"]) == ("team", "'=why b?", "bugs")
    a["right"], b["answer"], b["by"] = "TRUE", " Sales ", "support"
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(a), delimiter=";")
        writer.writeheader()
        writer.writerows(rows)
    refused = solvi("review", "--export", "waiting.csv")
    assert (refused.code, "would be lost" in refused.stderr) == (2, True)
    imported = solvi("correct", "traces.jsonl", "--from", path, "--by", "lead", **NO_CODE).json
    assert imported == {"recorded": 2, "unchanged": 0, "skipped": 1}
    assert solvi("correct", "--from", path, "--by", "lead").json["unchanged"] == 2
    assert labels(solvi) == [("a", "billing", "lead"), ("b", "sales", "support")]
    assert solvi("review", "--export", "waiting.csv").json["exported"] == 1
    assert c["record"] in path.read_text()


def test_rows_that_disagree_about_one_item_are_all_recorded_and_the_last_counts(solvi, records):
    said = ("bugs", "ana"), ("bugs", "ana"), ("sales", "ben")
    table = solvi.write(
        "t.jsonl", [{"record": records["b"], "answer": a, "by": b} for a, b in said]
    )
    assert "ana said bugs before" in solvi("correct", "--from", table).stderr
    assert solvi("correct", "--from", table).json["recorded"] == 0
    assert labels(solvi) == [("b", "bugs", "ana"), ("b", "sales", "ben")]


def test_every_bad_row_is_named_and_nothing_is_recorded(solvi, records):
    rows = [
        {"record": records["a"], "answer": "bugs"},
        {"record": records["a"], "answer": "biling"},
        {"record": records["a"], "answer": "bugs", "right": True},
        {"record": records["b"], "right": "perhaps"},
        {"record": records["c"], "right": True},
        {"record": "0" * 64, "right": False},
        {"record": records["b"], "question": "tem", "right": False},
        {"answer": "bugs"},
    ]
    outcome = solvi("correct", "traces.jsonl", "--from", solvi.write("t.jsonl", rows))
    named = [line for line in range(1, 9) if f"t.jsonl:{line}:" in outcome.stderr]
    assert (outcome.code, named, labels(solvi)) == (2, [2, 3, 4, 5, 6, 7, 8], [])


def test_right_and_wrong_are_about_the_answer_given_or_withheld(solvi, records):
    code, screen = solvi.in_terminal("review", keys="w\nr\nr\nq\n")
    assert (code, "spot check" in screen, "nothing to confirm" in screen) == (0, True, True)
    assert screen.index("row a: the automatic answer was billing") > screen.rindex("answer>")
    wrong = solvi("correct", "traces.jsonl", "c", "--wrong", **NO_CODE).json
    assert (wrong["answer"], wrong["confirmed"]) == (None, False)
    assert labels(solvi) == [("a", None, None), ("b", "bugs", None), ("c", None, None)]
    assert solvi("correct", "traces.jsonl", "c", "--wrong", "--right").code == 2
    assert solvi("replay").json["ok"]


def test_a_correction_that_an_erasure_overtakes_is_not_recorded(solvi, records):
    traces = Traces.of([solvi.folder / "traces.jsonl"])
    with recording(traces) as record, pytest.raises(Outage, match="erased from"):
        found = find_decision(traces, "b")
        item = ReviewItem(*found, RecordedQuestions().of(*found, None))
        assert solvi("erase", "traces.jsonl", "--id", "b").json["erased"] == 1
        record([(item, item.correction("sales", None, "human", "ana"))])
    assert labels(solvi) == []
    assert solvi("verify").json["ok"]


def test_a_report_given_the_spec_sees_that_its_calibration_is_stale(solvi, records):
    solvi.write("rules.py", RULES.replace("1 - score", "1.0 - score"))
    for flags, options, is_seen in ([], NO_CODE, False), (["--spec", "spec.yaml"], {}, True):
        assert solvi("report", *flags, **options).code == 0
        assert ("Not in force" in (solvi.folder / "report.html").read_text()) == is_seen


def test_a_released_trace_is_corrected_without_running_its_code(solvi):
    shutil.copytree(ROOT / "tests/golden/trace-1", solvi.folder, dirs_exist_ok=True)
    solvi.write("rules.py", "raise SystemExit('the code was run')")
    assert solvi("review", "--all", "--export", "all.jsonl").json["exported"] > 0
    first = json.loads((solvi.folder / "all.jsonl").read_text().splitlines()[0])
    answer = first["options"].split(", ")[-1]
    arguments = first["record"], "--question", first["question"], "--answer", answer.upper()
    for spec in [], ["--spec", "spec.yaml"]:
        assert solvi("correct", "traces.jsonl", *arguments, *spec).json["answer"] == answer
    assert solvi("review", "--all", stdin="w\nq\n").json["corrected"] == 1
