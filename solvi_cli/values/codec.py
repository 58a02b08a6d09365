"""Python values as JSON trees that give them back exactly.

What JSON cannot say is an object with one key that starts with `$`, such as {"$decimal": "1.50"}.
"""

import sys
from base64 import b64decode, b64encode
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Collection, Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from itertools import chain
from math import isfinite
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID

from solvi_cli.errors import Undecided
from solvi_cli.values.copying import cells_of
from solvi_cli.values.document import Document
from solvi_cli.values.fail import Fail
from solvi_cli.values.jsontext import Json, canonical
from solvi_cli.values.objects import FindType, fields_of, rebuild, type_name

MAX_DEPTH = 100
PLAIN: frozenset[type] = frozenset({str, int, bool, type(None)})
_TEXT = frozenset({str})
_SCALARS_OF_JSON = PLAIN | {float}
_MANY = 8  # items, from which on checking them in bulk is quicker


class Unrecordable(Undecided):
    """A value that a trace could not give back."""


def encode(value: Any, depth: int = 0) -> Json:
    """A snapshot of `value` that shares nothing mutable with it."""
    kind = type(value)
    if kind in PLAIN:
        return value
    if kind is list and depth < MAX_DEPTH:
        return _encode_items(value, depth + 1)
    if (kind is dict or kind is defaultdict) and depth < MAX_DEPTH:
        return encode_dict(value, depth + 1)
    if kind is float:
        return value if isfinite(value) else {"$float": str(Decimal(value))}
    if scalar := _SCALARS.get(kind):
        return {scalar[0]: scalar[1](value)}
    if depth >= MAX_DEPTH:
        raise Unrecordable(f"it contains itself or is nested more than {MAX_DEPTH} levels deep")
    return _encode_other(value, depth + 1)


def _encode_items(items: Collection[Any], depth: int) -> list[Json]:
    if PLAIN.issuperset(map(type, items)):
        return list(items)
    if len(items) >= _MANY:
        kinds = set(map(type, items))
        if _are_json(items, kinds):
            return list(items)
        if kinds == {dict} and depth < MAX_DEPTH and _is_table(items):
            return list(map(dict.copy, items))
    return [encode(item, depth) for item in items]


def _are_json(values: Iterable[Any], kinds: set[type]) -> bool:
    """Whether these values, of these types, stand for themselves. No Python runs for each."""
    if kinds <= PLAIN:
        return True
    floats = values if len(kinds) == 1 else filter(float.__instancecheck__, values)
    return kinds <= _SCALARS_OF_JSON and isfinite(sum(floats))


def _is_table(records: Collection[dict[Any, Any]]) -> bool:
    """Whether these are flat JSON objects."""
    if 1 in map(len, records) or not _TEXT.issuperset(map(type, chain.from_iterable(records))):
        return False  # one key alone could be a tag
    cells = list(cells_of(records))
    return _are_json(cells, set(map(type, cells)))


def encode_dict(
    value: dict[Any, Any], depth: int, encode_item: Callable[[Any, int], Json] = encode
) -> Json:
    tree = dict(value)
    for key, item in value.items():
        if type(item) not in PLAIN and not (type(item) is float and isfinite(item)):
            tree[key] = encode_item(item, depth)
    if _TEXT.issuperset(map(type, tree)) and (len(tree) != 1 or not tag_of(tree)):
        return tree
    return {"$dict": [[encode(key, depth), item] for key, item in tree.items()]}


def _encode_pairs(value: dict[Any, Any], depth: int) -> list[Json]:
    return [[encode(key, depth), encode(item, depth)] for key, item in value.items()]


def _encode_other(value: Any, depth: int) -> Json:
    kind = type(value)
    if kind in (tuple, deque):
        return {f"${kind.__name__}": _encode_items(value, depth)}
    if kind in (set, frozenset):
        return {f"${kind.__name__}": _in_order(_encode_items(value, depth))}
    if kind in (Counter, OrderedDict):
        return {f"${kind.__name__}": _encode_pairs(value, depth)}
    if kind is Fail:
        return {"$fail": [str(reason) for reason in value.reasons]}
    if isinstance(value, PurePath):
        return {"$path": str(value)}
    if isinstance(value, Enum):
        return {"$enum": {"type": type_name(kind), "value": encode(value.value, depth)}}
    if (fields := fields_of(value)) is not None:
        return {"$object": {"type": type_name(kind), "fields": encode_dict(fields, depth)}}
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.ndarray | numpy.generic) and value.dtype.kind in "biufU":
        items = encode(value.tolist(), depth)
        return {"$numpy": {"dtype": value.dtype.str, "shape": list(value.shape), "value": items}}
    raise Unrecordable(
        f"a trace cannot hold a value of type {kind.__qualname__}; "
        "return plain data, a dataclass or a pydantic model"
    )


