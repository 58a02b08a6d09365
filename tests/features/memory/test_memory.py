"""The memory of corrections: its proposals, its file, and the commands that fill it."""

import json
import random
import resource
import shutil
from statistics import fmean

import pytest
from chat_stub import ChatStub
from project import ROOT

GOLDEN = ROOT / "tests" / "golden" / "memory-v1"
# An email starts with the decider's probability of `a`, so that a test can place it.
ROUTER = """
    def probabilities(email):
        share = float(email.split()[0])
        return {"a": share, "b": 1 - share}

    def unrelated():
        return 1
"""
DECIDER = {"about": "email", "call": "router.probabilities", "min_confidence": 0.6}


def write_spec(solvi, decider=None, name="team", sections=None, **memory):
    solvi.write("router.py", ROUTER)
    decider = decider or {**DECIDER, "memory": {"file": "m.jsonl", **memory}}
    questions = {name: {"options": ["a", "b"], "decider": decider}}
    solvi.write("spec.yaml", json.dumps({**(sections or {}), "questions": questions}))


def labelled(solvi, cases, name="cases.jsonl"):
    rows = [{"email": str(email), "expected": {"team": label}} for email, label in cases]
    return solvi.write(name, rows)


def add(solvi, cases, *flags):
    return solvi("memory", "add", "spec.yaml", labelled(solvi, cases), "--source", "human", *flags)


def decide(solvi, *emails):
    outcome = solvi.run(*({"id": str(email), "email": str(email)} for email in emails))
    return [row["answers"]["team"] for row in outcome.rows]


def cases_of(solvi):
    return solvi("memory", "list").json["team"]["cases"]


def traffic(seed, n, noise=0.15):
    """The decider is right but for some noise, and for a band in which it is always wrong."""
    rng = random.Random(seed)
    for number in range(n):
        share = round(rng.random(), 5)
        is_a = (share > 0.5 and not 0.7 < share < 0.8) != (rng.random() < noise)
        yield f"{share} mail{number}", "a" if is_a else "b"


def is_mistake(case):
    return (float(case[0].split()[0]) > 0.5) != (case[1] == "a")


def risk_on(solvi, cases):
    found = solvi("memory", "propose", labelled(solvi, cases, "fresh.jsonl")).rows
    return fmean(row["proposal"] not in (None, c[1]) for row, c in zip(found, cases, strict=True))


MIXED = [(0.9, "b"), (0.93, "b"), (0.55, "b"), (0.56, "b"), (0.1, "b"), (0.11, "b")]


def test_in_check_mode_it_escalates_a_contradicted_answer_and_never_answers(solvi):
    write_spec(solvi)
    add(solvi, MIXED, "--by", "support")
    against, unsure, agreed, far = decide(solvi, 0.9, 0.55, 0.1, 0.74)
    assert against["why"].startswith("memory of corrections disagrees")
    record = against["memory"]
    assert (record["action"], record["proposal"], record["strength"]) == ("escalated", "b", 1.8)
    assert [(n["distance"], n["weight"], n["by"]) for n in record["neighbours"]] == [
        (0, 1, "support"),
        (0.03, 0.8, "support"),
    ]
    assert (unsure["answer"], unsure["memory"]["proposal"]) == (None, "b")
    assert (agreed["answer"], agreed["memory"]["action"]) == ("b", "agrees")
    assert (far["answer"], "within distance 0.15" in far["memory"]["abstain"]) == ("a", True)


def test_in_answer_mode_it_answers_only_where_the_decider_was_unsure(solvi):
    write_spec(solvi, mode="answer")
    add(solvi, MIXED)
    against, unsure = decide(solvi, 0.9, 0.55)
    assert against["answer"] is None
    assert (unsure["answer"], unsure["confidence"]) == ("b", 0.45)
    assert (unsure["memory"]["action"], unsure["memory"]["guarantee"]) == ("answered", None)
    assert "min_confidence" in unsure["memory"]["replaced"]


