"""The re-ask loop, with a proposer and with the `feedback` fact."""

import json

import pytest
from chat_stub import ChatStub, failure

ROW = {"id": "r", "limit": 100}
WITH_FEEDBACK_FACT = "Under {{ limit }}. {{ feedback | join('; ') }}"


@pytest.fixture
def stub():
    with ChatStub() as server:
        yield server


def write_spec(solvi, stub, refine, generator=None, **sections):
    model = {"url": stub.url, "retries": 0}
    amount = {"model": "small", "prompt": "Under {{ limit }}", "schema": {"type": "integer"}}
    check = {"expr": "amount <= limit", "reason": "{{ amount }} is too much"}
    spec = {
        "models": {"small": model, "large": model},
        "generators": {"amount": amount | (generator or {})},
        "checks": {"within": {**check, "hard": True, "then": {"pay": "no"}}},
        "questions": {"pay": {"expr": "amount > 10", "returns": "amount"}},
        "refine": refine,
    }
    solvi.write("spec.yaml", json.dumps(spec | sections))


def said(body):
    return [(turn["role"], turn["content"]) for turn in body["messages"][1:]]


def replays(solvi):
    return solvi("replay", "traces.jsonl").json["ok"]


def test_a_proposer_is_shown_its_replies_and_why_they_failed(solvi, stub):
    stub.will_reply("<think>hm</think>900", "ninety", "90")
    write_spec(solvi, stub, {"question": "pay", "proposer": "amount", "first": "large"})
    result = solvi.run(ROW)
    assert (result.code, result.answer["value"]) == (0, 90)
    assert result.json["refine"] == {
        "accepted": True,
        "proposal": 90,
        "escalation": None,
        "rounds": [
            {"index": 0, "accepted": False, "reasons": ["900 is too much"]},
            {"index": 1, "accepted": False, "reasons": ["amount: the reply is not JSON"]},
            {"index": 2, "accepted": True, "reasons": []},
        ],
    }
    assert [body["model"] for body in stub.bodies] == ["large", "small", "small"]
    first, too_much, second, not_json = said(stub.bodies[2])
    assert (first, second) == (("assistant", "900"), ("assistant", "ninety"))
    assert too_much[0] == "user" and "900 is too much" in too_much[1] and "JSON" in not_json[1]
    assert replays(solvi) and len(stub.requests) == 3


def test_without_a_proposer_the_reasons_are_a_fact(solvi, stub):
    stub.will_reply("900", "800", "90")
    write_spec(solvi, stub, {"first": "large"}, {"prompt": WITH_FEEDBACK_FACT})
    assert solvi.run(ROW).json["refine"]["proposal"] == 90
    assert [body["model"] for body in stub.bodies] == ["large", "small", "small"]
    assert stub.prompts[2].startswith("Under 100. 900 is too much; 800 is too much")
    assert replays(solvi)


def test_a_round_with_the_same_prompt_is_still_asked(solvi, stub):
    stub.will_reply("900", "900", "90")
    write_spec(solvi, stub, {"feedback_into": "told"}, {"prompt": "{{ told[-1:] }}"})
    assert solvi.run(ROW, flags=["--cache", "cache"]).json["refine"]["proposal"] == 90
    assert stub.prompts[1] == stub.prompts[2] and replays(solvi)


@pytest.mark.parametrize("stop", [{}, {"stop": {"rule": "settled"}}])
def test_generators_write_anew_when_nothing_reads_the_feedback(solvi, stub, stop):
    stub.will_reply("900", "90")
    sections = {
        "generators": {"drafts": {"model": "small", "prompt": "?", "k": 1, "parse": "json.loads"}},
        "agreements": {"amount": {"of": "drafts", **stop}},
    }
    write_spec(solvi, stub, {}, **sections)
    assert solvi.run(ROW).json["refine"]["proposal"] == 90 and replays(solvi)


@pytest.mark.parametrize(
    ("refine", "sections", "cause"),
    [
        ({}, {"facts": {"limit": {"expr": "1 / 0"}}}, "limit: ZeroDivisionError"),
        ({}, {}, "the input 'limit' is missing"),
        ({"accept": {"expr": "vip"}}, {"facts": {"limit": {"expr": "99"}}}, "'vip' is missing"),
    ],
)
def test_no_reply_is_bought_for_what_no_reply_can_mend(solvi, stub, refine, sections, cause):
    stub.respond = "90"
    write_spec(solvi, stub, {"proposer": "amount", **refine}, {"prompt": "?"}, **sections)
    result = solvi.run({})
    assert (result.code, len(stub.requests)) == (3, 1) and replays(solvi)
    assert cause in result.json["refine"]["escalation"]


