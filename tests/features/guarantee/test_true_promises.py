"""Ordinary use must not make a printed promise false."""

import json
import random

import pytest
from chat_stub import ChatStub, Response
from project import ROOT

import solvi_cli

SCORED = """
    questions:
      spam:
        expr: "True"
        guarantee: {signal: score, max_risk: 0.05}
"""
DECIDERS = """
    def first(text):
        return float(text.split()[0])

    def second(text):
        return float(text.split()[1])

    def weighted(text, weights):
        return float(open(weights).read())
"""


def write_spec(solvi, decider, sections=None, **guarantee):
    solvi.write("rules.py", DECIDERS)
    question = {"decider": {"about": "text", **decider}, "guarantee": guarantee}
    solvi.write("spec.yaml", json.dumps({**(sections or {}), "questions": {"spam": question}}))


def calibrate(solvi, rows):
    return solvi("calibrate", solvi.write("labelled.jsonl", list(rows))).json["spam"]


def answers(solvi, rows):
    return [result["answers"]["spam"] for result in solvi.run(*rows).rows]


def scored(seed, n):
    rng = random.Random(seed)
    for number in range(n):
        score = rng.random()
        yield {"id": f"{seed}-{number}", "score": score, "expected": rng.random() > (1 - score) / 2}


def test_copies_of_a_row_count_once_with_their_last_label(solvi):
    solvi.write("spec.yaml", SCORED.replace("max_risk", "max_error"))
    rows = [{"id": n, "score": n, "expected": True} for n in range(20)]
    others = [{**row, "score": -1} for row in rows]  # of another file, whose ids also start at 0
    result = calibrate(solvi, rows * 20 + others + [{**rows[0], "id": "0", "expected": False}])
    assert (result["n"], result["guarantee"], result["curve"][-1]["risk"]) == (40, None, 1 / 40)
    assert "more labels" in result["note"]


def test_copies_of_texts_without_ids_cannot_lower_the_threshold(solvi):
    write_spec(solvi, {"call": "rules.first"}, max_error=0.05)
    rows = [{"text": f"0.9 is message {n}", "expected": True} for n in range(100)]
    assert calibrate(solvi, rows[:20] * 20)["guarantee"] is None
    assert calibrate(solvi, rows * 2)["n"] == 100
    # Nor is a frequent text that the decider gets wrong counted only once.
    assert calibrate(solvi, rows * 2 + [{**rows[0], "expected": False}] * 30)["guarantee"] is None


def test_a_used_spec_keeps_its_threshold_and_promises_nothing_that_nobody_watches(solvi):
    solvi.write("inner.yaml", SCORED.replace("0.05", "0.05, spot_check: 1"))
    solvi("calibrate", "inner.yaml", solvi.write("labelled.jsonl", list(scored(0, 100))))
    outer = (
        "{uses: {own: {spec: inner.yaml}}, questions: {spam: {expr: own, returns: own_results}}}"
    )
    solvi.write("spec.yaml", outer)
    high, low = answers(solvi, [{"score": 1}, {"score": 0}])
    inner = high["value"]["spam"]
    assert (inner["guarantee"]["promise"], "spot_check" in inner) == (None, False)
    assert (high["status"], low["status"], solvi("replay").json["ok"]) == ("ok", "abstain", True)


def test_escalations_added_to_the_labelled_file_do_not_lower_the_threshold(solvi):
    solvi.write("spec.yaml", SCORED)
    rows = list(scored(0, 500))
    threshold = calibrate(solvi, rows)["threshold"]
    for week in 1, 2:
        rows += (row for row in scored(week, 300) if row["score"] < threshold)
        result = calibrate(solvi, random.Random(week).sample(rows, len(rows)))
        assert (result["threshold"], "--trace" in result["note"]) == (threshold, True)
    assert calibrate(solvi, [*scored(0, 500), *scored(3, 300)])["n"] == 800


