"""A table's cells as rows, whichever format held them: named by the header, typed by the spec."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import date, time
from decimal import Decimal
from typing import Any, NamedTuple

from solvi_cli.binding.inputs import Inputs
from solvi_cli.binding.types import holds_decimals
from solvi_cli.errors import SolviError
from solvi_cli.tables.conventions import DATES, NUMBERS, Conventions
from solvi_cli.tables.header import Header, Headers
from solvi_cli.tables.json_row import Exact
from solvi_cli.tables.row import Block, Parsed, ReadOptions, Record
from solvi_cli.tables.totals import TOTALS_LABELS, TotalsRows
from solvi_cli.values.jsontext import dumps, without_duplicates
from solvi_cli.values.numerals import exact_float
from solvi_cli.values.sharing import is_plain_json
from solvi_cli.values.spelling import DecimalMark

_BLOCK_SIZE, _ROW_WEIGHT = 1 << 15, 64  # characters
_NUMBER_OR_TRUTH = re.compile(r"true|false|[+-]?(?!0\d)\d[\d.,]*", re.IGNORECASE).fullmatch


class Unusable(NamedTuple):
    """A cell without a value, such as `#DIV/0!`. It costs its row if the spec reads it."""

    shown: str
    why: str

    def __str__(self) -> str:
        return self.shown


class Table(NamedTuple):
    header: Header
    records: Callable[[], Iterator[Record]]  # those below the header, as often as wanted
    delimiter: str | None = None  # None: the cells have types
    may_repeat_header: bool = True


class TableRows:
    def __init__(self, table: Table, name: str, headers: Headers, inputs: Inputs) -> None:
        if fault := headers.fault(table.header):
            raise SolviError(f"{name}:{table.header.line}: {fault}")
        self._table, self._headers, self._inputs = table, headers, inputs

    def read(self, reading: ReadOptions) -> Iterator[Block]:
        """Cells are rewritten as JSON would hold them, so a trace replays without the file."""
        marks: dict[str | None, DecimalMark] = {",": "point", ";": "comma"}
        usual_mark = marks.get(self._table.delimiter)
        conventions = Conventions(self._inputs, DATES + NUMBERS, reading, self._fields, usual_mark)
        inputs = self._inputs.by_name.values()
        nested: Exact = {
            item.name: exact_float if not item.label and holds_decimals(item.hint) else float
            for item in inputs
            if item.label in ("list", "dict", None)
        }
        untyped = [item.name for item in inputs if item.needs_type]
        is_text = self._table.delimiter is not None
        for block in _gathered(self._fields()) if is_text else [Block(self._typed_fields())]:
            block = conventions.respelled(block)
            if untyped or nested:
                block.rows = self._read_cells(block.rows, untyped, nested)
                block.is_plain &= not nested
            yield block

    def _read_cells(
        self, rows: Iterable[Parsed], untyped: list[str], nested: Exact
    ) -> Iterator[Parsed]:
        for line, fields, problem in rows:
            for name in untyped:
                if type(cell := fields.get(name)) is str and _NUMBER_OR_TRUTH(cell):
                    problem = problem or (
                        f"{name}: '{cell}' could be text or not, and the spec computes "
                        "with it; give its type under `inputs:`, or annotate its parameter"
                    )
            for name, read_float in nested.items():
                try:
                    if type(cell := fields.get(name)) is str and cell[0] in "[{":
                        fields[name] = json.loads(
                            cell, parse_float=read_float, object_pairs_hook=without_duplicates
                        )
                except (ValueError, RecursionError):
                    problem = problem or f"{name}: the cell does not hold valid JSON"
            yield line, fields, problem

    def _fields(self) -> Iterator[Parsed]:
        table, headers = self._table, self._headers
        header, fault = table.header, None
        columns, width = header.columns, len(header.columns)
        telltales = headers.telltales(header) if table.may_repeat_header else frozenset()
        totals = TotalsRows(table.records)
        telltales = telltales and telltales | TOTALS_LABELS
        lowered = str.lower if table.delimiter else _lowered
        for line, cells, problem in table.records():
            if telltales and not telltales.isdisjoint(map(lowered, cells)):
                further = headers.read(line, cells)
                if headers.follows(header, further):
                    header, columns, width = further, further.columns, len(further.columns)
                    fault = headers.fault(header, table.header)
                    fault = fault and f"line {line} is another header, and {fault}"
                    continue
                if totals.adds_up(line, cells):
                    continue
                problem = problem or totals.doubt(cells, columns)
            fields = dict(zip(columns, cells))  # noqa: B905
            if "" in fields or "" in cells:
                fields = {name: cell for name, cell in zip(columns, cells) if name and cell != ""}  # noqa: B905
            if len(cells) != width and table.delimiter and not problem:
                problem = self._misfit(header, cells)
            yield line, fields, fault or problem

    def _misfit(self, header: Header, cells: Any) -> str | None:
        """Some programs leave out a row's last cells when they are empty, or add empty ones."""
        columns = header.columns
        counts = f"{len(cells)} cells under a header of {len(columns)}"
        if any(cells[len(columns) :]):
            return f"{counts}; put quotes around a cell that holds {self._table.delimiter!r}"
        if len(cells) != header.cells and (masked := self._inputs.masks.keys() & columns):
            return (
                f"{counts}, so '{min(masked)}' may have slipped into a column without its mask; "
                "give each row as many cells as the header"
            )
        for name in columns[len(cells) :]:
            if name in self._inputs.by_name and self._inputs.by_name[name].has_fallback:
                return (
                    f"{counts}, so '{name}' may have been cut off; "
                    f"if its default is meant, add the missing {self._table.delimiter!r}"
                )
        return None

    def _typed_fields(self) -> Iterator[Parsed]:
        texts = [item.name for item in self._inputs.by_name.values() if item.label == "str"]
        needed = self._headers.names
        for line, fields, problem in self._fields():
            if Unusable in map(type, fields.values()):
                for name, cell in fields.items():
                    if type(cell) is Unusable:
                        fields[name] = cell.shown
                        problem = problem or (f"{name}: {cell.why}" if name in needed else None)
            for name in texts:
                if isinstance(cell := fields.get(name), int | float | Decimal | date | time):
                    fields[name] = str(cell).lower()
            yield line, fields, problem


def _gathered(rows: Iterator[Parsed]) -> Iterator[Block]:
    """Rows of text in blocks. Those before a place where the file breaks off are still given."""
    held, size = list[Parsed](), 0
    try:
        for row in rows:
            held.append(row)
            size += len("".join(row[1].values())) + _ROW_WEIGHT
            if size > _BLOCK_SIZE:
                yield _block_of(held)
                held, size = [], 0
    except Exception:
        yield _block_of(held)
        raise
    yield _block_of(held)


def _block_of(rows: list[Parsed]) -> Block:
    fields = [row[1] for row in rows]
    return Block(rows, fields, is_plain_json(dumps(fields)))


def _lowered(cell: Any) -> str | None:
    return cell.lower() if type(cell) is str else None
