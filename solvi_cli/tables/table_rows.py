"""CSV and TSV as spreadsheets save them, typed by the spec."""

import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import islice
from typing import IO

from solvi_cli.binding.inputs import Inputs
from solvi_cli.errors import SolviError
from solvi_cli.tables.conventions import DATES, NUMBERS, Conventions
from solvi_cli.tables.row import (
    MAX_ROW_CHARACTERS,
    NOT_UTF8,
    TOO_LONG,
    UNDECODED,
    Parsed,
    ReadOptions,
)
from solvi_cli.values.spelling import DecimalMark

HEADER_WITHIN = 200  # lines
_DELIMITERS = ",;\t|"
_NUMBER_OR_TRUTH = re.compile(r"true|false|[+-]?(?!0\d)\d[\d.,]*", re.IGNORECASE).fullmatch


class Table:
    def __init__(
        self,
        open_file: Callable[[], IO[str]],
        name: str,
        inputs: Inputs,
        reading: ReadOptions,
        extra_columns: Collection[str],
    ) -> None:
        """`extra_columns` are matched as loosely as the inputs' names are."""
        csv.field_size_limit(MAX_ROW_CHARACTERS)
        self._open, self._name, self._reading, self._inputs = open_file, name, reading, inputs
        self._labels = {item.name: item.label for item in inputs.by_name.values()}
        self._known = {_folded(known): known for known in ("id", *extra_columns, *self._labels)}
        self._delimiter, self._header_line, header = self._find_header()
        self._columns = [self._column_name(cell) for cell in header]
        counts = Counter(self._columns)
        for column in self._known.values():
            if counts[column] > 1:
                raise SolviError(
                    f"{name}:{self._header_line}: two columns are '{column}'; keep one"
                )

    def rows(self) -> Iterator[Parsed]:
        """Cells are rewritten as JSON would hold them, so a trace replays without the file."""
        mark: DecimalMark = "comma" if self._delimiter == ";" else "point"
        conventions = Conventions(self._inputs, DATES + NUMBERS, self._reading, self._fields, mark)
        nested = [name for name, label in self._labels.items() if label in ("list", "dict", None)]
        untyped = [item.name for item in self._inputs.by_name.values() if item.needs_type]
        for line, fields, problem in conventions.respelled(self._fields()):
            for name in untyped:
                if _NUMBER_OR_TRUTH(fields.get(name, "")):
                    problem = problem or (
                        f"{name}: '{fields[name]}' could be text or not, and the spec computes "
                        "with it; give its type under `inputs:`, or annotate its parameter"
                    )
            for name in nested:
                try:
                    if fields.get(name, " ")[0] in "[{":
                        fields[name] = json.loads(fields[name])
                except (ValueError, RecursionError):
                    problem = problem or f"{name}: the cell does not hold valid JSON"
            yield line, fields, problem

    def _fields(self) -> Iterator[Parsed]:
        width = len(self._columns)
        for line, cells, problem in self._body():
            if len(cells) > width and any(cells[width:]):
                problem = (
                    f"{len(cells)} cells under a header of {width}; "
                    f"put quotes around a cell that holds {self._delimiter!r}"
                )
            named = zip(self._columns, cells, strict=False)
            yield line, {name: cell for name, cell in named if name and cell}, problem

    def _body(self) -> Iterator[tuple[int, list[str], str | None]]:
        header = None
        for line, cells, problem in self._records(self._delimiter):
            if line == self._header_line:
                header = cells
            elif line > self._header_line and cells != header:  # joined exports repeat it
                yield line, cells, problem

    def _records(
        self, delimiter: str, most_lines: int | None = None
    ) -> Iterator[tuple[int, list[str], str | None]]:
        """The rows that are not empty, each with the line that it starts on."""
        size = 0  # of the row being read

        def lines() -> Iterator[str]:
            nonlocal size
            for text in islice(iter(partial(file.readline, MAX_ROW_CHARACTERS), ""), most_lines):
                if (size := size + len(text)) >= MAX_ROW_CHARACTERS:
                    raise OverflowError
                yield text.replace("\r\n", "\n")

        with self._open() as file:
            spaced = delimiter != "\t"
            reader = csv.reader(lines(), delimiter=delimiter, strict=True, skipinitialspace=spaced)
            while True:
                line, size = reader.line_num + 1, 0
                try:
                    cells = list(map(str.strip, next(reader)))
                except StopIteration:
                    return
                except OverflowError:
                    yield line, [], f"{TOO_LONG}; the rest of the input was not read"
                    return
                except csv.Error as error:
                    yield (
                        line,
                        [],
                        f"not CSV: {error}; check the quotes{_up_to(line, reader.line_num)}",
                    )
                    continue
                if text := "".join(cells):
                    foreign = not text.isascii() and UNDECODED.search(text)
                    yield line, [] if foreign else cells, NOT_UTF8 if foreign else None

    def _find_header(self) -> tuple[str, int, list[str]]:
        """The first of the rows that name the most inputs, under the delimiter that shows them."""
        best: tuple[tuple[int, int], str, int, list[str]] | None = None
        unreadable = None
        for delimiter in _DELIMITERS:
            for line, cells, problem in self._records(delimiter, HEADER_WITHIN):
                unreadable = unreadable or (
                    problem in (NOT_UTF8, TOO_LONG) and f"{line}: {problem}"
                )
                named = len(self._labels.keys() & map(self._column_name, cells))
                # Between equals, a title has one cell and a header has more.
                score = (named, min(2, sum(map(bool, cells))))
                if score == (len(self._labels), 2):  # no later row could do better
                    return delimiter, line, cells
                if (named or not self._labels) and (best is None or score > best[0]):
                    best = score, delimiter, line, cells
        if best is None:
            raise SolviError(
                f"{self._name}:{unreadable}"
                if unreadable
                else f"{self._name}:1: no header row names the spec's inputs "
                f"({', '.join(self._labels)}); add one, or rename its columns"
            )
        return best[1:]

    def _column_name(self, cell: str) -> str:
        return (
            cell
            if cell in self._labels or len(cell) > 200
            else self._known.get(_folded(cell), cell)
        )


def _folded(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _up_to(first: int, last: int) -> str:
    return f", as lines {first} to {last} were read as one row" if last > first else ""
