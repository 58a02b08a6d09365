"""`solvi estimate` bounds what a run asks, and asks nothing itself."""

import json

import pytest
from chat_stub import ChatStub, failure

ROWS = [{"topic": "tea"}, {"topic": "coffee " * 100}]
NEVER = {"never": {"expr": "not text", "hard": True, "then": {"use": "no"}}}


@pytest.fixture
def stub():
    with ChatStub() as server:
        yield server


def estimate(solvi, stub, *flags, rows=ROWS, model=(), generator=(), **sections):
    settings = {"url": stub.url, "max_tokens": 100, "price": {"input": 1, "output": 10}}
    spec = {
        "inputs": {"topic": "str"},
        "models": {"a": settings | dict(model), "b": settings},
        "generators": {"text": {"model": "a", "prompt": "{{ topic }}", **dict(generator)}},
        "questions": {"use": {"expr": "True", "returns": "text"}},
    }
    solvi.write("spec.yaml", json.dumps(spec | sections))
    result = solvi.run(*rows, command="estimate", flags=flags)
    assert not stub.requests
    return result


def test_the_worst_case_has_every_retry(solvi, stub):
    model = {"retries": 2, "concurrency": 5}
    found = estimate(solvi, stub, "--seconds-per-request", 2, model=model, generator={"k": 5}).json
    assert (found["requests"], found["worst_case_requests"]) == (10, 30)
    assert (found["seconds"], found["estimated_seconds"]) == (4, 12)
    assert found["output_tokens"] == 1000 and 3500 < found["input_tokens"] < 4500
    assert found["worst_case_cost"] == pytest.approx(3 * (found["input_tokens"] + 10_000) / 1e6)
    stub.respond = failure(500, retry_after=0)
    solvi.run(ROWS[0])  # with more rows, it would soon stop
    assert len(stub.requests) == 30 / 2


@pytest.mark.parametrize(
    "shape",
    [
        {"checks": NEVER, "refine": {"proposer": "text", "first": "b", "rounds": 4}},
        {"checks": NEVER, "refine": {}, "generator": {"prompt": "{{ feedback }}", "k": 2}},
        {"checks": NEVER, "refine": {}},
        {
            "checks": NEVER,
            "search": {"space": ["x", "y", "z"], "into": "word"},
            "generator": {"prompt": "{{ word }}"},
        },
        {
            "checks": NEVER,
            "search": {"space": {"domains": {"word": ["x", "y"], "size": [1, 2]}}},
            "generator": {"prompt": "{{ word }} {{ size }}"},
        },
        {
            "checks": NEVER,
            "search": {"space": ["x", "y"], "into": "text"},
            "refine": {"proposer": "text"},
        },
        {
            "generator": {"k": 3},
            "agreements": {"best": {"of": "text", "judge": "b"}},
            "questions": {"use": {"expr": "True", "returns": "best"}},
        },
        {"questions": {"use": {"decider": {"about": "topic", "model": "b"}}}},
    ],
)
def test_it_counts_what_a_run_that_never_succeeds_asks(solvi, stub, shape):
    found = estimate(solvi, stub, **shape).json
    stub.respond = lambda body: failure(400) if "logprobs" in body else f"take {body.get('seed')}"
    for row in ROWS:  # apart, or their equal requests would be sent once
        solvi.run(row)
    asked = [body["model"] for body in stub.bodies]
    winners = len(ROWS) * ("search" in shape and "refine" not in shape)  # each is asked once more
    assert found["requests"] == len(asked) + winners
    assert set(found["models"]) == set(asked)


def test_what_has_no_bound_is_unknown_and_a_bad_row_is_named(solvi, stub):
    model = {"max_tokens": None, "requests_per_minute": 1}
    result = estimate(solvi, stub, rows=[*ROWS, {"topic": []}], model=model)
    assert (result.code, result.json["cost"], result.json["seconds"]) == (2, None, 120)
    assert "max_tokens" in result.json["notes"][0] and "rows.jsonl:3" in result.stderr
    assert "unknown" in solvi.in_terminal("estimate", "spec.yaml", "rows.jsonl")[1]
