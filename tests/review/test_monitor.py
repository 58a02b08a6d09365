"""`solvi monitor` and `calibrate --trace`: keeping a promise true from what people review."""

import json
import random
import shutil

import pytest

from solvi_cli.review.monitor import Monitor, withdraw
from solvi_cli.spec.loader import load_spec
from solvi_cli.trace.selection import Traces

SPEC = """
    inputs: {score: float}
    questions:
      spam:
        rule: rules.always
        guarantee: {signal: score, max_risk: 0.05, spot_check: 0.25}
"""
# The same rows are drawn for a spot check every time, so no test is left to chance.
RULES = """
    import random

    from solvi_cli.features.guarantee import guarantee

    guarantee.draw = random.Random("spot checks").random

    def always():
        return True
"""


def traffic(seed, n, also_wrong=0.0, highest=1.0):
    """An answer is wrong with chance (1 - score) / 2, so a threshold t has risk (1 - t)² / 4."""
    rng = random.Random(seed)
    for number in range(n):
        score = rng.random() * highest
        wrong = rng.random() < (1 - score) / 2 + also_wrong
        yield {"id": f"{seed}-{number}", "score": score, "expected": "no" if wrong else "yes"}


def week(solvi, rows, keep=lambda result, label: True):
    """Decide the rows, and review those that wait. Gives the results' answers."""
    rows = list(rows)
    results = solvi.run(*rows).rows
    answers = [result["answers"]["spam"] for result in results]
    table = [
        {"record": result["record"], "answer": row["expected"]}
        for row, result, answer in zip(rows, results, answers, strict=True)
        if (answer["status"] == "abstain" or "spot_check" in answer)
        and keep(answer, row["expected"])
    ]
    assert solvi("correct", "--from", solvi.write("reviews.jsonl", table)).code == 0
    return answers


@pytest.fixture(autouse=True)
def rules(solvi):
    solvi.write("rules.py", RULES)


@pytest.fixture
def calibrated(solvi):
    solvi.write("spec.yaml", SPEC)
    rows = list(traffic(0, 400, also_wrong=0.08))  # so that its true risk is well under 5%
    return solvi("calibrate", solvi.write("labelled.jsonl", rows)).json["spam"]


def test_a_broken_promise_is_withdrawn_and_the_reviews_since_give_a_new_one(solvi, calibrated):
    answers = week(solvi, traffic(1, 1500))
    drawn = sum("spot_check" in answer for answer in answers)
    assert 0.15 < drawn / sum(answer["status"] == "ok" for answer in answers) < 0.35
    healthy = solvi("monitor")
    found = healthy.json["questions"]["spam"]
    assert (healthy.code, found["checked"], found["drift"]) == (0, drawn, False)

    week(solvi, traffic(2, 2500, also_wrong=0.4))
    assert solvi("monitor", "--dry-run").code == 1
    code, screen = solvi.in_terminal("monitor", "spec.yaml", "--trace", "traces.jsonl")
    assert (code, "is withdrawn" in screen, "100% of the way" in screen) == (1, True, True)
    assert all("withdrawn" in a["why"] for a in week(solvi, traffic(3, 300, also_wrong=0.4)))
    assert solvi("monitor").json["questions"]["spam"]["broken"]

    renewed = solvi("calibrate", "--trace", "traces.jsonl").json["spam"]
    assert ("promise broke" in renewed["note"], renewed["threshold"] > 0.8) == (True, True)
    after = solvi("monitor").json
    assert (after["ok"], after["questions"]["spam"]["checked"]) == (True, 0)
    assert solvi("replay").json["ok"]


def test_drift_needs_no_labels_and_only_warns(solvi, calibrated):
    solvi.run(*traffic(1, 400, highest=0.6))
    outcome = solvi("monitor")
    found = outcome.json["questions"]["spam"]
    assert (outcome.code, found["drift"], "drifted" in outcome.stderr) == (0, True, True)


def test_spot_checks_left_undone_and_a_trace_without_decisions_fail_the_gate(solvi, calibrated):
    week(solvi, traffic(1, 100))
    assert solvi("monitor", "--max-wait", "0s").code == 0
    solvi.run(*traffic(2, 100))
    late = solvi("monitor", "--max-wait", "0s")
    assert (late.code, late.json["ok"], "have not been done" in late.stderr) == (3, False, True)
    assert solvi("monitor", "--until", "2020-01-01").code == 3
    assert "give an age" in solvi("monitor", "--max-wait", "7").stderr