def test_inside_a_combination_it_only_checks(solvi):
    write_spec(solvi, {"cascade": [{**DECIDER, "memory": {"mode": "answer"}}]})
    add(solvi, MIXED)
    found = decide(solvi, 0.9, 0.55, 0.1)
    assert [answer["answer"] for answer in found] == [None, None, "b"]
    assert found[0]["memory"]["action"] == "escalated"


def test_it_abstains_when_the_neighbours_disagree_or_are_weak(solvi):
    write_spec(solvi)
    add(solvi, [(0.9, "a"), (0.91, "b"), (0.2, "b")])
    split, weak = (answer["memory"] for answer in decide(solvi, 0.9, 0.25))
    assert ("disagree" in split["abstain"], "too little" in weak["abstain"]) == (True, True)


def test_with_text_the_words_take_half_of_the_distance(solvi):
    write_spec(solvi, text=True, radius=1)
    add(solvi, [("0.9 card was lost", "a")])
    (answer,) = decide(solvi, "0.7 card lost today")
    assert answer["memory"]["neighbours"][0]["distance"] == 0.35


def test_embeddings_are_added_to_old_cases_and_replay_needs_no_server(solvi):
    write_spec(solvi)
    add(solvi, [("0.9 cat", "a"), ("0.9 car", "b")])
    with ChatStub(embed=lambda text: [1, 0] if "car" in text else [0, 1e6]) as stub:
        models = {"models": {"vectors": {"url": stub.url, "model": "e"}}}
        write_spec(solvi, sections=models, embedding="vectors")
        assert "no embedding" in decide(solvi, "0.9 dog")[0]["why"]
        solvi("memory", "learn")
        assert decide(solvi, "0.9 kitten")[0]["memory"]["proposal"] == "a"
    assert solvi("replay").json["ok"]


def test_a_set_of_numbered_options_about_a_typed_input_works_on_several_processes(solvi):
    solvi.write(
        "router.py",
        """
        from pydantic import BaseModel

        class Ticket(BaseModel):
            share: float

        def topics(subject: Ticket):
            return {1: subject.share, 2: 0.9}
        """,
    )
    decider = {"about": "ticket", "call": "router.topics", "memory": {}}
    question = {"options": [1, 2], "multi": True, "decider": decider}
    solvi.write("spec.yaml", json.dumps({"questions": {"topics": question}}))
    rows = [{"ticket": {"share": share}, "expected": "2"} for share in (0.8, 0.86)]
    solvi("memory", "add", solvi.write("cases.jsonl", rows))
    assert solvi("memory", "rebuild").code == 0
    record = solvi.run({"ticket": {"share": 0.8}}, flags=["--jobs", 2]).answer["memory"]
    assert (record["action"], record["proposal"], record["strength"]) == ("escalated", [2], 1.8)


def test_resume_decides_again_once_the_memory_has_changed(solvi):
    write_spec(solvi)
    assert solvi.run({"email": "0.9"}).answer["answer"] == "a"
    add(solvi, MIXED)
    assert solvi.run({"email": "0.9"}, flags=["--resume"]).answer["answer"] is None


def test_untrusted_sources_and_impossible_labels_are_refused(solvi):
    write_spec(solvi)
    decide(solvi, 0.9)
    assert add(solvi, MIXED, "--source", "model").code == 2
    assert solvi("correct", "traces.jsonl", "0.9", "--answer", "b", "--source", "llm").code == 2
    assert solvi("correct", "traces.jsonl", "0.9", "--answer", "c").code == 2
    outcome = add(solvi, [(0.9, "a"), (0.8, "c"), (0.7, None), (0.9, "a")])
    assert (outcome.code, outcome.json["team"]["n"]) == (2, 1)
    assert "cases.jsonl:2" in outcome.stderr
    path = solvi.folder / "m.jsonl"
    path.write_text(path.read_text().replace('"human"', '"model"'))
    assert solvi.run({"email": "0.9"}).code == 2


