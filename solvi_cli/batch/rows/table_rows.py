"""CSV and TSV as spreadsheets save them, typed by the spec."""

import csv
import json
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import IO, Any

from solvi_cli.batch.rows.conventions import DATES, NUMBERS, plain_spelling
from solvi_cli.batch.rows.row import MAX_ROW_CHARACTERS, NOT_UTF8, TOO_LONG, Parsed, Reading
from solvi_cli.binding.inputs import Inputs
from solvi_cli.errors import SolviError
from solvi_cli.values.spelling import Ambiguous, mark_shown_by, order_shown_by

HEADER_WITHIN = 100  # rows
_DELIMITERS = ",;\t|"
_SURROGATE = re.compile("[\udc80-\udcff]")


class Table:
    def __init__(
        self,
        open_file: Callable[[], IO[str]],
        name: str,
        inputs: Inputs,
        reading: Reading,
        extra_columns: Collection[str],
    ) -> None:
        """`extra_columns` are matched as loosely as the inputs' names are."""
        csv.field_size_limit(MAX_ROW_CHARACTERS)
        self._open, self._name, self._reading = open_file, name, reading
        self._labels = {item.name: item.label for item in inputs.by_name.values()}
        self._known = {_folded(known): known for known in ("id", *extra_columns, *self._labels)}
        self._delimiter, self._header_line, header = self._find_header()
        self._columns = [self._column_name(cell) for cell in header]
        for column in self._known.values():
            if self._columns.count(column) > 1:
                raise SolviError(
                    f"{name}:{self._header_line}: two columns are '{column}'; keep one"
                )

    def rows(self) -> Iterator[Parsed]:
        width = len(self._columns)
        for line, cells, problem in self._body():
            fields = {
                name: cell
                for name, cell in zip(self._columns, cells, strict=False)
                if name and cell
            }
            if problem is None and any(cells[width:]):
                problem = (
                    f"{len(cells)} cells under a header of {width}; "
                    f"put quotes around a cell that holds {self._delimiter!r}"
                )
            yield line, fields, problem or self._type(fields)

    def _type(self, fields: dict[str, Any]) -> str | None:
        """Rewrite cells as JSON would hold them, so that a trace replays without the file."""
        for name, label in self._labels.items():
            if name not in fields or label in ("str", "any", "path", "bool"):
                continue
            try:
                if label in DATES or label in NUMBERS:
                    fields[name] = self._plain(name, label, fields[name])
                elif fields[name][0] in "[{":
                    fields[name] = json.loads(fields[name])
            except Ambiguous as error:
                return f"{name}: {error}"
            except (ValueError, RecursionError):
                return f"{name}: the cell does not hold valid JSON"
        return None

    def _plain(self, name: str, label: str, cell: str) -> str:
        with suppress(Ambiguous):
            return plain_spelling(cell, label, self._reading)
        shown = self._shown_by_cells
        signs = shown[name] or set().union(*shown.values())  # its own column speaks first
        orders, marks = signs & {"dmy", "mdy"}, signs & {"point", "comma"}
        # With no other sign, "1.234" means what it does in a file with this delimiter.
        usual, sign = ("comma", ",") if self._delimiter == ";" else ("point", ".")
        if not marks and (sign in cell or (label == "int" and self._delimiter != "\t")):
            marks = {usual}
        settled = replace(
            self._reading,
            dates=orders.pop() if len(orders) == 1 else None,
            decimal=marks.pop() if len(marks) == 1 else None,
        )
        return plain_spelling(cell, label, settled)

    @cached_property
    def _shown_by_cells(self) -> dict[str, set[Any]]:
        """The date orders and decimal marks that each column's cells prove. One more pass."""
        signs = {
            at: order_shown_by if label in DATES else mark_shown_by
            for at, name in enumerate(self._columns)
            if (label := self._labels.get(name)) in (*DATES, *NUMBERS)
        }
        shown: dict[str, set[Any]] = {self._columns[at]: set() for at in signs}
        for _, cells, _ in self._body():
            for at, sign in signs.items():
                if at < len(cells) and (found := sign(cells[at])):
                    shown[self._columns[at]].add(found)
        return shown

    def _body(self) -> Iterator[tuple[int, list[str], str | None]]:
        header = None
        for line, cells, problem in self._records(self._delimiter):
            if line == self._header_line:
                header = cells
            elif line > self._header_line and cells != header:  # joined exports repeat it
                yield line, cells, problem

    def _records(self, delimiter: str) -> Iterator[tuple[int, list[str], str | None]]:
        """The rows that are not empty, each with the line that it starts on."""
        with self._open() as file:
            spaced = delimiter != "\t"
            reader = csv.reader(
                _lines(file), delimiter=delimiter, strict=True, skipinitialspace=spaced
            )
            while True:
                line = reader.line_num + 1
                try:
                    cells = [cell.strip() for cell in next(reader)]
                except StopIteration:
                    return
                except OverflowError:
                    yield line, [], f"{TOO_LONG}; the rest of the input was not read"
                    return
                except csv.Error as error:
                    yield line, [], f"not CSV: {error}; check the quotes from this line on"
                    continue
                if text := "".join(cells):
                    foreign = not text.isascii() and _SURROGATE.search(text)
                    yield line, [] if foreign else cells, NOT_UTF8 if foreign else None

    def _find_header(self) -> tuple[str, int, list[str]]:
        """The first of the rows that name the most inputs, under the delimiter that shows them."""
        best: tuple[tuple[int, int], str, int, list[str]] | None = None
        unreadable = None
        for delimiter in _DELIMITERS:
            for line, cells, problem in islice(self._records(delimiter), HEADER_WITHIN):
                unreadable = unreadable or (
                    problem in (NOT_UTF8, TOO_LONG) and f"{line}: {problem}"
                )
                named = len(self._labels.keys() & map(self._column_name, cells))
                # Between equals, a title has one cell and a header has more.
                score = (named, min(2, sum(map(bool, cells))))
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


def _lines(file: IO[str]) -> Iterator[str]:
    for line in iter(partial(file.readline, MAX_ROW_CHARACTERS), ""):
        if len(line) == MAX_ROW_CHARACTERS:
            raise OverflowError
        yield line.replace("\r\n", "\n")
