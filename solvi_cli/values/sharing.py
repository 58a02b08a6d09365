"""Encoding and decoding a row with the least work: most of a row is its own encoding.

Its large lists are not even copied. Parts are each handed a copy, so nothing changes the row.
"""

from itertools import chain, islice
from math import isfinite
from typing import Any

from solvi_cli.values.codec import MAX_DEPTH, PLAIN, decode, encode, encode_dict, tag_of
from solvi_cli.values.copying import cells_of
from solvi_cli.values.jsontext import Json
from solvi_cli.values.objects import FindType
from solvi_cli.values.secrets import may_hold_password, may_show_password

_LARGE = 256  # items; below this, copying is quicker than checking
_JSON = PLAIN | {float, list, dict}
_MAX_VALUES = 1 << 24  # at one depth; more may be a list that holds itself
_DOLLAR = ord("$")


def is_plain_json(text: bytes) -> bool:
    """Whether what `dumps` gave has nothing that could read as a tag, and no connection string.

    A row that was read from such JSON is its own encoding, unless it is nested too deeply.
    """
    return not may_show_tag(text) and not may_show_password(text)


def may_show_tag(text: bytes) -> bool:
    return _DOLLAR in text and b'"$' in text


def encode_row(row: Any) -> tuple[Json, bool]:
    """`encode_shared`, and `may_hold_password` of that without writing all of it out."""
    tree, is_doubtful = dict(row), False
    for key, value in row.items():
        if type(key) is not str or "$" in key:
            tree = encode_shared(row)
            return tree, may_hold_password(tree)
        kind = type(value)
        if kind is str:
            if "@" in value or "=" in value:
                is_doubtful |= may_hold_password(value)
        elif kind not in PLAIN and not (kind is float and isfinite(value)):
            tree[key] = item = encode_shared(value, 1)
            is_doubtful |= not _are_numbers(item) and may_hold_password(item)
    return tree, is_doubtful


def _are_numbers(tree: Json) -> bool:
    if type(tree) is not list or len(tree) < _LARGE:  # failing takes longer than writing it out
        return False
    try:
        sum(tree)
    except (TypeError, OverflowError):
        return False
    return True


def encode_shared(value: Any, depth: int = 0) -> Json:
    kind = type(value)
    if (kind is list or kind is dict) and len(value) >= _LARGE and _can_share(value, depth):
        return value
    if kind is dict and depth < MAX_DEPTH:
        return encode_dict(value, depth + 1, encode_shared)
    return encode(value, depth)


def decode_shared(tree: Json, find_type: FindType) -> Any:
    if type(tree) in (list, dict) and len(tree) >= _LARGE and _can_share(tree, 0):
        return tree
    if type(tree) is dict and not tag_of(tree):
        return {
            key: item if type(item) in PLAIN else decode_shared(item, find_type)
            for key, item in tree.items()
        }
    return decode(tree, find_type)


def _can_share(value: Any, depth: int) -> bool:
    """Whether it is its own encoding. It is checked a depth at a time, with no Python per item."""
    if type(value) is list and {type(value[0]), type(value[-1])}.isdisjoint((list, dict)):
        return False  # it looks flat, and such a list is copied more quickly than checked here
    level: list[Any] = [value]
    for _ in range(depth, MAX_DEPTH):
        kinds = set(map(type, level))
        if not kinds <= _JSON or len(level) == _MAX_VALUES:
            return False
        if float in kinds and not isfinite(sum(filter(float.__instancecheck__, level))):
            return False
        if kinds.isdisjoint((list, dict)):
            return True
        keys = set(chain.from_iterable(filter(dict.__instancecheck__, level)))
        if any(type(key) is not str or key.startswith("$") for key in keys):
            return False
        items = chain.from_iterable(filter(list.__instancecheck__, level))
        level = list(
            islice(chain(items, cells_of(filter(dict.__instancecheck__, level))), _MAX_VALUES)
        )
    return False
