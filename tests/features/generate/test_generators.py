"""Facts that a model writes, their record, and its replay."""

import json

import pytest
from chat_stub import ChatStub, Response, completion, failure

ROW = {"topic": "tea"}
PERSON = {
    "type": "object",
    "properties": {"age": {"$ref": "#/$defs/age"}, "name": {"type": "string", "pattern": "^[A-Z]"}},
    "required": ["age", "name"],
    "additionalProperties": False,
    "$defs": {"age": {"type": "integer", "minimum": 0}},
}


@pytest.fixture
def stub():
    with ChatStub() as server:
        yield server


def write_spec(solvi, stub, **generator):
    model = {"url": stub.url, "concurrency": 1, "retries": 0}
    spec = {
        "models": {"a": {**model, "model": "${MODEL:-m1}"}, "b": {**model, "model": "m2"}},
        "generators": {"text": {"model": "a", "prompt": "On {{ topic }}", **generator}},
        "questions": {"use": {"expr": "True", "returns": "text"}},
    }
    solvi.write("spec.yaml", json.dumps(spec))


def outcomes(solvi, stub, replies, row=ROW, **generator):
    """Each reply's value, or why it was rejected. The trace must replay."""
    stub.will_reply(*replies)
    write_spec(solvi, stub, k=len(replies), **generator)
    values = solvi.run(row).answer["value"]
    assert solvi("replay", "traces.jsonl").json["ok"] and len(stub.requests) == len(replies)
    samples = solvi.decisions()[0]["notes"]["text"]["samples"]
    return [sample.get("rejected", value) for sample, value in zip(samples, values, strict=True)]


def sampling(stub):
    return [(body.get("temperature"), body.get("seed")) for body in stub.bodies]


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        ({}, [(0, None)]),
        ({"temperature": 0.3}, [(0.3, None)]),
        ({"k": 3}, [(0, None), (0.8, 1), (0.8, 2)]),
        ({"k": 2, "seeds": False, "temperature": 1}, [(1, None), (1, None)]),
        ({"k": 2, "temperature": None}, [(None, None), (None, 1)]),
    ],
)
def test_how_samples_are_asked_for(solvi, stub, settings, sent):
    write_spec(solvi, stub, **settings)
    assert solvi.run(ROW).answer["value"] == (["ok"] * len(sent) if "k" in settings else "ok")
    assert sampling(stub) == sent


def test_one_candidate_from_each_model(solvi, stub):
    stub.respond = lambda body: body["model"]
    write_spec(solvi, stub, model=["b", "a"])
    assert solvi.run(ROW).answer["value"] == ["m2", "m1"]
    assert sampling(stub) == [(0, None)] * 2


def test_a_reply_is_taken_only_whole_and_without_its_reasoning(solvi, stub):
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "parts"}]
    assert outcomes(
        solvi,
        stub,
        [
            "<think>hm</think>\n tagged",
            completion("field", reasoning_content="hm"),
            completion(parts),
            Response(b"\n\n " + json.dumps(completion("padded \ud800", None, None).body).encode()),
            completion("SELECT", finish="length"),
            completion(None, refusal="no"),
            completion(None),
            "<think>for ever",
            failure(422, "too long"),
        ],
    ) == [
        "tagged",
        "field",
        "parts",
        "padded \ud800",
        "the reply was cut off (max_tokens)",
        "the model refused: no",
        "the reply is empty",
        "the reply is empty: it holds only reasoning",
        "the server refused the request: HTTP 422: too long",
    ]


def test_a_lone_rejected_reply_makes_the_question_abstain(solvi, stub):
    stub.respond = completion("SELECT", finish="length")
    write_spec(solvi, stub)
    result = solvi.run(ROW)
    assert result.code == 3 and "text: the reply was cut off" in result.answer["why"]


@pytest.mark.parametrize(("lost", "code"), [(1, 0), (2, 4)])
def test_an_outage_is_not_a_vote(solvi, stub, lost, code):
    stub.will_reply(*[failure(500)] * lost)
    write_spec(solvi, stub, k=4)
    result = solvi.run(ROW)
    assert result.code == code
    assert result.answer.get("value") == ([None, "ok", "ok", "ok"] if code == 0 else None)


def test_prompts_are_turns_or_a_function_and_data_is_no_template(solvi, stub):
    turns = [{"role": "system", "content": "Be brief"}, {"role": "user", "content": "{{ topic }}"}]
    write_spec(solvi, stub, prompt=turns)
    solvi.run({"topic": "{{ 7 * 7 }}"})
    solvi.write("p.py", "def ask(topic): return topic and [{'role': 'user', 'content': topic * 2}]")
    write_spec(solvi, stub, prompt={"call": "p.ask"})
    result = solvi.run(ROW, {"topic": 0})
    assert stub.prompts == ["Be brief\n{{ 7 * 7 }}", "teatea"]
    assert "its prompt function returned 0" in result.rows[1]["answers"]["use"]["why"]


def test_a_parser_reads_facts_and_rejects_by_raising_or_with_none(solvi, stub):
    solvi.write("p.py", "def read(text, topic): return topic * int(text) or None")
    good, none, raised = outcomes(solvi, stub, ["2", "0", "two"], parse="p.read")
    assert good == "teatea" and "it returned None" in none and "ValueError" in raised


