"""A number in a reply keeps every digit."""

import json

import pytest

LOCAL = """
from datetime import date
from decimal import Decimal
from pydantic import BaseModel

class Paid(BaseModel):
    amounts: list[Decimal]
    rate: float

class Strict(Paid, strict=True):
    day: date

def write(body):
    return (
        '{"amounts": [12345678901234567.89, 0.1234567890123456789], '
        '"rate": 0.10000000000000001, "day": "2026-04-03"}'
    )
"""
NUMBERS = {"type": "array", "items": {"type": "number", "minimum": 0}}


@pytest.mark.parametrize(
    "schema", ["local.Paid", "local.Strict", {"properties": {"amounts": NUMBERS}}]
)
def test_no_digit_is_lost(solvi, schema):
    solvi.write("local.py", LOCAL)
    quotes = {"text": "text", "fields": ["amounts"]}
    spec = {
        "models": {"m": {"call": "local.write"}},
        "generators": {"paid": {"model": "m", "prompt": "?", "schema": schema, "quotes": quotes}},
        "questions": {"use": {"expr": "True", "returns": "paid"}},
    }
    solvi.write("spec.yaml", json.dumps(spec))
    value = solvi.run({"text": "12,345,678,901,234,567.89 and 0.1234567890123456789"}).answer[
        "value"
    ]
    assert value["amounts"] == ["12345678901234567.89", "0.1234567890123456789"]
    assert value["rate"] == 0.1
    assert solvi("replay").code == 0
