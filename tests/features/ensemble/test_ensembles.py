"""Ensembles, through the command."""

import json

import pytest
from chat_stub import ChatStub, failure

DRAW = json.dumps({"go": True, "x": 0.5})
FUNCTIONS = """decide: {expr: "candidate['go']"}, components: {expr: "{'x': candidate['x']}"}"""


@pytest.fixture
def stub():
    with ChatStub(DRAW) as server:
        yield server


def write_spec(solvi, stub=None, options="", k=24):
    drawing = stub and (
        f"models: {{m: {{url: '{stub.url}', retries: 0, concurrency: 32, max_tokens: 99}},"
        f" other: {{url: '{stub.url}', retries: 0}}}}\n"
        f"generators: {{draws: {{model: m, prompt: Go?, schema: {{type: object}}, k: {k}}}}}\n"
    )
    solvi.write(
        "spec.yaml",
        f"{drawing or ''}ensembles:\n  view: {{of: draws, {FUNCTIONS}, {options}}}\n"
        'questions: {answer: {expr: "True", returns: view}}',
    )


def run(solvi, row=None, code=0):
    outcome = solvi.run(row or {}, flags=["--facts"])
    assert outcome.code == code, outcome.stderr
    return outcome


def assert_refused(outcome, why):
    assert why in outcome.answer["why"]
    assert not any(fact.startswith("view") for fact in outcome.json["facts"])


def test_draws_come_in_waves_and_failures_are_counted_by_cause(solvi, stub):
    stub.delay = 0.02
    stub.will_reply(failure(500), "prose", "{}", json.dumps({"go": False, "x": 0.7}))
    write_spec(solvi, stub, "max_workers: 5, min_parsed: 20, grid: 0.1, agreement_target: 0.5")
    facts = run(solvi).json["facts"]
    result = facts["view_ensemble"]
    assert len(stub.requests) == 24
    assert stub.most_in_flight <= 5
    assert all(
        body | {"n": 1} == stub.bodies[0] | {"n": 1} and "seed" not in body for body in stub.bodies
    )
    assert (facts["view"], facts["view_agreement"]) == (json.loads(DRAW), 20 / 24)
    assert (result["agreement"], result["certified"]) == (20 / 21, True)
    assert result["fail_counts"] == {"http": 1, "json": 1, "projection": 1}
    assert (result["location"], result["grid_adherence"]) == ({"x": 0.5}, {"x": 1})
    assert (result["temperature"], result["max_tokens"]) == (0.8, 99)
    assert "sampled_at" in json.dumps(solvi.decisions())
    assert "sampled_at" not in result
    assert solvi("replay", "traces.jsonl").code == 0
    assert len(stub.requests) == 24


def test_waves_that_agree_only_within_show_dependence(solvi, stub):
    stub.will_reply(*[json.dumps({"go": False, "x": 0})] * 12)
    write_spec(solvi, stub, "max_workers: 12")
    assert run(solvi).json["facts"]["view_ensemble"]["draw_dependence"] == 1


def test_a_rejected_credential_stops_the_waves(solvi, stub):
    stub.respond = failure(401)
    write_spec(solvi, stub, k=64)
    assert_refused(run(solvi, code=4), "401")
    assert len(stub.requests) <= 8


def test_too_many_lost_draws_are_an_outage(solvi, stub):
    stub.will_reply(DRAW, *[failure(500)] * 3)
    write_spec(solvi, stub, "min_parsed: 1, max_transport_failure_ratio: 0.1")
    assert_refused(run(solvi, code=4), "got no reply")
    assert len(stub.requests) == 8


def test_a_budget_that_cannot_cover_the_draws_buys_none(solvi, stub):
    write_spec(solvi, stub, "max_total_requests: 24, reference: other")
    assert_refused(run(solvi, code=4), "needs 25")
    assert not stub.requests


def test_too_few_usable_draws_are_refused(solvi, stub):
    stub.will_reply("{}")
    write_spec(solvi, stub)
    assert_refused(
        run(solvi, code=3), "23 usable draws of 24, below min_parsed=24; most often: Key"
    )


@pytest.mark.parametrize(("mode", "asked"), [("fixed", 1), ("per_draw", 24)])
def test_the_reference_is_compared_and_does_not_vote(solvi, stub, mode, asked):
    stub.respond = lambda body: json.dumps({"go": body["model"] == "m", "x": 1})
    write_spec(solvi, stub, f"reference: other, reference_mode: {mode}")
    result = run(solvi).json["facts"]["view_ensemble"]
    assert (len(stub.requests), result["agreement"]) == (24 + asked, 1)
    assert (result["reference"]["decision"], result["reference"]["agreement"]) == (False, 0)
    assert solvi("replay", "traces.jsonl").code == 0


def test_a_list_gives_the_same_result_in_any_order(solvi):
    draws = [{"go": n % 2 == 0, "x": n % 2} for n in range(30)] + [None, {"go": True, "x": "a"}]
    write_spec(solvi, options="grid: 0.1")
    first, second = (run(solvi, {"draws": order}).json["facts"] for order in (draws, draws[::-1]))
    result = first["view_ensemble"]
    assert first == second
    assert (result["multimodal"], result["location"], result["decision"]) == (["x"], {}, False)
    assert result["fail_counts"] == {"missing": 1, "projection": 1}
    write_spec(solvi, options="grid: 0.1, multimodal_action: raise")
    assert_refused(run(solvi, {"draws": draws}, code=3), "separate clusters on: x")


@pytest.mark.parametrize(
    ("options", "k", "message"),
    [
        ("agreement_target: 0.95", 51, "52 unanimous"),
        ("agreement_target: 0.95, tail: two_sided", 72, "73 unanimous"),
        ("", 10, "min_parsed is 24"),
        ("draws: 30", 30, "set `k:` there"),
    ],
)
def test_an_impossible_ensemble_is_refused_at_load(solvi, stub, options, k, message):
    write_spec(solvi, stub, options, k)
    assert message in run(solvi, code=2).stderr
    assert not stub.requests


def test_estimate_shows_the_draws_that_a_split_needs(solvi, stub):
    write_spec(solvi, stub, "min_cluster_draws: 12")
    solvi.write("rows.jsonl", [{}])
    needs = solvi("estimate", "spec.yaml", "rows.jsonl").json["ensembles"]["view"]
    assert (needs["fewest_draws_for_a_split"], needs["most_occupied_points_for_a_split"]) == (
        12,
        16,
    )
