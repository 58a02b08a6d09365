"""JSON and response bodies, with seeded random input."""

import json
import os
import random
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import pytest
from chat_stub import completion

from solvi_cli.errors import SpecError
from solvi_cli.features.generate.schema import JsonSchema
from solvi_cli.features.generate.strict_json import read_json, unfenced
from solvi_cli.models.faults import Fault
from solvi_cli.models.reply import Rejected, Reply
from solvi_cli.models.request import Request
from solvi_cli.models.wire import read_body


def test_damaged_json_is_rejected_or_means_what_it_says():
    rng, whole = random.Random(2), '```json\n{"a": [1, -2.5e3, "é\\n", null], "b": {}}\n```'
    for _ in range(2000):
        at = rng.randrange(len(whole))
        text = (
            whole[:at] + rng.choice(["", "`", '"', "NaN", "9" * 5000, "\ud800"]) + whole[at + 1 :]
        )
        with suppress(Rejected):
            value = read_json(unfenced(text))
            inner = text[text.index("{") : text.rindex("}") + 1]
            assert value in (json.loads(inner), json.loads(inner, parse_float=Decimal))


def test_any_response_body_is_a_fault_or_a_reply_that_can_be_stored():
    rng = random.Random(3)
    junk = [None, True, -1, 1e400, 10**400, "", "x", [], [[]], {}, {"a": 1}, float("nan")]

    def damaged(node):
        if rng.random() < 0.06:
            return rng.choice(junk)
        if isinstance(node, dict):
            return {key: damaged(child) for key, child in node.items()}
        return [damaged(child) for child in node] if isinstance(node, list) else node

    chat = completion("hi", probabilities={"a": 0.5, "b": 0.2}, refusal=None).body
    cases = [
        (chat | {"error": None}, Request("m", {})),
        (
            {"data": [{"index": 0, "embedding": [1, 2]}]},
            Request("m", {"input": "a"}, 0, "embeddings"),
        ),
    ]
    for body, request in cases * 2000:
        with suppress(Fault):
            (reply,) = read_body(damaged(body), request)
            stored = json.dumps(reply.to_json(), allow_nan=False)
            assert Reply.from_json(json.loads(stored)) == reply


@pytest.mark.skipif("SOLVI_DATA" not in os.environ, reason="needs the JSON Schema Test Suite")
def test_the_json_schema_test_suite():
    checked = refused = 0
    for file in Path(os.environ["SOLVI_DATA"]).glob("json_schema_suite/draft2020-12/*.json"):
        for group in json.loads(file.read_text()):
            try:
                schema = JsonSchema(group["schema"], ())
            except SpecError:
                assert "localhost:1234" in json.dumps(group["schema"]), group["description"]
                refused += len(group["tests"])
                continue
            for case in group["tests"]:
                valid, text = False, json.dumps(case["data"])
                with suppress(Rejected):
                    schema.check(read_json(text), text)
                    valid = True
                assert valid == case["valid"], (group["description"], case["description"])
                checked += 1
    print(f"{checked} verdicts as expected; {refused} cases refused when the schema loads")
    assert checked > 1200
