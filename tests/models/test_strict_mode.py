"""`strict: true` goes only with a schema that OpenAI's strict mode takes."""

import json
from decimal import Decimal

import pytest
from chat_stub import ChatStub
from pydantic import BaseModel, Field

from solvi_cli.models.strict_mode import fit_strict_mode


class Line(BaseModel, extra="forbid"):
    amount: Decimal
    tags: set[str]


class Order(BaseModel, extra="forbid"):
    line: Line = Field(description="The first line")


def sent(schema):
    wanted = {"type": "json_schema", "json_schema": {"strict": True, "schema": schema}}
    return fit_strict_mode({"response_format": wanted})["response_format"]["json_schema"]


def closed(**properties):
    rules = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **rules}


def test_a_pydantic_model_stays_strict_without_what_strict_mode_refuses():
    schema = Order.model_json_schema()
    fitted = sent(schema)
    assert fitted["strict"]
    assert fitted["schema"]["properties"]["line"] == {
        "description": "The first line",
        "anyOf": [{"$ref": "#/$defs/Line"}],
    }
    assert not any(refused in str(fitted) for refused in ("uniqueItems", "(?!"))
    assert schema == Order.model_json_schema()


def test_the_server_gets_the_fitted_schema_and_the_reply_is_held_to_the_whole_one(solvi):
    schema = closed(tags={"type": "array", "items": {"type": "integer"}, "uniqueItems": True})
    generator = {"model": "m", "prompt": "{{ n }}", "response_format": "json_schema"}
    with ChatStub('{"tags": [1, 1]}') as stub:
        spec = {
            "models": {"m": {"url": stub.url}},
            "generators": {"said": generator | {"schema": schema}},
            "questions": {"use": {"expr": "True", "returns": "said"}},
        }
        solvi.write("spec.yaml", json.dumps(spec))
        assert "uniqueItems" in solvi.run({"n": 1}).answer["why"]
    assert stub.bodies[0]["response_format"]["json_schema"] == {"name": "reply", **sent(schema)}
    assert solvi("replay").code == 0


def test_a_property_may_be_named_like_a_keyword():
    schema = closed(oneOf={"type": "string", "format": "date"}, default={"type": "null"})
    assert sent(schema) == {"strict": True, "schema": schema}


@pytest.mark.parametrize(
    "field",
    [
        {"oneOf": [{"type": "string"}, {"type": "null"}]},
        {"type": "string", "not": {"const": ""}},
        {"type": "array"},
        {"type": "array", "items": {}},
        {"type": "array", "prefixItems": [{"type": "string"}], "items": {"type": "string"}},
        {"type": ["object", "null"]},
        {"$ref": "#/properties/other"},
        {"$ref": "#", "maxLength": 3},
        {"type": "integer", "enum": list(range(1001))},
        True,
    ],
)
def test_what_strict_mode_cannot_express_is_sent_whole_and_not_strict(field):
    assert sent(closed(a=field)) == {"strict": False, "schema": closed(a=field)}
