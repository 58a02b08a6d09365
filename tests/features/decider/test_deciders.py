"""Deciders: a function, a chat server, and their combinations."""

import json
import math
import random
import threading

import pytest
from chat_stub import ChatStub, Response, completion, failure

ROUTER = """
    import json

    def told(email):
        open("calls", "a").write("x")
        return json.loads(email)

    def sure_billing(email):
        return {"billing": 0.9, "technical": 0.1}

    def broken(email):
        raise RuntimeError("no weights")
"""
TOLD, SURE, BROKEN = ({"call": f"router.{name}"} for name in ("told", "sure_billing", "broken"))


def write_spec(solvi, decider, url=None, options=("billing", "technical"), **question):
    solvi.write("router.py", ROUTER)
    team = {"options": options, "decider": {"about": "email", **decider}, **question}
    models = {"models": {"chat": {"url": url, "model": "m", "retries": 0}}} if url else {}
    solvi.write("spec.yaml", json.dumps({**models, "questions": {"team": team}}))


def answers(solvi, *told, **fields):
    outcome = solvi.run(*({"email": json.dumps(shares), **fields} for shares in told))
    return [row["answers"]["team"] for row in outcome.rows]


def spelled(text, *tokens):
    """A reply with the alternatives to each of its tokens."""
    tops = [[{"token": t, "logprob": math.log(p)} for t, p in token.items()] for token in tokens]
    logprobs = {"content": [{**top[0], "top_logprobs": top} for top in tops]}
    return Response({"choices": [{"message": {"content": text}, "logprobs": logprobs}]})


@pytest.fixture
def stub():
    with ChatStub() as server:
        yield server


def test_a_decider_answers_or_escalates_by_its_thresholds(solvi):
    write_spec(solvi, {**TOLD, "min_confidence": 0.45, "min_margin": 0.2}, options=list("abc"))
    sure, low, close = answers(
        solvi, {"b": 0.6, "a": 0.4}, {"a": 0.4, "b": 0.3, "c": 0.3}, {"a": 0.55, "b": 0.45}
    )
    assert (sure["answer"], sure["confidence"], sure["probabilities_from"]) == ("b", 0.6, "call")
    assert sure["probabilities"] == {"a": 0.4, "b": 0.6, "c": 0}
    assert (low["status"], low["confidence"]) == ("abstain", 0.4)
    assert "min_confidence" in low["why"]
    assert (close["answer"], "min_margin" in close["why"]) == (None, True)


def test_what_is_not_probabilities_never_gives_an_answer(solvi):
    write_spec(solvi, TOLD)
    bad = [{"billing": math.nan}, {"billing": 3}, {"biling": 1}, {}, "billing", {"billing": "1"}]
    bad += [{"billing": 0.9, "technical": 0.8}, {"billing": 0.5, "technical": 0.5}]
    found = answers(solvi, *bad)
    assert [answer["status"] for answer in found] == ["abstain"] * len(bad)
    assert "did you mean 'billing'" in found[2]["why"]
    assert solvi("replay").code == 0


def test_a_whole_list_in_the_options_order_is_held_to_the_same_rules(solvi):
    write_spec(solvi, TOLD, options=list("abc"))
    bad = [(0.9, math.nan, 0.1), (0.9, -0.1, 0.2), (1.01, 0.0, 0.0), (0.9, math.inf, -math.inf)]
    chance = random.Random(0)
    good = [(1 - p - p / 3, p, p / 3) for p in (chance.random() / 3 for _ in range(200))]
    good += [(0.9999975, 0.0000025, 0.0), (0.9999965, 0.0000035, -0.0)]
    found = answers(solvi, *(dict(zip("abc", shares, strict=True)) for shares in bad + good))
    assert all("not a probability" in answer["why"] for answer in found[: len(bad)])
    assert [list(answer["probabilities"].values()) for answer in found[len(bad) :]] == [
        [round(share * 1e6) / 1e6 for share in shares] for shares in good
    ]


def test_yes_no_takes_one_probability_and_a_set_takes_each_on_its_own(solvi):
    write_spec(solvi, TOLD, options=["yes", "no"])
    found = answers(solvi, 0.2, {"yes": 0.7})
    assert [(a["answer"], a["confidence"]) for a in found] == [("no", 0.8), ("yes", 0.7)]
    write_spec(solvi, TOLD, options=list("abc"), multi=True)
    found = answers(solvi, {"c": 0.9, "a": 0.8, "b": 0.3}, {})
    assert [(a["answer"], a["confidence"]) for a in found] == [(["a", "c"], 0.7), ([], 1)]


