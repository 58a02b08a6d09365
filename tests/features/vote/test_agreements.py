"""Votes, through the command."""

import itertools
import json
import sqlite3
from contextlib import closing

import pytest
from chat_stub import ChatStub, failure

ASK = 'questions: {answer: {expr: "True", returns: best}}\n'


@pytest.fixture
def stub():
    with ChatStub() as server:
        yield server


def vote_on_list(solvi, vote, *rows, more="", code=0):
    solvi.write("spec.yaml", f"{more}\nagreements:\n  best: {{of: items, {vote}}}\n{ASK}")
    rows = [row if isinstance(row, dict) else {"items": row} for row in rows]
    outcome = solvi.run(*rows, flags=["--facts"])
    assert outcome.code == code, outcome.stderr
    return outcome


def model(stub):
    return f"models: {{m: {{url: '{stub.url}', retries: 0}}}}\n"


def vote_on_draws(solvi, stub, vote, replies, code=0, more=""):
    """Sample i gets `replies[i]`, whatever the order in which the requests arrive."""
    stub.respond = lambda body: replies[body.get("seed", 0)]
    generator = (
        f"generators: {{items: {{model: m, prompt: 'Say {{{{ word }}}}', k: {len(replies)}}}}}"
    )
    return vote_on_list(
        solvi, vote, {"word": "it"}, more=f"{model(stub)}{generator}\n{more}", code=code
    )


def tally(outcome):
    return outcome.json["facts"]["best_tally"]


def assert_replays(solvi, stub=None):
    asked = len(stub.requests) if stub else 0
    report = solvi("replay", "traces.jsonl")
    assert (report.code, report.json["mismatches"]) == (0, [])
    assert not stub or len(stub.requests) == asked


def test_the_summary_counts_the_outcomes(solvi):
    rows = [["a", "a", "b"], list("aabc"), list("baab"), list("abab"), ["a", "b"], [None]]
    outcome = vote_on_list(solvi, "", *rows, code=3)
    assert [row["answers"]["answer"].get("value") for row in outcome.rows] == [*"aaba", None, None]
    assert "1 majority, 1 plurality, 2 tie, 1 scattered, 1 no_answer; 2 ties" in outcome.stderr
    scattered = outcome.rows[4]
    assert "scattered" in scattered["answers"]["answer"]["why"]
    assert scattered["facts"]["best_agreement"] == 0.5
    assert "best" not in scattered["facts"]
    assert_replays(solvi)


def test_the_policies_can_be_swapped(solvi):
    vote = "on_tie: abstain, on_scattered: first"
    tie, scattered = vote_on_list(solvi, vote, list("abab"), list("ab"), code=3).rows
    assert "tie" in tie["answers"]["answer"]["why"]
    assert scattered["facts"]["best"] == "a"


def test_a_key_reads_facts_and_constants_and_cannot_change_the_candidate(solvi):
    solvi.write(
        "rules.py",
        """
        def key(item, shift, modulus):
            if item == [0]:
                raise SystemExit(0)
            return (item.pop() + shift) % modulus
        """,
    )
    vote = "key: {call: rules.key, with: {modulus: 10}}, prefer: {expr: 'candidate[0] > shift'}"
    row = {"items": [[0], [1], [1], [1], [12], [22]], "shift": 1}
    found = tally(vote_on_list(solvi, vote, row))
    assert (found["value"], found["key"], found["counted"]) == ([12], 3, 2)
    assert "sys.exit" in found["candidates"][0]["why"]


def test_what_is_not_a_list_is_named(solvi):
    assert "'items' must be a list" in vote_on_list(solvi, "", "aab", code=3).answer["why"]


def test_amounts_and_labels_in_a_spec_with_declared_inputs(solvi):
    inputs = "inputs: {items: list}"
    amounts = ["$500,000", "$5M", "five million dollars", "3 or 4"]
    found = tally(vote_on_list(solvi, "key: solvi_cli.keys.number", amounts, more=inputs))
    assert (found["key"], found["support"], found["counted"]) == (["5000000", "USD"], 2, 3)
    label = "key: {call: solvi_cli.keys.label, with: {synonyms: {yes: [y, true]}}}"
    assert tally(vote_on_list(solvi, label, ["no", "Y", True], more=inputs))["key"] == "yes"


def test_a_timeout_and_the_clock_replay_as_recorded(solvi):
    with closing(sqlite3.connect(solvi.folder / "shop.db")) as connection:
        connection.execute("CREATE TABLE t (a)")
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    queries = [endless, "SELECT random()", "SELECT strftime('%f', 'now')", "SELECT 1", "VALUES (1)"]
    vote = "key: {call: solvi_cli.keys.sql_rows, with: {seconds: 0.5}}"
    found = tally(vote_on_list(solvi, vote, {"items": queries, "database": "shop.db"}))
    assert (found["index"], found["counted"]) == (3, 4)
    assert "timed out" in found["candidates"][0]["why"]
    assert_replays(solvi)