def _in_order(members: list[Json]) -> list[Json]:
    """Sets iterate differently in every process."""
    sortable = set(map(type, members)) in ({str}, {int}, {float})
    return sorted(members, key=None if sortable else canonical)


def _moment_text(moment: datetime | time) -> str:
    zone = getattr(moment.tzinfo, "key", None)
    return moment.isoformat() + (f"[{zone}]" if zone else "") + ("[fold]" if moment.fold else "")


def _read_moment(kind: Any, text: str) -> Any:
    stamp, *marks = text.replace("]", "").split("[")
    moment = kind.fromisoformat(stamp)
    for mark in marks:
        if mark == "fold":
            moment = moment.replace(fold=1)
        else:
            from zoneinfo import ZoneInfo

            moment = moment.replace(tzinfo=ZoneInfo(mark))
    return moment


def _base64(data: bytes) -> str:
    return b64encode(data).decode()


_SCALARS: dict[type, tuple[str, Callable[[Any], Json], Callable[[Json], Any]]] = {
    Decimal: ("$decimal", str, Decimal),
    date: ("$date", date.isoformat, date.fromisoformat),
    datetime: ("$datetime", _moment_text, lambda text: _read_moment(datetime, text)),
    time: ("$time", _moment_text, lambda text: _read_moment(time, text)),
    timedelta: (
        "$timedelta",
        lambda t: [t.days, t.seconds, t.microseconds],
        lambda t: timedelta(*t),
    ),
    bytes: ("$bytes", _base64, b64decode),
    bytearray: ("$bytearray", _base64, lambda text: bytearray(b64decode(text))),
    Fraction: ("$fraction", str, Fraction),
    complex: ("$complex", str, complex),
    Document: ("$document", Document.to_tree, Document.from_tree),
    UUID: ("$uuid", str, UUID),
    range: ("$range", lambda r: [r.start, r.stop, r.step], lambda r: range(*r)),
}
_READERS: dict[str, Callable[[Any], Any]] = {
    **{tag: read for tag, _, read in _SCALARS.values()},
    **{f"${kind.__name__}": kind for kind in (tuple, deque, set, frozenset, dict, OrderedDict)},
    "$Counter": lambda pairs: Counter(dict(pairs)),
    "$float": float,
    "$int": lambda text: int(text, 16),
    "$path": Path,
    "$fail": lambda reasons: Fail(*reasons),
}


def tag_of(tree: dict[str, Any]) -> str | None:
    if len(tree) == 1:
        (key,) = tree
        if key.startswith("$"):
            return key
    return None


def decode(tree: Json, find_type: FindType | None = None) -> Any:
    """The value that `encode` was given. Classes come from `find_type`, never from an import."""
    kind = type(tree)
    if kind is list:
        if _SCALARS_OF_JSON.issuperset(map(type, tree)):
            return list(tree)
        if len(tree) >= _MANY and set(map(type, tree)) == {dict} and _is_table(tree):
            return list(map(dict.copy, tree))
        return [decode(item, find_type) for item in tree]
    if kind is not dict:
        return tree
    if len(tree) != 1 or (tag := tag_of(tree)) is None:
        value = dict(tree)
        for key, item in tree.items():
            if type(item) not in _SCALARS_OF_JSON:
                value[key] = decode(item, find_type)
        return value
    try:
        return _decode_tagged(tag, decode(tree[tag], find_type), find_type)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise Unrecordable(f"a stored {tag} value is damaged: {error}") from None


def _decode_tagged(tag: str, body: Any, find_type: FindType | None) -> Any:
    if tag == "$numpy":
        import numpy

        return numpy.array(body["value"], dtype=body["dtype"]).reshape(body["shape"])[()]
    if tag not in ("$object", "$enum"):
        return _READERS[tag](body)
    kind = find_type(body["type"]) if find_type else None
    if kind is not None and tag == "$enum" and issubclass(kind, Enum):
        return kind(body["value"])
    if (
        kind is not None
        and tag == "$object"
        and (value := rebuild(kind, body["fields"])) is not None
    ):
        return value
    raise Unrecordable(f"{body['type']} is not a module-level class that the spec has loaded")