def test_replay_does_not_call_it_and_diff_knows_when_it_changed(solvi):
    write_spec(solvi, TOLD)
    answers(solvi, {"billing": 1})
    solvi.write("router.py", ROUTER.replace("no weights", "an edit elsewhere"))
    assert solvi("diff", "traces.jsonl", "spec.yaml").code == 0
    solvi.write("router.py", ROUTER.replace("json.loads(email)", "{'technical': 1}"))
    assert solvi("replay").json["ok"]
    assert len(solvi("diff", "traces.jsonl", "spec.yaml").json["undecidable"]) == 1
    assert (solvi.folder / "calls").read_text() == "x"


def test_log_probabilities_are_pooled_and_the_leftover_is_reported(solvi, stub):
    write_spec(solvi, {"model": "chat"}, stub.url)
    shares = {"billing": 0.5, " Billing": 0.22, "tech": 0.08, "The": 0.1}
    stub.will_reply(completion("billing", probabilities=shares))
    answer = solvi.run({"email": "{{ charged }} twice"}).answer
    assert answer["probabilities"] == {"billing": 0.9, "technical": 0.1}
    assert (answer["probabilities_from"], answer["leftover"]) == ("logprobs", 0.2)
    assert solvi("replay").code == 0
    assert ["{{ charged }} twice" in prompt for prompt in stub.prompts] == [True]


def test_labels_that_share_their_first_token_are_told_apart(solvi, stub):
    write_spec(solvi, {"model": "chat"}, stub.url, options=["card_lost", "card_fee", "cash"])
    tokens = {"**": 1}, {"card": 0.8, "cash": 0.2}, {"_fee": 0.75, "_lost": 0.25}, {"**": 0.5}
    stub.will_reply(spelled("**card_fee**", *tokens))
    found = solvi.run({"email": "hi"}).answer["probabilities"]
    assert found == {"card_lost": 0.2, "card_fee": 0.6, "cash": 0.2}


def test_a_word_that_only_starts_like_a_label_is_no_label(solvi, stub):
    write_spec(solvi, {"model": "chat", "probabilities": "logprobs"}, stub.url, ["yes", "no"])
    stub.will_reply(spelled("Nothing to say", {"No": 0.9, "Yes": 0.1}, {"thing": 1}))
    assert solvi.run({"email": "hi"}).answer["status"] == "abstain"


def test_log_probabilities_that_are_not_the_replys_own_give_way_to_votes(solvi, stub):
    write_spec(solvi, {"model": "chat"}, stub.url, ["theft", "damage"])
    thought = [{" user": 1}, {" says": 1}, {" so": 1}, {"</think>": 1}, {"damage": 1}]
    firsts = [
        spelled("damage", {"The": 1}, *thought),
        spelled("damage", {"The": 0.99, "damage": 0.01}),
        spelled("damage", {"Theft": 0.9, "damage": 0.1}),
        spelled("damage", {"damage": 1}, *thought),
        spelled("theft", {"The": 1}),
        spelled("damage", {"damage": 0.4, "The": 0.35, "the": 0.25}),
        spelled("Theft is unlikely", {"Theft": 1}, {" is": 1}, {" unlikely": 1}),
        completion("The", finish="length", probabilities={"The": 1}),
        completion("theft", finish="SAFETY", probabilities={"theft": 1}),
    ]
    stub.respond = lambda body: (
        firsts[int(body["messages"][0]["content"].split()[2])] if "logprobs" in body else "damage"
    )
    rows = solvi.run(*({"email": str(n)} for n in range(len(firsts)))).rows
    found = [(row["answers"]["team"][k] for k in ("answer", "probabilities_from")) for row in rows]
    assert list(map(tuple, found)) == [("damage", "votes")] * len(firsts)


def test_a_token_is_its_bytes_and_a_server_may_take_fewer_alternatives(solvi, stub):
    def token(*options):
        top = [{"token": "?", "bytes": list(data), "logprob": math.log(p)} for data, p in options]
        return {**top[0], "top_logprobs": top}

    tokens = [token((b"\xe6\x8d", 0.75), (b"\xe7\x9b", 0.25)), token((b"\x9f\xe5\x9d\x8f", 1))]
    choice = {"message": {"content": "损坏"}, "logprobs": {"content": tokens}}
    capped = completion("dam", finish="length", probabilities={"dam": 0.5, "盗": 0.125})
    stub.respond = lambda body: capped if "capped" in str(body) else Response({"choices": [choice]})
    write_spec(solvi, {"model": "chat"}, stub.url, ["盗窃", "损坏", "damage"])
    spec = (solvi.folder / "spec.yaml").read_text()
    solvi.write("spec.yaml", spec.replace('"retries": 0', '"extra_body": {"top_logprobs": 5}'))
    rows = solvi.run({"email": "hi"}, {"email": "capped"}).rows
    assert [row["answers"]["team"]["probabilities"] for row in rows] == [
        {"盗窃": 0.25, "损坏": 0.75, "damage": 0},
        {"盗窃": 0.2, "损坏": 0, "damage": 0.8},
    ]
    assert [body["top_logprobs"] for body in stub.bodies] == [5, 5]
    assert solvi("replay").code == 0


