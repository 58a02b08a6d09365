"""Encoded values as JSON bytes, and digests of them."""

import json
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

import msgspec

# A tree of dicts, lists, text, finite numbers, booleans and None.
Json = Any

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder().decode
_encode_sorted = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode
_MAX_DECIMAL_BITS = 14_000  # Python refuses to print or parse an int past 4,300 digits


def dumps(tree: Json) -> bytes:
    """The tree may also hold msgspec's structs."""
    try:
        return _encode(tree)
    except ValueError:  # a lone surrogate or a huge int, which msgspec cannot write
        return json.dumps(_with_hex_ints(msgspec.to_builtins(tree)), separators=(",", ":")).encode()


def sorted_dumps(tree: Json) -> bytes:
    """Equal for equal trees, and quicker than `canonical`, but not to be stored."""
    try:
        return msgspec.json.encode(tree, order="sorted")
    except ValueError:
        return canonical(tree).encode()


def loads(text: bytes) -> Json:
    """Read what `dumps` wrote. Raises ValueError for anything that is not JSON."""
    try:
        return _decode(text)
    except msgspec.DecodeError:  # perhaps an escaped lone surrogate
        return json.loads(text)
    except RecursionError:
        raise ValueError("JSON is nested too deeply") from None


def canonical(tree: Json) -> str:
    """One text for equal trees, whatever the order of their keys or the encoder's version."""
    try:
        return _encode_sorted(tree)
    except ValueError:
        return _encode_sorted(_with_hex_ints(tree))


def digest(tree: Json) -> str:
    return sha256(canonical(tree).encode()).hexdigest()


def texts_in(tree: Json) -> Iterator[str]:
    """Every text among a tree's values, at any depth."""
    if isinstance(tree, str):
        yield tree
    elif isinstance(tree, dict | list):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from texts_in(item)


def _with_hex_ints(tree: Json) -> Json:
    if isinstance(tree, dict):
        return {key: _with_hex_ints(item) for key, item in tree.items()}
    if isinstance(tree, list):
        return [_with_hex_ints(item) for item in tree]
    if isinstance(tree, int) and tree.bit_length() > _MAX_DECIMAL_BITS:
        return {"$int": hex(tree)}
    return tree


class DuplicateKey(ValueError):
    def __init__(self, key: str) -> None:
        super().__init__(f"duplicate key '{key}'; keep one")
        self.key = key


def without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook` for JSON that others wrote."""
    if len(fields := dict(pairs)) < len(pairs):
        raise DuplicateKey(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return fields