def test_the_latest_correction_wins_and_a_removed_case_stays_removed(solvi):
    write_spec(solvi)
    decide(solvi, 0.9, 0.2)
    solvi("correct", "traces.jsonl", "0.9", "--question", "team", "--answer", "b")
    assert solvi("correct", "traces.jsonl", "0.2", "--right").json["confirmed"]
    solvi("calibrate-memory")
    record = solvi("correct", "traces.jsonl", "0.9", "--answer", "A", "--by", "lead").json["record"]
    solvi("memory-calibrate")
    (latest,) = [case for case in cases_of(solvi) if case["stored_id"] == record]
    assert (latest["label"], latest["by"]) == ("a", "lead")
    decide(solvi, 0.85)
    assert solvi("memory", "remove", "spec.yaml", latest["id"][:8]).code == 0
    solvi("calibrate-memory")
    assert [case["text"] for case in cases_of(solvi)] == ["0.2"]
    (solvi.folder / "m.jsonl").unlink()
    assert solvi("replay").json["ok"]


def test_the_latest_label_of_an_input_replaces_the_others_for_good(solvi):
    def labels():
        return {case["text"]: case["label"] for case in cases_of(solvi)}

    write_spec(solvi)
    add(solvi, [(0.9, "a"), (0.8, "a")])
    rows = [(0.9, "b"), (0.8, "a"), (0.7, "a"), (0.7, "b")]
    assert add(solvi, rows).json["team"]["n"] == 3
    decide(solvi, 0.8, 0.6)
    table = [{"record": "0.8", "answer": "b"}, {"record": "0.6", "answer": "b"}]
    solvi("correct", "--from", solvi.write("table.jsonl", table))
    assert solvi("memory", "learn").json["team"]["n"] == 4
    solvi("correct", "traces.jsonl", "0.6", "--wrong")
    solvi("memory", "learn")
    assert add(solvi, rows).json["team"]["n"] == 3
    assert labels() == {"0.9": "b", "0.8": "b", "0.7": "b"}


def test_a_removed_row_comes_back_only_when_asked_for(solvi):
    write_spec(solvi)
    add(solvi, [(0.9, "a")])
    solvi("memory", "remove", cases_of(solvi)[0]["id"])
    assert add(solvi, [(0.9, "a")]).json["team"]["n"] == 0
    assert add(solvi, [(0.9, "a")], "--restore").json["team"]["n"] == 1


def test_a_forged_correction_is_not_learned(solvi):
    write_spec(solvi)
    decide(solvi, 0.9)
    solvi("correct", "traces.jsonl", "0.9", "--answer", "b")
    trace = solvi.folder / "traces.jsonl"
    trace.write_text(trace.read_text().replace('"answer":"b"', '"answer":"a"'))
    assert solvi("calibrate-memory").code == 2
    assert cases_of(solvi) == []


def test_diff_uses_the_memory_of_today(solvi):
    write_spec(solvi)
    (before,) = decide(solvi, 0.9)
    add(solvi, MIXED)
    (flip,) = solvi("diff", "traces.jsonl", "spec.yaml").json["flipped"]
    assert (flip["was"], flip["now"]) == ("a", None)
    assert decide(solvi, 0.9)[0]["memory"]["fp"] != before["memory"]["fp"]


def test_review_records_each_answer_and_skips_what_is_corrected(solvi):
    write_spec(solvi)
    decide(solvi, "0.55 [bold]\x1b[2J", 0.9, 0.45, 0.52, 0.53)
    code, screen = solvi.in_terminal("review", "--by", "support", keys="c\nb\n\n1\nq\n")
    assert (code, "[bold]" in screen, "\x1b[2J" in screen) == (0, True, False)
    assert "2 corrected, 1 skipped, 1 left" in screen
    assert [r["answer"] for r in solvi.trace() if r.get("kind") == "correction"] == ["b", "a"]
    assert solvi("review", "--all").json["left"] == 3
    assert "did you mean 'team'" in solvi("review", "--question", "tem").stderr


def test_a_file_of_another_decider_or_question_is_refused_until_rebuilt(solvi):
    write_spec(solvi)
    add(solvi, MIXED)
    write_spec(solvi, name="other")
    assert "another question" in solvi.run({"email": "0.9"}).stderr
    write_spec(solvi)
    solvi.write("router.py", ROUTER.replace("return 1", "return 2"))
    assert solvi.run({"email": "0.1"}).code == 0
    solvi.write("router.py", ROUTER.replace("share = ", "share = 1 - "))
    refused = solvi.run({"email": "0.1"})
    assert (refused.code, "another decider" in refused.stderr) == (2, True)
    assert solvi("memory", "rebuild").json == {"team": {"n": 6}}
    assert decide(solvi, 0.1)[0]["memory"]["neighbours"][0]["distance"] == 0