def test_it_escalates_and_can_be_continued(solvi, stub):
    stub.will_reply("900", "800", "700", "600", "90")
    write_spec(solvi, stub, {"proposer": "amount", "rounds": 2})
    result = solvi.run(ROW)
    assert (result.code, result.json["refine"]["proposal"]) == (3, None)
    assert result.json["refine"]["escalation"] == "not accepted after 2 round(s): 800 is too much"
    (solvi.folder / "traces.jsonl").rename(solvi.folder / "traces.jsonl.1")
    for _ in range(2):
        result = solvi("refine", "spec.yaml", "--continue", result.json["record"][:12])
    assert (result.code, len(result.json["refine"]["rounds"]), len(stub.requests)) == (0, 5, 5)
    assert len(said(stub.bodies[-1])) == 8 and replays(solvi)


@pytest.mark.parametrize("again", [["rows.jsonl", "--resume"], ["--continue", "r"]])
def test_an_outage_ends_the_loop_and_no_round_is_bought_twice(solvi, stub, again):
    stub.will_reply("900", failure(503), "90")
    write_spec(solvi, stub, {"proposer": "amount"})
    result = solvi.run(ROW)
    assert result.code == 4 and replays(solvi)
    assert result.json["refine"]["escalation"].startswith("the proposer failed: ")
    assert solvi("refine", "spec.yaml", *again).json["refine"]["proposal"] == 90
    assert len(stub.requests) == 3 and replays(solvi)


@pytest.mark.parametrize(
    ("accept", "proposal"), [("checks", 5), ("yes", 20), ({"expr": "amount % 3 == 0"}, 30)]
)
def test_accept(solvi, stub, accept, proposal):
    stub.will_reply("900", "5", "20", "30")
    write_spec(solvi, stub, {"proposer": "amount", "accept": accept, "rounds": 4})
    assert solvi.run(ROW).json["refine"]["proposal"] == proposal


@pytest.mark.parametrize(
    "source",
    [
        "def word(r): return f'No: {r.reasons[0]}'",
        "def word(reasons): return f'No: {reasons[0]}'",
        "def word(round, limit): return f'No: {round.proposal} is too much' * (limit == 100)",
        "def word(amount): return f'No: {amount} is too much'",
    ],
)
def test_feedback_in_ones_own_words(solvi, stub, source):
    stub.will_reply("900", "90")
    solvi.write("words.py", source)
    write_spec(solvi, stub, {"proposer": "amount", "feedback": "words.word"})
    assert solvi.run(ROW).code == 0
    assert said(stub.bodies[1])[1] == ("user", "No: 900 is too much")


def test_feedback_that_fails_escalates(solvi, stub):
    stub.respond = "900"
    write_spec(solvi, stub, {"proposer": "amount", "feedback": {"expr": "round.index"}})
    result = solvi.run(ROW)
    assert result.code == 3 and "feedback function failed" in result.json["refine"]["escalation"]


@pytest.mark.parametrize(
    "change", [{"rounds": 1}, {"accept": "no"}, {"feedback": {"expr": "'Again'"}}]
)
def test_replay_checks_the_loop_itself(solvi, stub, change):
    stub.will_reply("900", "90")
    write_spec(solvi, stub, {"proposer": "amount"})
    solvi.run(ROW)
    write_spec(solvi, stub, {"proposer": "amount", **change})
    assert not replays(solvi) and len(stub.requests) == 2


def test_nothing_of_one_row_reaches_another(solvi, stub):
    def overshoot_once(body):
        limit = int(body["messages"][0]["content"].split()[1])
        return str(limit if said(body) else limit + 1)

    stub.respond, stub.delay = overshoot_once, 0.02
    write_spec(solvi, stub, {"proposer": "amount"})
    limits = range(100, 3000, 100)
    result = solvi.run(*({"limit": limit} for limit in limits))
    assert [row["refine"]["proposal"] for row in result.rows] == list(limits)
    for body in filter(said, stub.bodies):
        (_, reply), (_, feedback) = said(body)
        assert f"Under {int(reply) - 1}\n" in body["messages"][0]["content"] and reply in feedback


def test_what_the_proposal_does_not_touch_runs_once(solvi, stub):
    stub.will_reply("900", "800", "90")
    write_spec(solvi, stub, {"proposer": "amount"}, facts={"limit": {"expr": "print('ran') or 99"}})
    assert solvi.run({}).stderr.count("ran\n") == 1


def test_a_proposer_that_cannot_be_asked_ends_the_loop(solvi, stub):
    write_spec(solvi, stub, {"proposer": "amount"})
    refine = solvi.run({}).json["refine"]
    assert refine["escalation"] == "the proposer failed: the input 'limit' is missing"
    assert (len(refine["rounds"]), stub.requests) == (1, [])