def test_rows_do_not_find_themselves_in_the_memory_whose_answers_are_covered_too(solvi):
    memory = {"mode": "answer", "text": True, "text_weight": 1, "radius": 0.1, "min_strength": 0.5}
    write_spec(
        solvi, {"call": "rules.first", "min_confidence": 0.7, "memory": memory}, max_error=0.1
    )
    rng = random.Random(0)
    rows = [{"text": f"0.9 sure{n}", "expected": True} for n in range(100)]
    rows += [{"text": f"0.55 vague{n}", "expected": rng.random() < 0.5} for n in range(300)]
    solvi("memory", "add", solvi.write("labelled.jsonl", rows))
    assert calibrate(solvi, rows)["answered"] == 0.25
    sure, remembered = answers(solvi, [{"text": "0.9 new"}, {"text": "0.55 vague7 !"}])
    assert (sure["status"], remembered["status"]) == ("ok", "abstain")
    assert remembered["memory"]["action"] == "answered"


def test_a_remembered_text_that_recurs_with_other_labels_counts_as_it_will_fare(solvi):
    memory = {"mode": "answer", "text": True, "text_weight": 1, "radius": 0.1, "min_strength": 0.5}
    decider = {"call": "rules.first", "min_confidence": 0.7, "memory": memory}
    write_spec(solvi, decider, max_risk=0.05)
    rows = [{"text": f"0.9 sure{n}", "expected": True} for n in range(20)]
    rows += [{"text": "0.55 hello", "expected": n % 2 == 1} for n in range(20)]
    rows += [{"text": f"0.51 card {n * '!'}", "expected": True} for n in range(5)]
    solvi("memory", "add", solvi.write("labelled.jsonl", rows))
    calibrate(solvi, rows)
    assert answers(solvi, [{"text": "0.55 hello"}])[0]["status"] == "abstain"


def test_other_weights_end_the_promise_and_another_share_of_spot_checks_does_not(
    solvi, monkeypatch
):
    decider = {"call": "rules.weighted", "with": {"weights": "weights.txt"}}
    write_spec(solvi, decider, max_risk=0.1)
    solvi.write("weights.txt", "0.9")
    calibrate(solvi, [{"text": str(n), "expected": True} for n in range(20)])
    write_spec(solvi, decider, max_risk=0.1, spot_check=1)
    assert answers(solvi, [{"text": "a"}])[0]["spot_check"] is True
    monkeypatch.chdir(solvi.folder)
    with solvi_cli.load() as service:
        assert service.run({"text": "a"}).answers["spam"]["status"] == "ok"
        solvi.write("weights.txt", "0.99")
        assert "weights.txt has changed" in service.run({"text": "a"}).answers["spam"]["why"]
        solvi("calibrate", "labelled.jsonl")
        assert "load the spec again" in service.run({"text": "a"}).answers["spam"]["why"]


@pytest.mark.parametrize(("path", "given"), [("{}", "{}/weights.txt"), ("{}/weights.txt", "{}")])
def test_other_weights_behind_a_variable_end_the_promise(solvi, path, given):
    write_spec(solvi, {"call": "rules.chosen"}, max_risk=0.1)
    opened = f"open({path!r}.format(os.environ['WEIGHTS']))"
    solvi.write("rules.py", f"import os\ndef chosen(text): return float({opened}.read())")
    versions = {"v1": "0.9", "copy": "0.9", "v2": "0.05"}
    for name, weights in versions.items():
        solvi.write(f"{name}/weights.txt", weights)
    envs = [{"WEIGHTS": given.format(name)} for name in versions]
    rows = [{"text": str(n), "expected": True} for n in range(20)]
    solvi("calibrate", solvi.write("labelled.jsonl", rows), env=envs[0])
    statuses = [solvi.run({"text": "a"}, env=env).answer["status"] for env in envs]
    assert statuses == ["ok", "ok", "abstain"]


def test_another_model_behind_the_same_name_ends_the_promise(solvi):
    served = ["v1"]

    def reply(body):
        message = {"message": {"content": "text"}, "finish_reason": "stop"}
        return Response(
            {"model": served.pop(0) if len(served) > 1 else served[0], "choices": [message]}
        )

    with ChatStub(reply) as stub:
        spec = {
            "models": {"m": {"url": stub.url, "model": "latest", "concurrency": 1}},
            "generators": {"summary": {"model": "m", "prompt": "{{ score }}"}},
            "questions": {
                "spam": {
                    "expr": "True",
                    "returns": "summary",
                    "guarantee": {"signal": "score", "max_risk": 0.1},
                }
            },
        }
        solvi.write("spec.yaml", json.dumps(spec))
        calibrate(solvi, [{"score": n, "expected": True} for n in range(40)])
        served[:] = "v1", "v2"
        before, after = answers(solvi, [{"score": 50}, {"score": 51}])
        assert {before["status"], after["status"]} == {"ok", "abstain"}
        assert "'v2', not 'v1'" in before["why"] + after["why"]
        served[:] = ["v1"] * 20 + ["v2"]
        assert "changed its model" in solvi("calibrate", "labelled.jsonl").stderr
    assert solvi("replay").json["ok"]