def test_spot_checks_left_undone_do_not_hide_the_errors_in_those_done(solvi, calibrated):
    rng = random.Random(0)
    solvi.write("spec.yaml", SPEC.replace("0.25", "1"))
    week(solvi, traffic(1, 2000, also_wrong=0.45), lambda *_: rng.random() < 0.25)
    assert solvi("monitor").json["questions"]["spam"]["broken"]


def test_calibrating_again_hides_no_break_and_the_same_rows_give_no_promise(solvi, calibrated):
    solvi.write("spec.yaml", SPEC.replace("0.25", "1"))
    week(solvi, traffic(0, 50, also_wrong=0.08))
    older = shutil.copy(solvi.folder / "traces.jsonl", solvi.folder / "older.jsonl")
    week(solvi, traffic(1, 300, also_wrong=0.4))
    solvi("calibrate", solvi.write("relabelled.jsonl", list(traffic(0, 400, also_wrong=0.4))))
    assert solvi("monitor").code == 0
    solvi("calibrate", solvi.write("grown.jsonl", list(traffic(0, 450, also_wrong=0.08))))
    assert solvi("monitor").json["questions"]["spam"]["withdrawn"]
    assert "when the promise broke" in solvi("calibrate", "--trace", older).stderr
    for _ in range(2):
        assert solvi("calibrate", "labelled.jsonl").json["spam"]["guarantee"] is None
    solvi.write("spec.yaml", SPEC)
    given = [a for a in week(solvi, traffic(2, 30)) if a["status"] == "ok"]
    assert {(a["guarantee"]["promise"], a["spot_check"]) for a in given} == {(None, True)}
    assert solvi("calibrate", "relabelled.jsonl").json["spam"]["guarantee"]


@pytest.mark.parametrize("content", ["{", ""])
def test_a_withdrawal_outlasts_its_calibration_file(solvi, calibrated, content):
    week(solvi, traffic(1, 500, also_wrong=0.6))
    assert solvi("monitor").code == 1
    solvi.write("spec.calibration.json", content)
    assert solvi("calibrate", "labelled.jsonl").json["spam"]["guarantee"] is None
    solvi.write("spec.calibration.json", content)
    solvi.write("relabelled.jsonl", list(traffic(2, 400, also_wrong=0.6)))
    promise = solvi("calibrate", "relabelled.jsonl").json["spam"]["guarantee"]
    assert "withdrawn.json" not in (solvi.folder / "spec.calibration.json").read_text()
    assert promise and solvi("monitor").json["questions"]["spam"]["promise"] == promise


def test_erase_reaches_the_copy_of_a_withdrawn_calibration(solvi, calibrated):
    week(solvi, [*traffic(0, 1), *traffic(1, 500, also_wrong=0.6)])
    assert solvi("monitor").code == 1
    copy = solvi.folder / "spec.withdrawn.json"
    before = copy.read_text()
    assert solvi("erase", "traces.jsonl", "--id", "0-0").code == 0
    assert before != copy.read_text()
    current = json.loads((solvi.folder / "spec.calibration.json").read_text())
    assert json.loads(copy.read_text())["questions"] == current["questions"]


def test_the_rows_of_a_withdrawn_calibration_of_format_1_give_no_promise(solvi, calibrated):
    saved = json.loads((solvi.folder / "spec.calibration.json").read_text())
    keys = "threshold", "promise", "answered", "risk", "error", "n"
    questions = {"spam": {key: saved["questions"]["spam"][key] for key in keys}}
    solvi.write("spec.calibration.json", json.dumps(saved | {"format": 1, "questions": questions}))
    week(solvi, traffic(1, 500, also_wrong=0.6))
    assert solvi("monitor").code == 1
    for _ in range(2):
        assert solvi("calibrate", "labelled.jsonl").json["spam"]["guarantee"] is None


def test_an_older_calibration_that_is_put_back_is_withdrawn_for_a_later_break(solvi, calibrated):
    older = (solvi.folder / "spec.calibration.json").read_bytes()
    solvi("calibrate", solvi.write("grown.jsonl", list(traffic(0, 450, also_wrong=0.08))))
    week(solvi, traffic(1, 500, also_wrong=0.4))
    assert solvi("monitor").code == 1
    solvi("calibrate", solvi.write("relabelled.jsonl", list(traffic(2, 400, also_wrong=0.4))))
    week(solvi, traffic(3, 3000))
    solvi.write("spec.calibration.json", older)
    assert solvi("monitor").json["questions"]["spam"]["withdrawn"]