@pytest.mark.parametrize("stop", [{}, {"stop": {"rule": "settled"}}])
def test_each_sample_of_a_voted_proposer_goes_on_from_its_own_reply(solvi, stub, stop):
    stub.respond = lambda body: "90" if said(body) else str(body.get("seed", 0))
    generator = {"model": "small", "prompt": "?", "k": 3, "schema": {"type": "integer"}}
    sections = {
        "generators": {"drafts": generator},
        "agreements": {"amount": {"of": "drafts", **stop}},
    }
    write_spec(solvi, stub, {"proposer": "drafts"}, **sections)
    assert solvi.run(ROW).answer["value"] == 90 and replays(solvi)
    assert all(said(b)[0][1] == str(b.get("seed", 0)) for b in stub.bodies[3:])


@pytest.mark.parametrize(
    ("refine", "sections", "words"),
    [
        ({"proposer": "amont"}, {}, "did you mean 'amount'"),
        ({"first": "large"}, {"generators": {}}, "no model to replace"),
        ({"proposer": "amount"}, {"checks": {}}, "no check governs"),
        ({}, {"facts": {"feedback": {"expr": "1"}}}, "defined twice"),
        (
            {"proposer": "amount", "accept": "yes"},
            {"checks": {}, "questions": {"pay": {"expr": "True"}}},
            "could change nothing",
        ),
    ],
)
def test_a_loop_that_cannot_work_is_a_spec_error(solvi, stub, refine, sections, words):
    write_spec(solvi, stub, refine, **sections)
    result = solvi.run(ROW)
    assert result.code == 2 and words in result.stderr


def test_an_answer_that_a_guarantee_withholds_is_not_asked_again(solvi, stub):
    stub.respond = "90"
    uncalibrated = {"expr": "True", "guarantee": {"signal": "amount", "max_risk": 0.05}}
    write_spec(solvi, stub, {"proposer": "amount"}, questions={"pay": uncalibrated})
    result = solvi.run(ROW)
    refine = result.json["refine"]
    assert (result.code, refine["accepted"], refine["proposal"]) == (3, False, None)
    assert (refine["escalation"], len(stub.requests)) == (result.answer["why"], 1)


def test_an_exhausted_refinement_needs_a_person_everywhere(solvi, stub):
    stub.will_reply("900", "800")
    write_spec(solvi, stub, {"proposer": "amount", "rounds": 2})
    result = solvi.run(ROW)
    assert (result.code, result.answer["answer"], result.answer["status"]) == (3, "no", "forced")
    assert "0 forced" in result.stderr and "1 escalated" in result.stderr
    shown = solvi("explain", "traces.jsonl", "r", "--text").stdout
    assert "needs a person" in shown and "(forced)" not in shown
    assert solvi("review", "traces.jsonl", stdin="yes\n").json["corrected"] == 1


@pytest.mark.parametrize("room", [300, 150])
def test_history_that_overflows_the_context_is_cut(solvi, room):
    replies = iter([f"{900 + n}{' ' * 40}" + "0" * 40 for n in range(7)] + ["90"])

    def respond(body):
        if sum(len(turn["content"]) for turn in body["messages"][1:]) > room:
            return failure(400, "the request exceeds the available context size")
        return next(replies)

    with ChatStub(respond) as stub:
        write_spec(solvi, stub, {"proposer": "amount", "rounds": 8})
        result = solvi.run(ROW)
    assert (result.code, result.answer["value"]) == (0, 90)
    assert len(stub.bodies[-1]["messages"]) == 3 and replays(solvi)


def test_history_can_be_limited(solvi, stub):
    stub.will_reply("900", "800", "700", "90")
    write_spec(solvi, stub, {"proposer": "amount", "rounds": 4, "history": 2})
    assert solvi.run(ROW).answer["value"] == 90
    assert [text for role, text in said(stub.bodies[3]) if role == "assistant"] == ["800", "700"]


def test_a_check_that_fails_because_nothing_voted_says_so(solvi, stub):
    stub.will_reply(*["ninety"] * 4)
    sections = {
        "agreements": {"voted": {"of": "amount"}},
        "checks": {"most": {"expr": "voted_agreement > 0.5", "hard": True}},
        "questions": {"pay": {"expr": "True", "returns": "voted"}},
    }
    write_spec(solvi, stub, {"proposer": "amount", "rounds": 2}, {"k": 2}, **sections)
    result = solvi.run(ROW)
    for why in (result.answer["why"], result.json["refine"]["escalation"]):
        assert "most is false" in why and "nothing voted" in why and "not JSON" in why
    assert replays(solvi)