def test_a_cascade_asks_its_next_stage_before_a_person(solvi):
    stages = [{"call": "rules.first"}, {"call": "rules.second"}]
    write_spec(solvi, {"cascade": stages}, max_risk=0.05)
    kinds = {"0.95 0.1": True, "0.6 0.1": False, "0.6 0.7": False}
    result = calibrate(solvi, [{"text": t, "expected": label} for t, label in kinds.items()] * 20)
    assert (result["threshold"], result["answered"], result["risk"]) == (0.9, 2 / 3, 0)
    found = answers(solvi, ({"text": text} for text in kinds))
    assert [(a["answer"], len(a["members"])) for a in found] == [("yes", 1), ("no", 2), (None, 2)]
    assert solvi("replay").json["ok"]


def test_each_group_has_its_own_threshold_and_an_unseen_one_has_none(solvi):
    solvi.write("spec.yaml", SCORED.replace("0.05", "0.05, per: language"))
    rows = [{"language": "en", "score": n % 10, "expected": True} for n in range(400)]
    rows += [{"language": "de", "score": n % 10, "expected": n % 10 > 3} for n in range(30)]
    rows += [{"language": "fr", "score": 9, "expected": True}]
    result = calibrate(solvi, rows)
    thresholds = {name: group["threshold"] for name, group in result["groups"].items()}
    assert (thresholds, "fr" in result["note"]) == ({"de": 4, "en": 0, "fr": "Infinity"}, True)
    found = answers(solvi, ({"language": name, "score": 2} for name in ("en", "de", "fr", "es")))
    assert [answer["status"] for answer in found] == ["ok", "abstain", "abstain", "abstain"]
    assert "language = es" in found[3]["why"]


def test_rows_without_an_answer_make_no_group_of_answers(solvi):
    write_spec(solvi, {"call": "rules.first", "min_confidence": 0.7}, max_risk=0.1, per="spam")
    result = calibrate(solvi, [{"text": text, "expected": True} for text in ("0.9", "0.6")] * 10)
    assert (list(result["groups"]), result["answered"]) == (["yes"], 0.5)


def test_an_erased_row_leaves_no_mark_in_a_calibration_which_still_stands(solvi):
    solvi.write("spec.yaml", SCORED)
    calibrate(solvi, rows := list(scored(0, 100)))
    solvi.run(rows[0])
    assert solvi("erase", "traces.jsonl", "--id", rows[0]["id"]).json["calibration_marks"] == 1
    assert answers(solvi, [{"score": 1}])[0]["status"] == "ok"


def test_erasure_takes_a_groups_name_unless_other_decisions_have_it(solvi):
    solvi.write("spec.yaml", SCORED.replace("0.05", "0.05, per: customer"))
    rows = [{**row, "customer": name} for name in ("Ada", "Bob") for row in scored(name, 40)]
    calibrate(solvi, rows)
    solvi.run(rows[0], rows[-1], rows[-2])
    solvi("erase", "traces.jsonl", "--id", rows[0]["id"], "--id", rows[-1]["id"])
    saved = json.loads((solvi.folder / "spec.calibration.json").read_text())
    assert list(saved["questions"]["spam"]["groups"]) == ["Bob"]


def test_a_calibration_of_format_2_is_still_read(solvi):
    for path in (ROOT / "tests/golden/calibration-v2").iterdir():
        solvi.write(path.name, path.read_bytes())
    en, de = answers(solvi, ({"language": name, "score": 2} for name in ("en", "de")))
    assert (en["status"], de["guarantee"]["threshold"]) == ("ok", 4)
