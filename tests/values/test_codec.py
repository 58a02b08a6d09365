"""Values come back from a trace exactly as they went in."""

import dataclasses
import enum
import json
import random
import typing
from collections import Counter, OrderedDict, deque
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy
import pydantic
import pytest

from solvi_cli import Fail
from solvi_cli.values.codec import Unrecordable, decode, encode
from solvi_cli.values.copying import private_copy
from solvi_cli.values.display import shown
from solvi_cli.values.jsontext import dumps, loads


class Colour(enum.Enum):
    RED = (1, 2)


class Pair(typing.NamedTuple):
    left: object


@dataclasses.dataclass(frozen=True, slots=True)
class Box:
    content: object


class Model(pydantic.BaseModel):
    content: typing.Any = pydantic.Field(alias="Content")


SCALARS = [
    *(None, True, False, 0, 1, -(2**80), 1.0, -0.0, 1e300, float("nan"), float("-inf")),
    *("", "$decimal", "é\u2028\x00", "\ud800", b"\xff", Decimal("1.50"), Decimal("NaN")),
    *(date(2027, 1, 2), time(1, 2, tzinfo=UTC), timedelta(-1, 5, 7), datetime(2027, 1, 2)),
    datetime(2026, 10, 25, 2, 30, tzinfo=ZoneInfo("Europe/Oslo"), fold=1),
    datetime(2027, 1, 2, tzinfo=timezone(timedelta(hours=5, minutes=30))),
    *(Fraction(1, 3), 1j, UUID(int=7), Path("a/b"), range(1, 9, 2), Colour.RED, Fail("why")),
]


def some_value(chance, depth=0):
    if depth > 3 or chance.random() < 0.3:
        return chance.choice(SCALARS)
    items = [some_value(chance, depth + 1) for _ in range(chance.randrange(4))]
    keys = chance.sample([*SCALARS, "a", "b", "$set", "$dict", (1, "a")], len(items))
    first = items[0] if items else None
    pairs = list(zip(keys, items, strict=True))
    return chance.choice(
        [
            *(items, tuple(items), deque(items), dict(pairs), OrderedDict(pairs), Counter(keys)),
            *({"$date": first}, {"a": first, "$b": 1}, set(keys[:1]), frozenset(keys[:1])),
            *([{"a": first, "b": 1.5}] * 8, [dict.fromkeys(keys, 1)] * 8, [{"$set": 1}] * 8),
            *(Pair(first), Box(first), Model(Content=first), bytearray(b"x")),
        ]
    )


def find_type(name):
    return globals().get(name.partition(":")[2])


def through_a_line(value):
    line = dumps(encode(value))
    json.loads(line, parse_constant=pytest.fail)
    return decode(loads(line), find_type)


def test_random_values_round_trip_and_can_be_shown():
    chance = random.Random(1)
    for _ in range(3000):
        value = some_value(chance)
        assert repr(through_a_line(value)) == repr(value) == repr(private_copy(value))
        assert dumps(shown(encode(value)))


def test_huge_ints_and_arrays_round_trip():
    assert through_a_line([7**20_000]) == [7**20_000]
    for value in numpy.arange(6, dtype="f4").reshape(2, 3), numpy.int16(3), numpy.float64("nan"):
        assert repr(through_a_line(value)) == repr(value)


def test_a_set_is_written_alike_in_any_order():
    one, other = set(range(0, 32, 8)), set(range(24, -1, -8))
    assert list(one) != list(other)
    assert encode(one) == encode(other)


def test_what_cannot_come_back_is_refused():
    loop = []
    loop.append(loop)
    for value in loop, object(), iter([]), len, [{"deep": type("Odd", (str,), {})()}]:
        with pytest.raises(Unrecordable):
            encode(value)


def test_damaged_values_raise_one_kind_of_error():
    chance = random.Random(2)
    tags = {
        tag
        for _ in range(500)
        if isinstance(tree := encode(some_value(chance)), dict)
        for tag in tree
    }
    refused = 0
    for tag in sorted(tags | {"$numpy", "$int", "$unknown"}):
        for body in None, 1, "x", "x[y]", [], [[]], [1e308] * 3, {}, {"type": "m:Box", "fields": 1}:
            try:
                decode({tag: body}, find_type)
            except Unrecordable:
                refused += 1
    assert refused > 100