def test_programs_agree_by_their_tests(solvi):
    programs = ["f = abs", "f = lambda x: x * x", "def f(x): return x ** 2", "f ="]
    row = {"items": programs, "tests": ["assert f(1) == 1", "assert f(2) == 4"]}
    assert tally(vote_on_list(solvi, "key: solvi_cli.keys.test_results", row))["groups"] == [
        [1, 2],
        [0],
    ]
    assert_replays(solvi)


@pytest.mark.parametrize(
    ("stop", "replies", "drawn", "support"),
    [
        ("{rule: settled}", "aaaaaaaaa", 5, 5),
        ("{rule: settled}", "abaacaaaa", 7, 5),
        ("{rule: settled}", "abab", 4, 2),
        ("{rule: majority}", "aabacccccc", 5, 3),
        ("{rule: majority}", "aabbcaaccc", 7, 4),
        ("{rule: majority, first: 2, step: 3}", "abcdefg", 7, 1),
        ("{rule: beta}", "a" * 40, 4, 4),
        ("{rule: beta}", "b" + "a" * 39, 7, 6),
        ("{rule: beta, confidence: 0.99, step: 4}", "a" * 40, 8, 8),
    ],
)
def test_stopping_saves_requests_and_never_inflates_the_share(
    solvi, stub, stop, replies, drawn, support
):
    outcome = vote_on_draws(solvi, stub, f"stop: {stop}, on_scattered: first", replies)
    facts = outcome.json["facts"]
    assert len(stub.requests) == tally(outcome)["drawn"] == drawn
    assert facts["items"] == list(replies[:drawn])
    assert facts["best_agreement"] == support / len(replies)
    assert_replays(solvi, stub)


def test_a_vote_is_not_settled_while_a_preferred_candidate_may_come(solvi):
    vote = "stop: {rule: settled}, prefer: {expr: candidate > 0}"
    assert tally(vote_on_list(solvi, vote, [0, 0, 0, 0, 7]))["value"] == 7


@pytest.mark.parametrize(
    "vote", ["", "stop: {rule: beta}", "fields: [a]", "cluster: {model: m, threshold: 0.9}"]
)
def test_a_vote_says_why_its_samples_failed(solvi, stub, vote):
    replies = [failure(400, f"refusal {index}") for index in range(6)]
    outcome = vote_on_draws(solvi, stub, vote, replies, code=3)
    assert "refusal 0" in outcome.answer["why"]
    for index, candidate in enumerate(tally(outcome)["candidates"]):
        assert f"refusal {index}" in candidate["why"]
    assert_replays(solvi, stub)


def test_a_second_vote_on_the_same_generator_gets_every_sample(solvi, stub):
    stub.respond = lambda body: "aaaabbbbb"[body.get("seed", 0)]
    solvi.write(
        "spec.yaml",
        model(stub) + "generators: {items: {model: m, prompt: Say, k: 9}}\n"
        "agreements: {full: {of: items}, best: {of: items, stop: {rule: beta}}}\n"
        "questions: {answer: {expr: best + full == 'ab'}}",
    )
    assert solvi.run({}).answer["answer"] == "yes"
    assert len(stub.requests) == 9
    assert_replays(solvi, stub)


def test_a_vote_does_not_stop_on_the_survivors_of_an_outage(solvi, stub):
    replies = [failure(500), "a", failure(500), *"a" * 17]
    assert tally(vote_on_draws(solvi, stub, "stop: {rule: beta}", replies))["drawn"] == 8


def test_an_outage_is_not_a_vote(solvi, stub):
    replies = ["a", *[failure(500)] * 7]
    outcome = vote_on_draws(solvi, stub, "stop: {rule: majority}", replies, code=4)
    assert outcome.answer["status"] == "abstain"
    assert "best_tally" not in outcome.json["facts"]


def test_the_judge_picks_among_the_tied_and_sees_the_task(solvi, stub):
    replies = ["red", "green", "blue", "blue", "red"]
    stub.will_reply(*[lambda body: replies[body.get("seed", 0)]] * 5, "**2**")
    found = tally(vote_on_draws(solvi, stub, "on_tie: judge, judge: m", replies))
    assert (found["value"], found["outcome"], found["settled_by"]) == ("blue", "tie", "judge")
    assert "Say it" in stub.prompts[-1]
    assert "green" not in stub.prompts[-1]
    assert_replays(solvi, stub)


def test_the_judge_is_not_asked_about_a_clear_vote(solvi, stub):
    vote_on_list(solvi, "judge: m", list("aab"), more=model(stub))
    assert not stub.requests


@pytest.mark.parametrize(
    ("verdict", "code"), [("3", 3), ("0", 3), ("1 or 2", 3), ("my own", 3), (failure(500), 4)]
)
def test_a_judge_that_picks_no_candidate_decides_nothing(solvi, stub, verdict, code):
    stub.will_reply(verdict)
    vote = "judge: m, judge_prompt: 'About {{ topic }}'"
    row = {"items": ["a", "b"], "topic": "cats"}
    assert vote_on_list(solvi, vote, row, more=model(stub), code=code).answer["status"] == "abstain"
    assert stub.prompts[0].startswith("About cats")


