"""Reasoning, quotes, JSON and response bodies, by example and with seeded random input."""

import json
import os
import random
from contextlib import suppress
from pathlib import Path

import pytest
from chat_stub import completion

from solvi_cli.errors import SpecError
from solvi_cli.features.generate.quotes import find_quote
from solvi_cli.features.generate.schema import JsonSchema
from solvi_cli.features.generate.strict_json import read_json, unfenced
from solvi_cli.models.faults import Fault
from solvi_cli.models.reply import Rejected, Reply
from solvi_cli.models.request import Request
from solvi_cli.models.wire import read_body


@pytest.mark.parametrize(
    ("quote", "text", "span"),
    [
        ("3", "30 13 3.5 0.3 1,3 -3 .3 3rd", None),
        ("3", "30, then 3.", (9, 10)),
        ("300", "1,300 or 1'300 or 1\u202f300", None),
        ("1,", "1,300", None),
        ("40", "-$40", None),
        ("$40", "-$40", None),
        ("15", "10-15", (3, 5)),
        ("paid", "unpaid", None),
        ("Paid", "paid", None),
        ("can", "can't", None),
        ("cafe", "cafe\u0301", None),
        ("a.c", "abc", None),
        ("(net)", "sum(net)x", (3, 8)),
        ("a a", "ba a a", (3, 6)),
        ("東京", "私は東京に", (2, 4)),
        ("a\nb", "a\r\nb", (0, 4)),
        (" ", "a b", None),
        (1300, "1,300.00", (0, 8)),
        (-2.5, "2.5 −2.50", (4, 9)),
        (True, "True 1", None),
    ],
)
def test_a_quote_is_found_as_whole_words_and_numbers(quote, text, span):
    assert find_quote(quote, text) == span


def test_any_run_of_whole_words_is_found_and_no_piece_of_one():
    rng = random.Random(1)
    for _ in range(300):
        words = rng.choices(["tea", "é7", "1,250.75", "-30", "(x)", "$4", "a*b", "Ω"], k=8)
        text, start = " ".join(words), rng.randrange(8)
        quote = " ".join(words[start : start + rng.randint(1, 3)])
        assert text[slice(*find_quote(quote, text))] == quote
        assert find_quote(rng.choice(["te", "7", "250", "1,250", "75", "30", "3"]), text) is None


def test_damaged_json_is_rejected_or_means_what_it_says():
    rng, whole = random.Random(2), '```json\n{"a": [1, -2.5e3, "é\\n", null], "b": {}}\n```'
    for _ in range(2000):
        at = rng.randrange(len(whole))
        text = (
            whole[:at] + rng.choice(["", "`", '"', "NaN", "9" * 5000, "\ud800"]) + whole[at + 1 :]
        )
        with suppress(Rejected):
            value = read_json(unfenced(text))
            assert value == json.loads(text[text.index("{") : text.rindex("}") + 1])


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
            reply = read_body(damaged(body), request)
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