def test_writers_at_the_same_time_lose_no_case(solvi):
    write_spec(solvi)
    files = [labelled(solvi, traffic(seed, 300), f"{seed}.jsonl") for seed in range(4)]
    for writer in [solvi.start("memory", "add", file) for file in files]:
        writer.communicate()
    assert len(cases_of(solvi)) == 1200


def test_a_failed_write_or_a_torn_line_loses_no_case(solvi):
    write_spec(solvi)
    add(solvi, MIXED)
    path = solvi.folder / "m.jsonl"
    path.write_bytes(before := path.read_bytes().replace(b"\n", b"\r\n") + b'{"id":"12')
    full = solvi(
        *("memory", "add", labelled(solvi, traffic(0, 200))),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)),
    )
    assert (full.code, path.read_bytes()) == (4, before)
    assert add(solvi, [(0.3, "b")]).json["team"]["n"] == 7


def test_too_few_cases_twins_and_isolated_cases_promise_nothing(solvi):
    write_spec(solvi, radius=0.001)
    add(solvi, [(f"0.9 copy{n}", "a") for n in range(10)])
    result = solvi("calibrate-memory").json["team"]
    assert (result["min_strength"], result["guarantee"]) == ("Infinity", None)
    assert ("twin" in result["note"], "19 cases" in result["note"]) == (True, True)
    add(solvi, [(f"0.2 copy{n}", "b") for n in range(30)])
    result = solvi("calibrate-memory").json["team"]
    assert (result["proposed"], result["nearest"]["min"]) == (0, 0.7)
    assert "radius" in result["note"]


def test_the_promise_holds_on_fresh_inputs_and_ends_when_the_cases_change(solvi):
    risks, fresh = [], list(traffic(99, 1500))
    for seed in range(4):
        write_spec(solvi, file=f"{seed}.jsonl")
        add(solvi, traffic(seed, 1200))
        result = solvi("calibrate-memory", *["--tune"] * (seed % 2)).json["team"]
        assert (result["risk"] <= 0.05, result["proposed"] > 0.2) == (True, True)
        risks.append(risk_on(solvi, fresh))
    assert fmean(risks) <= 0.058  # a standard error is 0.005
    assert "5% of all inputs" in decide(solvi, 0.3)[0]["memory"]["guarantee"]
    add(solvi, [(0.31, "a")])
    assert decide(solvi, 0.3)[0]["memory"]["guarantee"] is None


def test_tuning_turns_text_on_when_the_words_hold_the_answer(solvi):
    write_spec(solvi, mode="answer")
    topics = {"a": "refund for invoice", "b": "the app crashes"}
    add(solvi, [(f"0.55 {topics[label]} no{n}", label) for n in range(50) for label in "ab"])
    result = solvi("calibrate-memory", "--tune").json["team"]
    assert (result["text"], result["n"], result["proposed"]) == (True, 67, 1)
    assert solvi("calibrate-memory").json["team"] == result
    assert decide(solvi, "0.55 the app crashes no7")[0]["answer"] == "b"
    assert solvi("calibrate-memory", "--no-tune").json["team"]["text"] is False


def test_max_error_holds_for_the_answers_that_it_supplies(solvi):
    write_spec(solvi, mode="answer", min_agreement=0.5, k=15)
    rng = random.Random(0)
    sure = [(round(rng.uniform(0.7, 1), 6), "a") for _ in range(1500)]
    add(solvi, sure + [(round(rng.uniform(0.5, 0.6), 6), rng.choice("aab")) for _ in range(150)])
    by_risk = solvi("calibrate-memory").json["team"]
    assert (by_risk["error"] < 0.05, by_risk["answered_error"] > 0.25) == (True, True)
    assert f"became answers, {by_risk['answered_error']:.1%}" in by_risk["guarantee"]
    assert solvi("calibrate-memory", "--max-error", 0.1).json["team"]["guarantee"] is None
    loose = solvi("calibrate-memory", "--max-error", 0.5).json["team"]
    assert loose["guarantee"].startswith("at most 50% of supplied answers are wrong")
    assert solvi("calibrate-memory").json["team"] == loose