@pytest.mark.parametrize("first", ["Billing.", failure(400, "logprobs is not supported")])
def test_without_log_probabilities_votes_are_sampled(solvi, stub, first):
    write_spec(solvi, {"model": "chat"}, stub.url)
    stub.will_reply(first)
    stub.respond = lambda body: {1: "technical", 2: "who knows"}.get(body.get("seed"), "billing")
    answer = solvi.run({"email": "hi"}).answer
    assert answer["probabilities"] == {"billing": 0.6, "technical": 0.2}
    assert (answer["answer"], answer["probabilities_from"]) == ("billing", "votes")
    assert solvi("replay").code == 0


def test_a_set_is_asked_option_by_option(solvi, stub):
    write_spec(solvi, {"model": "chat"}, stub.url, multi=True)

    def respond(body):
        yes = 0.9 if '"technical"' in body["messages"][0]["content"] else 0.2
        return completion("yes" if yes > 0.5 else "no", probabilities={"yes": yes, "no": 1 - yes})

    stub.respond = respond
    answer = solvi.run({"email": "hi"}).answer
    assert (answer["answer"], answer["confidence"]) == (["technical"], 0.8)


def test_an_outage_is_not_a_vote_and_does_not_move_a_cascade_on(solvi, stub):
    write_spec(solvi, {"cascade": [{"model": "chat"}, SURE]}, stub.url)
    stub.will_reply("billing")
    stub.respond = failure(503)
    outcome = solvi.run({"email": "hi"})
    assert (outcome.code, outcome.answer["status"]) == (4, "abstain")


def test_a_vote_answers_only_when_all_agree(solvi):
    write_spec(solvi, {"vote": [SURE, {**TOLD, "min_confidence": 0.7}]})
    agreed, split, unsure = answers(solvi, {"billing": 1}, {"technical": 1}, {"billing": 0.6})
    assert (agreed["answer"], agreed["confidence"], len(agreed["members"])) == ("billing", 0.95, 2)
    assert (split["answer"], unsure["answer"]) == (None, None)
    assert "disagree" in split["why"]


def test_the_members_of_a_vote_are_asked_together(solvi, stub):
    members = [{"model": "chat", "about": about} for about in ("email", "subject")]
    write_spec(solvi, {"vote": members}, stub.url)
    both = threading.Barrier(2, timeout=60)

    def respond(body):
        both.wait()
        return completion("billing", probabilities={"billing": 1})

    stub.respond = respond
    assert solvi.run({"email": "hi", "subject": "bill"}).answer["answer"] == "billing"
    assert solvi("replay").code == 0


def test_a_cascade_asks_the_next_only_when_one_does_not_answer(solvi, stub):
    stub.respond = completion("technical", probabilities={"technical": 1})
    write_spec(
        solvi, {"cascade": [BROKEN, {**TOLD, "min_confidence": 0.7}, {"model": "chat"}]}, stub.url
    )
    found = answers(solvi, {"billing": 0.8}, {"billing": 0.6})
    assert [answer["answer"] for answer in found] == ["billing", "technical"]
    assert len(stub.requests) == 1


def test_a_cascade_holds_each_stage_to_its_threshold_and_names_those_that_failed(solvi):
    write_spec(solvi, {"cascade": [BROKEN, TOLD, SURE], "min_confidence": 0.7})
    sure, unsure = answers(solvi, {"technical": 0.8}, {"technical": 0.6})
    assert (sure["answer"], unsure["answer"]) == ("technical", "billing")
    assert sure["failures"] == ["team.cascade.0: RuntimeError: no weights"]
    assert solvi("replay").code == 0


def test_a_route_picks_by_a_fact(solvi):
    write_spec(solvi, {"route": {"by": "language", "to": {"en": TOLD, "de": SURE}}})
    found = [answers(solvi, {"technical": 1}, language=code)[0] for code in ("en", "de", "fr")]
    assert [answer["answer"] for answer in found] == ["technical", "billing", None]


@pytest.mark.parametrize(
    ("decider", "message"),
    [
        ({**TOLD, "about": None}, "about:"),
        ({**TOLD, "model": "chat"}, "exactly one"),
        ({"model": "chat"}, "no model 'chat'"),
        (
            {"vote": [{**TOLD, "memory": {"file": "m"}}, {**SURE, "memory": {"file": "m"}}]},
            "its own",
        ),
    ],
)
def test_a_bad_decider_is_a_spec_error(solvi, decider, message):
    write_spec(solvi, decider)
    outcome = solvi.run({"email": "hi"})
    assert (outcome.code, "spec.yaml:1" in outcome.stderr) == (2, True)
    assert message in outcome.stderr