def test_prose_is_clustered_and_the_medoid_wins(solvi, stub):
    vectors = {"left": [1, -0.3], "far": [0, 1], "right": [10, 3], "middle": [1, 0]}
    stub.embed = vectors.get
    vote = "cluster: {model: m, threshold: 0.9}"
    found = tally(vote_on_list(solvi, vote, [*vectors, None, " ", "far"], more=model(stub)))
    assert (found["value"], found["groups"], found["share"]) == (
        "middle",
        [[0, 2, 3], [1, 6]],
        3 / 7,
    )
    assert [body["input"] for body in stub.bodies] == [list(vectors)]
    assert_replays(solvi, stub)


CONTRACTS = [
    {"term": 24, "notice": 90, "cap": "$5M"},
    {"term": 24, "notice": 90, "cap": "5 million USD"},
    {"term": 24, "notice": 60, "cap": "$1M"},
    {"term": 12, "notice": 30},
    {"term": 6, "notice": 30},
    {"term": None, "notice": 30},
]


def test_an_assembled_record_goes_through_the_checks(solvi):
    check = "checks: {fits: {expr: \"best['notice'] * 4 == best['term'] * 15\", hard: true, then: {answer: no}}}"  # noqa: E501
    vote = "fields: [term, notice, cap], field_keys: {cap: solvi_cli.keys.number}"
    outcome = vote_on_list(solvi, vote, CONTRACTS, more=check)
    found = tally(outcome)
    assert found["value"] == {"term": 24, "notice": 30, "cap": "$5M"}
    assert (found["synthetic"], found["index"], found["share"]) == (True, -1, 2 / 6)
    assert outcome.answer["status"] == "forced"
    assert_replays(solvi)


def test_coupled_fields_vote_as_a_unit(solvi):
    found = tally(vote_on_list(solvi, "fields: [[term, notice]]", CONTRACTS))
    assert found["value"] == {"term": 24, "notice": 90}
    assert (found["synthetic"], found["written_by"]) == (False, [0, 1])


def test_a_scattered_field_leaves_no_record(solvi):
    outcome = vote_on_list(solvi, "fields: [term, cap]", CONTRACTS, code=3)
    assert "cap: the vote is scattered" in outcome.answer["why"]


def test_a_field_that_most_leave_empty_stays_empty(solvi):
    records = [{"a": 1, "b": None}, {"a": 1, "b": None}, {"a": 1, "b": "made up"}]
    assert tally(vote_on_list(solvi, "fields: [a, b]", records))["value"] == {"a": 1, "b": None}


def test_an_assembled_record_is_validated_by_its_model(solvi, stub):
    solvi.write(
        "shapes.py",
        """
        from pydantic import BaseModel, model_validator

        class Span(BaseModel):
            start: int
            end: int

            @model_validator(mode="after")
            def ordered(self):
                assert self.start < self.end, "it ends before it starts"
                return self
        """,
    )
    spans = itertools.cycle([(5, 6), (5, 7), (1, 3), (2, 3)])
    stub.will_reply(*(json.dumps({"start": a, "end": b}) for a, b in itertools.islice(spans, 4)))
    more = model(stub) + "generators: {items: {model: m, prompt: Say, k: 4, schema: shapes.Span}}"
    outcome = vote_on_list(solvi, "fields: [start, end]", {}, more=more, code=3)
    assert "it ends before it starts" in outcome.answer["why"]


@pytest.mark.parametrize(
    ("vote", "message"),
    [
        ("key: solvi_cli.keys.numbr", "did you mean 'number'"),
        ("cluster: {model: m}", "threshold"),
        ("cluster: {model: m, threshold: 0.9}, key: solvi_cli.keys.text", "in place of"),
        ("on_tie: judge", "name the model"),
        ("judge: nobody", "no model 'nobody'"),
        ("stop: {rule: settled, confidence: 0.9}", "belongs to `rule: beta`"),
        ("fields: [a, [a, b]]", "'a' twice"),
    ],
)
def test_a_bad_agreement_is_refused_at_load(solvi, vote, message):
    stderr = vote_on_list(solvi, vote, ["a"], code=2).stderr
    assert "spec.yaml:" in stderr
    assert message in stderr


def test_a_vote_that_stops_early_can_be_refined(solvi, stub):
    stub.respond = lambda body: "wrong" if len(body["messages"]) == 1 else "right"
    solvi.write(
        "spec.yaml",
        model(stub) + "generators: {items: {model: m, prompt: Say, k: 20}}\n"
        "agreements: {best: {of: items, stop: {rule: beta}}}\n"
        "checks: {fits: {expr: best == 'right', hard: true}}\n"
        f"refine: {{proposer: items}}\n{ASK}",
    )
    assert solvi.run({}).answer["value"] == "right"
    assert len(stub.requests) == 8
    assert_replays(solvi, stub)
