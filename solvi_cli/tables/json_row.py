"""The text of a JSON object as a row."""

import json
import re
from collections.abc import Callable, Mapping
from functools import cache
from itertools import repeat
from typing import Any, NoReturn, TypedDict

import msgspec

from solvi_cli.tables.row import NOT_UTF8, UNDECODED, Parsed
from solvi_cli.values.codec import MAX_DEPTH
from solvi_cli.values.jsontext import dumps, without_duplicates
from solvi_cli.values.sharing import is_plain_json

_decode = msgspec.json.Decoder(dict[str, Any]).decode
_has_many_digits = re.compile(r"[0-9.]{17}").search
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"

# The keys under which a number with a fraction must lose no digit, each with how to read it.
Exact = Mapping[str, Callable[[str], Any]]


def parse_row(line: int, text: str, exact: Exact) -> Parsed:
    """`text` holds one object, and starts at that line."""
    try:
        row = _decode(text)
        if text.count(":") != len(row) and _may_repeat_a_key(text, dumps(row)):
            json.loads(text, object_pairs_hook=without_duplicates)
    except (ValueError, RecursionError):
        return _parse_slowly(line, text, exact)
    _make_exact(row, text, exact)
    return line, row, None


def parse_rows(text: str, exact: Exact) -> tuple[list[dict[str, Any]], bool] | None:
    """A row for each line, and whether all are plain. None if any line needs a closer look."""
    lines = text.splitlines(keepends=True)  # where this is too eager, the halves are not JSON
    try:
        rows = list(map(_decode, lines))
        written_again = dumps(rows)
    except (ValueError, RecursionError):
        return None
    if _may_repeat_a_key(text, written_again):
        return None
    if exact:
        for row, line in zip(rows, lines, strict=True):
            _make_exact(row, line, exact)
    holds_json_alone = all(read_float is str for read_float in exact.values())
    return rows, holds_json_alone and is_plain_json(written_again) and _are_shallow(lines)


def _are_shallow(lines: list[str]) -> bool:
    """Whether none has enough brackets to be nested too deeply."""
    if max(map(len, lines)) < 2 * MAX_DEPTH:
        return True
    return sum(max(map(str.count, lines, repeat(bracket))) for bracket in "{[") < MAX_DEPTH


def _make_exact(row: dict[str, Any], text: str, exact: Exact) -> None:
    for name, read_float in exact.items():
        value = row.get(name)
        if type(value) is float or (read_float is not str and value and _has_many_digits(text)):
            row[name] = _decoder(name, read_float)(text)[name]


@cache
def _decoder(key: str, read_float: Callable[[str], Any]) -> Callable[[str], dict[str, Any]]:
    """Reads one key of an object, and skips the others."""
    one_key = TypedDict("one_key", {key: Any})  # type: ignore[misc]
    return msgspec.json.Decoder(one_key, float_hook=read_float).decode  # type: ignore[return-value]


def _may_repeat_a_key(text: str, written_again: bytes) -> bool:
    """Such a key loses its colon when read, though an escaped colon could make up for that."""
    return "\\u003" in text or text.count(":") != written_again.count(b":")


def _parse_slowly(line: int, text: str, exact: Exact) -> Parsed:
    """The standard parser words mistakes better, and takes escaped lone surrogates."""
    if UNDECODED.search(text):
        return line, {}, NOT_UTF8
    text = text.lstrip("\ufeff")
    try:
        row = json.loads(text, object_pairs_hook=without_duplicates, parse_constant=_not_json)
    except RecursionError:
        return line, {}, TOO_DEEP
    except json.JSONDecodeError as error:
        return line + text.rstrip().count("\n", 0, error.pos), {}, worded(error)
    except ValueError as error:
        return line, {}, str(error)
    if not isinstance(row, dict):
        return line, {}, 'a row is a JSON object, such as {"id": 1}'
    for name, read_float in exact.items():
        if type(row.get(name)) is float or (read_float is not str and name in row):
            row[name] = json.loads(text, parse_float=read_float)[name]
    return line, row, None


def worded(error: json.JSONDecodeError) -> str:
    return f"not JSON: {error.msg.removesuffix(' at').lower()} at column {error.colno}"


def _not_json(word: str) -> NoReturn:
    raise ValueError(f"{word} is not JSON; write null for a missing value")