def test_each_group_is_monitored_and_calibrated_from_its_own_reviews(solvi):
    solvi.write("spec.yaml", SPEC.replace("0.25", "0.5, per: land").replace("}", ", land: str}", 1))

    def mixed(seed, also_wrong):
        yield from ({**row, "land": "en"} for row in traffic(seed, 600))
        yield from ({**row, "land": "de"} for row in traffic(-seed, 600, also_wrong))

    week(solvi, mixed(1, 0))
    assert solvi("calibrate", "--trace", "traces.jsonl").json["spam"]["groups"]["de"]["n"] == 600
    week(solvi, mixed(2, 0.5))
    found = solvi("monitor").json["questions"]["spam"]
    assert "for de found" in found["why"]
    assert found["promise"].startswith("for each of 2 values of land")
    week(solvi, mixed(3, 0.5))
    groups = solvi("calibrate", "--trace", "traces.jsonl").json["spam"]["groups"]
    assert (groups["en"]["threshold"] < 0.7, groups["de"]["threshold"] > 0.8) == (True, True)


def test_a_server_withdraws_the_calibration_it_holds_while_the_file_is_damaged(solvi, calibrated):
    spec = load_spec(solvi.folder / "spec.yaml")
    week(solvi, traffic(1, 600, also_wrong=0.7))
    solvi.write("spec.calibration.json", "{")
    traces = Traces.of([solvi.folder / "traces.jsonl"])
    assert withdraw(spec, Monitor(traces, spec).update()) == ["spam"]
    week(solvi, traffic(2, 1))
    assert "withdrawn" in Monitor(traces).update()["spam"].problem


def test_picked_spot_checks_raise_no_alarm_and_calibrate_nothing(solvi, calibrated):
    saved = (solvi.folder / "spec.calibration.json").read_bytes()
    week(solvi, traffic(1, 60))
    refused = solvi("calibrate", "--trace", "traces.jsonl")
    assert (refused.code, "at least 30 spot checks" in refused.stderr) == (2, True)
    week(solvi, traffic(2, 2000), lambda answer, label: label == "no" or answer["answer"] is None)
    found = solvi("monitor").json["questions"]["spam"]
    assert (found["broken"], found["waiting"] > found["wrong"]) == (False, True)
    refused = solvi("calibrate", "--trace", "traces.jsonl")
    assert (refused.code, "picked" in refused.stderr) == (2, True)
    assert (solvi.folder / "spec.calibration.json").read_bytes() == saved


def test_reviews_are_weighted_by_their_chance_and_rows_not_yet_reached_are_left_out(solvi):
    solvi.write("spec.yaml", SPEC)
    solvi.run(*({"id": row["id"], "score": row["score"]} for row in traffic(1, 100)))
    week(solvi, traffic(1, 100))  # the same rows again
    assert solvi("calibrate", "--trace", "traces.jsonl").json["spam"]["n"] == 100
    week(solvi, traffic(2, 8000))
    solvi.run(*traffic(3, 500))
    result = solvi("calibrate", "--trace", "traces.jsonl").json["spam"]
    # Unweighted, the escalations would dilute the errors: a risk of 8% or more.
    assert 0.03 < (1 - result["threshold"]) ** 2 / 4 < 0.07
    assert "500 rows were left out" in result["note"]


def test_a_monitor_follows_a_growing_trace_through_a_rotation(solvi, calibrated):
    spec, trace = load_spec(solvi.folder / "spec.yaml"), solvi.folder / "traces.jsonl"
    week(solvi, traffic(1, 300))
    monitor = Monitor(Traces.of([trace]), spec)
    assert monitor.update()["spam"].rows == 300
    week(solvi, traffic(2, 300))
    older = shutil.move(trace, solvi.folder / "older.jsonl")
    week(solvi, traffic(3, 333))
    followed, at_once = (
        monitor.update()["spam"],
        Monitor(Traces.of([older, trace])).update()["spam"],
    )
    assert (followed.rows, followed) == (933, at_once)


def test_an_answer_that_correct_accepts_is_not_counted_wrong(solvi):
    question = {
        "options": ["a", "b", "c"],
        "expr": "'a'",
        "correct": {"expr": "expected != 'c'"},
        "guarantee": {"signal": "score", "max_risk": 0.2, "spot_check": 1},
    }
    solvi.write("spec.yaml", json.dumps({"questions": {"spam": question}}))
    rows = [{"id": label, "score": 1, "expected": label} for label in "abc"]
    solvi("calibrate", solvi.write("labelled.jsonl", [{"score": 1, "expected": "a"}] * 9))
    week(solvi, rows)
    found = solvi("monitor").json["questions"]["spam"]
    assert (found["checked"], found["wrong"]) == (3, 1)