def test_json_is_held_to_the_schema_which_the_model_is_shown(solvi, stub):
    person = '{"age": 3, "name": "Al"}'
    mismatch = "the reply does not match the schema: "
    expected = {
        f"```json\n{person}\n```": json.loads(person),
        f"Here it is: {person}": "the reply is not JSON",
        '{"age": 3, "name": "Al",}': "the reply is not JSON",
        '{"age": NaN}': "the reply is not JSON: NaN is not a JSON number",
        '{"age": 1e999}': "the reply's number 1e999 is too large",
        '{"age": -1, "age": 1}': 'the reply\'s JSON has the key "age" twice',
        "[" * 5000 + "]" * 5000: "the reply's JSON is nested too deeply",
        '{"age": -1, "name": "al"}': mismatch
        + 'age breaks minimum 0; name must match the pattern "^[A-Z]"',
        '{"age": true, "x": 1}': mismatch
        + 'age must be of type "integer"; the value has properties that are not allowed: "x"; '
        'the value lacks the required property "name"',
    }
    found = outcomes(solvi, stub, [*expected], schema=PERSON, response_format="json_schema")
    assert found == [*expected.values()]
    assert json.dumps(PERSON) in stub.prompts[0]
    sent = stub.bodies[0]["response_format"]["json_schema"]
    assert (sent["schema"], sent["strict"]) == (PERSON, True)


@pytest.mark.parametrize(
    ("reply", "settings"),
    [
        ('{"price": NaN}', {"parse": "json.loads", "schema": {"type": "object"}}),
        ('{"price": Infinity}', {"parse": "json.loads", "schema": "shapes.Offer"}),
        ('{"price": "NaN"}', {"schema": "shapes.Offer"}),
    ],
)
def test_nan_gets_past_no_schema(solvi, stub, reply, settings):
    solvi.write("shapes.py", "import pydantic\nclass Offer(pydantic.BaseModel):\n  price: float")
    bad, good = outcomes(solvi, stub, [reply, '{"price": 2}'], **settings)
    assert "not JSON" in bad and good == {"price": 2}


@pytest.mark.parametrize(
    "schema", [{"enum": ["tea", "1"]}, {"type": ["string", "null"], "maxLength": 3}]
)
def test_a_parsers_text_is_held_to_a_schema_of_text_as_it_is(solvi, stub, schema):
    parse = {"expr": "reply.lower()"}
    *good, bad = outcomes(solvi, stub, ["Tea", "1", "Cola"], parse=parse, schema=schema)
    assert good == ["tea", "1"] and "does not match the schema" in bad


def test_a_pydantic_model_is_a_schema(solvi, stub):
    solvi.write(
        "shapes.py",
        """
        from datetime import date
        from pydantic import BaseModel, Field
        class Visit(BaseModel, strict=True):
            day: date
            guests: int = Field(ge=1)
        """,
    )
    replies = ['So:\n```\n{"day": "2026-03-04", "guests": 2}\n```', '{"guests": 0}']
    parse = "solvi_cli.parsers.code_block"
    assert outcomes(solvi, stub, replies, schema="shapes.Visit", parse=parse) == [
        {"day": "2026-03-04", "guests": 2},
        "the reply does not match the schema: day is required; "
        "guests breaks greater_than_equal ge 1",
    ]
    assert "response_format" not in stub.bodies[0]


@pytest.mark.parametrize("schema", ["remote", "file", {"type": "text"}, "json.loads"])
def test_a_schema_that_cannot_be_checked_is_a_spec_error(solvi, stub, schema):
    fetched = []
    stub.verify_request = lambda *_: fetched.append(1)
    file = solvi.write("other.json", "{}")
    refs = {"remote": {"$ref": f"{stub.url}/other.json"}, "file": {"$ref": file.as_uri()}}
    write_spec(solvi, stub, schema=refs.get(str(schema), schema))
    result = solvi.run(ROW)
    assert (result.code, fetched) == (2, []) and "spec.yaml:1" in result.stderr


def test_quotes_must_be_in_the_text_and_their_offsets_are_kept(solvi, stub):
    replies = [
        json.dumps({"items": [{"source": source} for source in sources]})
        for sources in (["tea 30", 4.5], ["tea 3"], [""], [None])
    ]
    quotes = {"text": "topic", "fields": ["items.*.source"]}
    good, *bad = outcomes(solvi, stub, [*replies, "{}"], {"topic": "Ω tea 30, 4.50"}, quotes=quotes)
    assert good == json.loads(replies[0])
    assert all("a quote is not in the text" in why for why in bad[:3]) and "no items" in bad[3]
    assert solvi.decisions()[0]["notes"]["text"]["samples"][0]["quotes"] == [
        {"field": "items.0.source", "quote": "tea 30", "start": 2, "end": 8},
        {"field": "items.1.source", "quote": "4.50", "start": 10, "end": 14},
    ]


@pytest.mark.parametrize(
    ("change", "env"),
    [
        ({"prompt": "About {{ topic }}"}, {}),
        ({"parse": {"expr": "reply.upper()"}}, {}),
        ({"max_tokens": 5}, {}),
        ({}, {"MODEL": "m9"}),
    ],
)
def test_replay_sees_a_changed_prompt_parser_or_model(solvi, stub, change, env):
    write_spec(solvi, stub)
    solvi.run(ROW, env={"MODEL": "m7"})
    assert solvi("replay", "traces.jsonl").code == 0
    write_spec(solvi, stub, **change)
    replay = solvi("replay", "traces.jsonl", env=env)
    assert (replay.code, replay.json["mismatches"][0]["step"]) == (1, "text")
    assert len(stub.requests) == 1


def test_rerun_asks_the_server_again(solvi, stub):
    stub.will_reply("same", "same", "other")
    write_spec(solvi, stub)
    solvi.run(ROW)
    assert [solvi("replay", "traces.jsonl", "--rerun").code for _ in range(2)] == [0, 1]
