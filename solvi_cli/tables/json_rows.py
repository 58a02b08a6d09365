"""JSON and JSON Lines: objects one after another, or in one array, read as they come."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO, Any, NoReturn

import msgspec

from solvi_cli.tables.row import MAX_ROW_CHARACTERS, NOT_UTF8, TOO_LONG, UNDECODED, Parsed
from solvi_cli.values.codec import MAX_DEPTH
from solvi_cli.values.jsontext import dumps, without_duplicates

_decode = msgspec.json.Decoder(dict[str, Any]).decode
_decode_verbatim = msgspec.json.Decoder(dict[str, Any], float_hook=str).decode
_SPACE = re.compile(r"\s*")
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"


def json_rows(file: IO[str], verbatim: Collection[str], by_line: bool) -> Iterator[Parsed]:
    """Numbers under the `verbatim` keys stay as typed, so that a Decimal loses no digit.

    Read `by_line`, a broken row costs only itself, and no row waits for the next.
    """
    first_line = 1
    while (opening := file.read(1)).isspace():
        first_line += opening == "\n"
    if opening == "[" or not by_line:
        return _Document(file, opening, first_line, verbatim).rows()
    rest = iter(partial(file.readline, MAX_ROW_CHARACTERS), "")
    lines = chain([opening + file.readline(MAX_ROW_CHARACTERS - 1)], rest)
    return _line_rows(enumerate(lines, first_line), verbatim)


def _line_rows(lines: Iterable[tuple[int, str]], verbatim: Collection[str]) -> Iterator[Parsed]:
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
                _parse(begun, whole, verbatim)
                if size < MAX_ROW_CHARACTERS
                else (begun, {}, TOO_LONG)
            )
            pending = []
            if line[0] != "{":
                continue
        if len(line) == MAX_ROW_CHARACTERS:
            yield number, {}, f"{TOO_LONG}; the rest of the input was not read"
            return
        parsed = _parse(number, line, verbatim)
        if parsed[2] is None:
            yield parsed
        elif line.rstrip().endswith(("{", "[", ",")) and not line.rstrip().endswith("},"):
            begun, pending, size = number, [line], len(line)
        elif line.strip():
            yield parsed
    if pending:
        yield _parse(begun, "".join(pending), verbatim)


def _parse(line: int, text: str, verbatim: Collection[str]) -> Parsed:
    try:
        row = _decode(text)
        if (colons := text.count(":")) != len(row) and _may_repeat_a_key(text, colons, row):
            json.loads(text, object_pairs_hook=without_duplicates)
    except (ValueError, RecursionError):
        return _parse_slowly(line, text, verbatim)
    for name in verbatim:
        if type(row.get(name)) is float:
            row[name] = _decode_verbatim(text)[name]
    return line, row, None


def _may_repeat_a_key(text: str, colons: int, row: dict[str, Any]) -> bool:
    """Such a key loses its colon when read, though an escaped colon could make up for that."""
    return "\\u003" in text or colons != dumps(row).count(b":")


def _parse_slowly(line: int, text: str, verbatim: Collection[str]) -> Parsed:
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
    for name in verbatim:
        if type(row.get(name)) is float:
            row[name] = json.loads(text, parse_float=str)[name]
    return line, row, None


def _worded(error: json.JSONDecodeError) -> str:
    return f"not JSON: {error.msg.removesuffix(' at').lower()} at column {error.colno}"


def _not_json(word: str) -> NoReturn:
    raise ValueError(f"{word} is not JSON; write null for a missing value")


class _Document:
    """Values in an array or one after another, cut out of a buffer that holds few at a time."""

    def __init__(self, file: IO[str], start: str, line: int, verbatim: Collection[str]) -> None:
        self._file, self._text, self._line, self._verbatim = file, start, line, verbatim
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
        parsed = _parse(self._line, self._text[self._at : end], self._verbatim)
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
