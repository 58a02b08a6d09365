"""JSON Lines, a block at a time. A broken row costs only itself, and none waits for the next."""

from collections.abc import Iterable, Iterator
from io import StringIO
from itertools import count, repeat

from solvi_cli.tables.json_row import Exact, parse_row, parse_rows
from solvi_cli.tables.row import MAX_ROW_CHARACTERS, TOO_LONG, Block, Parsed


class JsonLines:
    def __init__(self, first_line: int, exact: Exact) -> None:
        self._next_line, self._exact = first_line, exact
        # Of a row that is printed over several lines, as jq does:
        self._pending: list[str] = []
        self._begun = self._size = 0
        self._gave_up = False

    def blocks(self, pieces: Iterable[str]) -> Iterator[Block]:
        """`pieces` are the file's text, cut anywhere."""
        for text in _whole_lines(pieces):
            yield self._at_once(text) or Block(self._one_by_one(text))
            if self._gave_up:
                return
        if self._pending:
            yield Block([self._pending_row()])

    def _at_once(self, text: str) -> Block | None:
        if self._pending or len(text) >= MAX_ROW_CHARACTERS:
            return None
        if (parsed := parse_rows(text, self._exact)) is None:
            return None
        rows, are_plain = parsed
        first, self._next_line = self._next_line, self._next_line + len(rows)
        return Block(zip(count(first), rows, repeat(None)), rows, are_plain)

    def _one_by_one(self, text: str) -> Iterator[Parsed]:
        for line in StringIO(text, newline=""):
            number, self._next_line = self._next_line, self._next_line + 1
            if self._pending and line[0] != "{":
                self._size += len(line)
                self._pending.append(line if self._size < MAX_ROW_CHARACTERS else "")
                if line[0] == "}":
                    yield self._pending_row()
                continue
            if self._pending:
                yield self._pending_row()
            if len(line) >= MAX_ROW_CHARACTERS:
                self._gave_up = True
                yield number, {}, f"{TOO_LONG}; the rest of the input was not read"
                return
            parsed = parse_row(number, line, self._exact)
            if parsed[2] is None:
                yield parsed
            elif line.rstrip().endswith(("{", "[", ",")) and not line.rstrip().endswith("},"):
                self._begun, self._pending, self._size = number, [line], len(line)
            elif line.strip():
                yield parsed

    def _pending_row(self) -> Parsed:
        text, self._pending = "".join(self._pending), []
        if self._size >= MAX_ROW_CHARACTERS:
            return self._begun, {}, TOO_LONG
        return parse_row(self._begun, text, self._exact)


def _whole_lines(pieces: Iterable[str]) -> Iterator[str]:
    """The same text, cut at line ends alone, or where a line has grown too long to be a row."""
    held, size = list[str](), 0
    for piece in pieces:
        # A "\r" at the very end may be half of a "\r\n".
        end = piece.rfind("\n") + 1 or piece.rfind("\r", 0, -1) + 1
        if end or size >= MAX_ROW_CHARACTERS:
            text, held, size = "".join([*held, piece[:end]]), [], 0
            yield text
        held.append(piece[end:])
        size += len(piece) - end
    if size:
        yield "".join(held)
