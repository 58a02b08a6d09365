"""JSON and JSON Lines: objects one after another, or in one array, read as they come."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from itertools import chain
from typing import IO, Any, NoReturn, TypedDict

import msgspec

from solvi_cli.tables.row import MAX_ROW_CHARACTERS, NOT_UTF8, TOO_LONG, UNDECODED, Parsed
from solvi_cli.values.codec import MAX_DEPTH
from solvi_cli.values.jsontext import dumps, without_duplicates

_decode = msgspec.json.Decoder(dict[str, Any]).decode
_has_many_digits = re.compile(r"[0-9.]{17}").search
_SPACE = re.compile(r"\s*")
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"

# The keys under which a number with a fraction must lose no digit, each with how to read it.
Exact = Mapping[str, Callable[[str], Any]]


def json_rows(file: IO[str], exact: Exact, by_line: bool) -> Iterator[Parsed]:
    """Read `by_line`, a broken row costs only itself, and no row waits for the next."""
    first_line = 1
    while (opening := file.read(1)).isspace():
        first_line += opening == "\n"
    if opening == "[" or not by_line:
        return _Document(file, opening, first_line, exact).rows()
    rest = iter(partial(file.readline, MAX_ROW_CHARACTERS), "")
    lines = chain([opening + file.readline(MAX_ROW_CHARACTERS - 1)], rest)
    return _line_rows(enumerate(lines, first_line), exact)


def _line_rows(lines: Iterable[tuple[int, str]], exact: Exact) -> Iterator[Parsed]:
    begun, pending, size = 0, list[str](), 0
    for number, line in lines:
        if pending and line[0] != "{":  # a row printed over several lines, as jq does
            size += len(line)
            pending.append(line if size < MAX_ROW_CHARACTERS else "")
            if line[0] != "}":
                continue
        if pending:
            whole = "".join(pending)
            yield (
                parse_row(begun, whole, exact)
                if size < MAX_ROW_CHARACTERS
                else (begun, {}, TOO_LONG)
            )
            pending = []
            if line[0] != "{":
                continue
        if len(line) == MAX_ROW_CHARACTERS:
            yield number, {}, f"{TOO_LONG}; the rest of the input was not read"
            return
        parsed = parse_row(number, line, exact)
        if parsed[2] is None:
            yield parsed
        elif line.rstrip().endswith(("{", "[", ",")) and not line.rstrip().endswith("},"):
            begun, pending, size = number, [line], len(line)
        elif line.strip():
            yield parsed
    if pending:
        yield parse_row(begun, "".join(pending), exact)


def parse_row(line: int, text: str, exact: Exact) -> Parsed:
    """`text` holds one object, and starts at that line."""
    try:
        row = _decode(text)
        if (colons := text.count(":")) != len(row) and _may_repeat_a_key(text, colons, row):
            json.loads(text, object_pairs_hook=without_duplicates)
    except (ValueError, RecursionError):
        return _parse_slowly(line, text, exact)
    for name, read_float in exact.items():
        value = row.get(name)
        if type(value) is float or (read_float is not str and value and _has_many_digits(text)):
            row[name] = _decoder(name, read_float)(text)[name]
    return line, row, None


@cache
def _decoder(key: str, read_float: Callable[[str], Any]) -> Callable[[str], dict[str, Any]]:
    """Reads one key of an object, and skips the others."""
    one_key = TypedDict("one_key", {key: Any})  # type: ignore[misc]
    return msgspec.json.Decoder(one_key, float_hook=read_float).decode  # type: ignore[return-value]


def _may_repeat_a_key(text: str, colons: int, row: dict[str, Any]) -> bool:
    """Such a key loses its colon when read, though an escaped colon could make up for that."""
    return "\\u003" in text or colons != dumps(row).count(b":")


def _parse_slowly(line: int, text: str, exact: Exact) -> Parsed:
    """The standard parser words mistakes better, and takes escaped lone surrogates."""
    if UNDECODED.search(text):
        return line, {}, NOT_UTF8
    text = text.lstrip("\ufeff")
    try:
        row = json.loads(text, object_pairs_hook=without_duplicates, parse_constant=_not_json)
    except RecursionError:
        return line, {}, _TOO_DEEP
    except json.JSONDecodeError as error:
        return line + text.rstrip().count("\n", 0, error.pos), {}, _worded(error)
    except ValueError as error:
        return line, {}, str(error)
    if not isinstance(row, dict):
        return line, {}, 'a row is a JSON object, such as {"id": 1}'
    for name, read_float in exact.items():
        if type(row.get(name)) is float or (read_float is not str and name in row):
            row[name] = json.loads(text, parse_float=read_float)[name]
    return line, row, None


def _worded(error: json.JSONDecodeError) -> str:
    return f"not JSON: {error.msg.removesuffix(' at').lower()} at column {error.colno}"


def _not_json(word: str) -> NoReturn:
    raise ValueError(f"{word} is not JSON; write null for a missing value")


class _Document:
    """Values in an array or one after another, cut out of a buffer that holds few at a time."""

    def __init__(self, file: IO[str], start: str, line: int, exact: Exact) -> None:
        self._file, self._text, self._line, self._exact = file, start, line, exact
        self._at = 0
        self._scan = json.JSONDecoder().raw_decode

    def rows(self) -> Iterator[Parsed]:
        try:
            while opening := self._peek():
                yield from self._array() if opening == "[" else [self._row()]
        except RecursionError:
            yield self._line, {}, f"{_TOO_DEEP}; the rest of the input was not read"
        except ValueError as error:
            yield self._line, {}, f"{error}; the rest of the input was not read"

    def _array(self) -> Iterator[Parsed]:
        self._at += 1
        while self._peek() != "]":
            yield self._row()
            if self._peek() not in (",", "]"):
                raise ValueError("not JSON: expected ',' or ']' after a row")
            self._at += self._peek() == ","
        self._at += 1

    def _row(self) -> Parsed:
        while True:
            try:
                _, end = self._scan(self._text, self._at)
                break
            except json.JSONDecodeError as error:
                if len(self._text) - self._at > MAX_ROW_CHARACTERS:
                    raise ValueError(f"{_worded(error)}, or {TOO_LONG}") from None
                lines_in = self._text.count("\n", self._at, error.pos)
                if not self._read_more():
                    self._line += lines_in
                    raise ValueError(_worded(error)) from None
        parsed = parse_row(self._line, self._text[self._at : end], self._exact)
        self._advance(end)
        return parsed

    def _peek(self) -> str:
        while True:
            self._advance(_SPACE.match(self._text, self._at).end())  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _advance(self, end: int) -> None:
        self._line += self._text.count("\n", self._at, end)
        self._at = end

    def _read_more(self) -> bool:
        more = self._file.read(max(1 << 16, len(self._text) - self._at))
        self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
