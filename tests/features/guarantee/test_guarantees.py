"""`guarantee:` and `solvi calibrate`."""

import json

import pytest
from chat_stub import ChatStub, failure

SPEC = """
    questions:
      answer:
        expr: "True"
        guarantee: {signal: score, max_risk: 0.05}
"""
# Of 99 rows, the wrong ones score 1 to 10, and 60. A risk of 5% allows four of them.
ROWS = [
    {"score": score, "expected": {"answer": "no" if score <= 10 or score == 60 else "yes"}}
    for score in range(1, 100)
]


def calibrate(solvi, rows, *flags):
    return solvi("calibrate", "spec.yaml", solvi.write("labelled.jsonl", rows), *flags)


def statuses(solvi, *scores):
    rows = solvi.run(*({"score": score} for score in scores)).rows
    return [row["answers"]["answer"]["status"] for row in rows]


def test_it_abstains_until_calibrated_and_then_below_the_threshold(solvi):
    solvi.write("spec.yaml", SPEC)
    before = solvi.run({"score": 99})
    assert (before.code, "solvi calibrate" in before.answer["why"]) == (3, True)
    result = calibrate(solvi, ROWS).json["answer"]
    assert (result["threshold"], result["n"]) == (8, 99)
    assert (result["answered"], result["risk"]) == (92 / 99, 4 / 99)
    assert statuses(solvi, 8, 7.9, "high", None) == ["ok", "abstain", "abstain", "abstain"]
    assert "5%" in solvi.run({"score": 50}).answer["guarantee"]["promise"]


def test_replay_uses_the_recorded_threshold_and_diff_the_current(solvi):
    solvi.write("spec.yaml", SPEC)
    calibrate(solvi, ROWS)
    statuses(solvi, 9, 90)
    calibrate(solvi, ROWS[50:])
    assert solvi("replay").json["ok"]
    assert [f["id"] for f in solvi("diff", "traces.jsonl", "spec.yaml").json["flipped"]] == [1]


@pytest.mark.parametrize(
    ("name", "content"),
    [("spec.yaml", SPEC.replace('"True"', '"score > 0"')), ("spec.calibration.json", "{")],
)
def test_a_stale_or_damaged_calibration_answers_nothing(solvi, name, content):
    solvi.write("spec.yaml", SPEC)
    calibrate(solvi, ROWS)
    solvi.write(name, content)
    assert statuses(solvi, 99) == ["abstain"]


@pytest.mark.parametrize("misspelt", ["scroe", "score, per: langauge"])
def test_if_no_row_is_answered_at_all_the_cause_is_named(solvi, misspelt):
    solvi.write("spec.yaml", SPEC.replace("score", misspelt))
    note = calibrate(solvi, ROWS).json["answer"]["note"]
    assert f"'{misspelt.split()[-1]}' is missing" in note and "wrong too often" not in note


def test_too_few_cases_say_how_many_are_needed(solvi):
    solvi.write("spec.yaml", SPEC)
    outcome = calibrate(solvi, ROWS[-18:])
    assert (outcome.json["answer"]["answered"], "19 rows" in outcome.stderr) == (0, True)
    assert statuses(solvi, 99) == ["abstain"]


def test_max_error_needs_more_than_a_clean_sample(solvi):
    solvi.write("spec.yaml", SPEC.replace("max_risk", "max_error"))
    rows = [{"score": n % 2, "expected": n % 2 == 1 or n % 4 == 0} for n in range(400)]
    assert calibrate(solvi, rows).json["answer"]["threshold"] == 1
    assert calibrate(solvi, rows[:60]).json["answer"]["answered"] == 0


def test_a_signal_that_does_not_separate_is_warned_of_beside_the_curve(solvi):
    solvi.write("spec.yaml", SPEC)
    rows = [{"score": n, "expected": n % 5 > 0} for n in range(200)]
    code, screen = solvi.in_terminal("calibrate", solvi.write("labelled.jsonl", rows))
    assert (code, "chosen" in screen, "does not separate" in screen) == (0, True, True)


@pytest.mark.parametrize("row", [{"score": 1}, {"score": 1, "expected": "maybe"}])
def test_a_row_without_a_usable_label_saves_nothing(solvi, row):
    solvi.write("spec.yaml", SPEC)
    outcome = calibrate(solvi, [*ROWS, row])
    assert (outcome.code, "labelled.jsonl:100" in outcome.stderr) == (2, True)
    assert not (solvi.folder / "spec.calibration.json").exists()