def test_weights_that_the_code_opens_end_the_promise_when_they_change(solvi):
    write_spec(solvi)
    solvi.write("router.py", ROUTER.replace("share = ", "share = float(open('w').read()) * "))
    solvi.write("w", "1")
    add(solvi, traffic(0, 100, noise=0))
    assert solvi("calibrate-memory").json["team"]["guarantee"]
    solvi.write("w", "0.9")
    assert decide(solvi, 0.3)[0]["memory"]["guarantee"] is None
    assert "memory rebuild" in solvi("calibrate-memory").stderr


@pytest.mark.parametrize("confirmed", [0, 10])
def test_a_memory_of_mistakes_neither_answers_nor_promises(solvi, confirmed):
    write_spec(solvi, mode="answer")
    cases = list(traffic(0, 1000))
    add(solvi, [*filter(is_mistake, cases), *[c for c in cases if not is_mistake(c)][:confirmed]])
    (unsure,) = decide(solvi, 0.55)
    assert (unsure["answer"], "ordinary traffic" in unsure["why"]) == (None, True)
    result = solvi("calibrate-memory", "--tune").json["team"]
    assert (result["guarantee"], "ordinary traffic" in result["note"]) == (None, True)


def test_escalations_and_reported_mistakes_are_no_ground_for_a_promise(solvi):
    write_spec(solvi)
    cases = list(traffic(0, 1000))
    add(solvi, [c for c in cases if is_mistake(c) or 0.3 < float(c[0].split()[0]) < 0.7])
    result = solvi("calibrate-memory").json["team"]
    assert (result["guarantee"], "did not escalate" in result["note"]) == (None, True)


def test_one_confident_blind_spot_is_not_taken_for_a_biased_sample(solvi):
    write_spec(solvi)
    add(solvi, [(n / 500, "a" if 250 < n <= 425 else "b") for n in range(100, 500)])
    assert solvi("calibrate-memory").json["team"]["proposed"] > 0.9


def test_a_memory_rich_in_mistakes_still_keeps_its_promise(solvi):
    write_spec(solvi)
    cases = list(traffic(1, 4000, noise=0.1))
    add(solvi, [*filter(is_mistake, cases), *[c for c in cases if not is_mistake(c)][:200]])
    assert "raised" in solvi("calibrate-memory").json["team"]["note"]
    assert risk_on(solvi, list(traffic(2, 1500, noise=0.1))) <= 0.065


def test_inputs_that_the_decider_cannot_tell_apart_do_not_escape_the_promise(solvi):
    write_spec(solvi, min_agreement=0.5)
    clear = [(f"{0.9 + n / 10_000} clear", "a") for n in range(100)] + [(0.6, "a"), (0.72, "a")]
    vague = [(f"0.3 vague{n}", "ab"[n % 3 > 0]) for n in range(200)]
    add(solvi, clear + vague[:100])
    assert "same probabilities" in solvi("calibrate-memory").json["team"]["note"]
    assert risk_on(solvi, clear + vague[100:]) <= 0.05


def test_a_memory_and_a_calibration_of_format_1_are_still_read(solvi):
    shutil.copytree(GOLDEN, solvi.folder, dirs_exist_ok=True)
    sure, unsure = decide(solvi, 0.9, 0.55)
    assert (sure["answer"], sure["guarantee"]["threshold"]) == ("a", 0.6)
    assert sure["guarantee"]["promise"].startswith("on average")
    assert (unsure["memory"]["proposal"], unsure["memory"]["action"]) == ("b", "answered")
    assert "at most 20% of all inputs" in unsure["memory"]["guarantee"]
    assert (unsure["answer"], "does not cover the memory" in unsure["why"]) == (None, True)
