"""JSON and JSON Lines: objects one after another, or in one array, read as they come."""

import json
import re
from collections.abc import Iterator
from itertools import chain

from solvi_cli.tables.json_lines import JsonLines
from solvi_cli.tables.json_row import TOO_DEEP, Exact, parse_row, worded
from solvi_cli.tables.row import MAX_ROW_CHARACTERS, TOO_LONG, Block, Parsed

_SPACE = re.compile(r"\s*")


def json_blocks(pieces: Iterator[str], exact: Exact, by_line: bool) -> Iterator[Block]:
    """`pieces` are a file's text. It is read `by_line` unless it turns out to be an array."""
    line, start = 1, ""
    while not start and (piece := next(pieces, None)) is not None:
        start = piece.lstrip()
        line += piece.count("\n", 0, len(piece) - len(start))
    pieces = chain([start], pieces)
    if by_line and not start.startswith("["):
        return JsonLines(line, exact).blocks(pieces)
    return iter([Block(_Document(pieces, line, exact).rows())])


class _Document:
    """Values in an array or one after another, cut out of a buffer that holds few at a time."""

    def __init__(self, pieces: Iterator[str], line: int, exact: Exact) -> None:
        self._pieces, self._line, self._exact = pieces, line, exact
        self._text, self._at = "", 0
        self._scan = json.JSONDecoder().raw_decode

    def rows(self) -> Iterator[Parsed]:
        try:
            while opening := self._peek():
                yield from self._array() if opening == "[" else [self._row()]
        except RecursionError:
            yield self._line, {}, f"{TOO_DEEP}; the rest of the input was not read"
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
                    raise ValueError(f"{worded(error)}, or {TOO_LONG}") from None
                lines_in = self._text.count("\n", self._at, error.pos)
                if not self._read_more():
                    self._line += lines_in
                    raise ValueError(worded(error)) from None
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
        """At least as much again, or a long row would be scanned too many times."""
        rest, more, size = self._text[self._at :], [], 0
        while size <= len(rest) and (piece := next(self._pieces, None)) is not None:
            more.append(piece)
            size += len(piece)
        self._text, self._at = "".join([rest, *more]), 0
        return size > 0