def test_a_function_can_judge_an_agreement_in_place_of_labels(solvi):
    solvi.write(
        "spec.yaml",
        """
        inputs: {candidates: list}
        agreements: {best: {of: candidates}}
        questions:
          answer:
            expr: "True"
            returns: best
            guarantee: {signal: best_agreement, max_risk: 0.1, correct: {expr: best == gold}}
        """,
    )
    rows = [{"candidates": list(votes), "gold": "a"} for votes in ("aaa", "bba", "abc")] * 10
    result = calibrate(solvi, rows).json["answer"]
    assert (result["threshold"], result["answered"]) == (1, 1 / 3)
    held = solvi.run({"candidates": list("aab")}).answer
    assert (held["status"], "value" in held) == ("abstain", False)
    assert "'gold'" in calibrate(solvi, [{"candidates": ["a"]}]).stderr


@pytest.mark.parametrize("flags", [(), ("--label", "good")])
def test_correct_takes_a_tables_cells_in_the_types_that_it_annotates(solvi, flags):
    solvi.write("judge.py", "def right(good: bool, score: int): return bool(good)")
    guarantee = SPEC.replace("0.05", "0.05, correct: judge.right")
    solvi.write("spec.yaml", "\n    inputs: {score: int}" + guarantee)
    table = "score,good\n" + "1,false\n2,true\n" * 20
    result = solvi("calibrate", solvi.write("rows.csv", table), *flags).json["answer"]
    assert (result["threshold"], result["answered"]) == (2, 0.5)
    outcome = solvi("calibrate", solvi.write("rows.csv", table + "2,maybe\n"), *flags)
    assert (outcome.code, "rows.csv:42: good" in outcome.stderr) == (2, True)


def test_an_untyped_cell_that_would_pass_for_true_is_refused(solvi):
    guarantee = SPEC.replace("0.05", "0.05, correct: {expr: good and score > 0}")
    solvi.write("spec.yaml", "\n    inputs: {score: int}" + guarantee)
    outcome = solvi("calibrate", solvi.write("rows.csv", "score,good\n" + "1,false\n" * 20))
    assert (outcome.code, "rows.csv:2: good" in outcome.stderr) == (2, True)


def test_a_guarantee_causes_no_re_ask_and_an_outage_saves_nothing(solvi):
    with ChatStub("3") as stub:
        spec = {
            "models": {"m": {"url": stub.url, "model": "m", "retries": 0}},
            "generators": {"score": {"model": "m", "prompt": "{{ q }}", "parse": "builtins.int"}},
            "checks": {"positive": {"expr": "score > 0", "hard": True}},
            "questions": {
                "ok": {"expr": "True", "guarantee": {"signal": "score", "max_risk": 0.4}}
            },
            "refine": {"question": "ok", "proposer": "score", "rounds": 3},
        }
        solvi.write("spec.yaml", json.dumps(spec))
        stub.will_reply("-1")
        rows = [{"q": n, "expected": "yes"} for n in range(4)]
        assert calibrate(solvi, rows).json["ok"]["answered"] == 1
        stub.will_reply("2")
        low = solvi.run({"q": 1})
        assert (low.code, low.json["refine"]["accepted"], len(stub.requests)) == (3, False, 6)
        saved = (solvi.folder / "spec.calibration.json").read_bytes()
        stub.respond = failure(503)
        assert calibrate(solvi, rows).code == 4
        assert (solvi.folder / "spec.calibration.json").read_bytes() == saved


@pytest.mark.parametrize(("mode", "status"), [("check", "ok"), ("answer", "abstain")])
def test_a_deciders_guarantee_outlasts_only_a_memory_that_checks(solvi, mode, status):
    solvi.write("rules.py", "def likelihood(score): return score / 200 + 0.5")
    decider = {"about": "score", "call": "rules.likelihood", "memory": {"mode": mode}}
    question = {"decider": decider, "guarantee": {"max_risk": 0.05}}
    solvi.write("spec.yaml", json.dumps({"questions": {"answer": question}}))
    assert calibrate(solvi, ROWS).json["answer"]["threshold"] == 0.54
    solvi("memory", "add", "labelled.jsonl")
    assert statuses(solvi, 90) == [status]
