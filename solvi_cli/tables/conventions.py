"""A file's way of writing dates and numbers, and rewriting them so that replay needs no option."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import repeat
from typing import Any

import msgspec

from solvi_cli.binding.inputs import Inputs
from solvi_cli.tables.row import Block, Parsed, ReadOptions
from solvi_cli.values.spelling import (
    Ambiguous,
    DecimalMark,
    mark_shown_by,
    order_shown_by,
    read_moment,
    read_number,
)

DATES = ("date", "datetime")
NUMBERS = ("int", "float", "decimal")
_MARKS = {"point": ".", "comma": ","}
_ISO_DATE_OR_DIGITS = r"....-..-|[0-9]+\Z"
_TWO_DECIMALS = r"[0-9]*\.[0-9]{2}\Z"
# In any cell, these show that the file may come from where the other mark is the decimal one.
_FROM_ELSEWHERE = {
    "point": r"€|\bEUR\b|\A\d\d?\.\d\d?\.\d{4}\b|\A-?[\d.]+,\d\d\Z",
    "comma": r"[$£]|\b(?:USD|GBP)\b|\A-?[\d,]+\.\d\d\Z",
}


class _Column(msgspec.Struct):
    """What a field's values show of how they are written."""

    proved: set[str] = msgspec.field(default_factory=set)  # date orders, or decimal marks
    all_have_three_decimals: bool = True  # if the usual mark is theirs
    all_end_in_zero: bool = True


class Conventions:
    """An option settles an ambiguous value; else the rest of its column; else of its file.

    The usual values stay as they are: ISO dates, whole numbers, and amounts such as 12.50.
    """

    def __init__(
        self,
        inputs: Inputs,
        types: Collection[str],
        reading: ReadOptions,
        read_again: Callable[[], Iterator[Parsed]],
        usual_mark: DecimalMark | None = None,
    ) -> None:
        """`usual_mark` is the decimal mark that goes with the table's delimiter, if one does."""
        self._labels = {i.name: i.label for i in inputs.by_name.values() if i.label in types}
        self._reading, self._read_again, self._usual_mark = reading, read_again, usual_mark
        self._plain = lru_cache(8192)(self._plain_spelling)
        amounts = f"|{_TWO_DECIMALS}" if reading.decimal != "comma" else ""
        self._is_usual = re.compile(_ISO_DATE_OR_DIGITS + amounts).match

    def respelled(self, block: Block) -> Block:
        names = list(self._labels)
        if (fields := block.fields) is not None:
            names = [name for name in names if not self._is_usual_column(fields, name)]
        if names:
            block.rows = self._respelled(block.rows, names)
        return block

    def _is_usual_column(self, rows: list[dict[str, Any]], name: str) -> bool:
        cells: Iterable[Any] = map(dict.get, rows, repeat(name))
        return all(map(self._is_usual, set(filter(str.__instancecheck__, cells))))

    def _respelled(self, rows: Iterable[Parsed], names: list[str]) -> Iterator[Parsed]:
        for line, fields, problem in rows:
            for name in names:
                text = fields.get(name)
                if type(text) is not str or self._is_usual(text):
                    continue
                try:
                    fields[name] = self._plain(name, text)
                except Ambiguous as error:
                    problem = problem or f"{name}: {error}"
            yield line, fields, problem

    def _plain_spelling(self, name: str, text: str) -> str:
        is_date = self._labels[name] in DATES
        try:
            return _rewritten(
                text, is_date, self._reading.dates if is_date else self._reading.decimal
            )
        except Ambiguous:
            proved = self._columns[name].proved or (
                self._likely_orders(text) if is_date else self._likely_marks(name, text)
            )
        return _rewritten(text, is_date, min(proved) if len(proved) == 1 else None)

    def _likely_orders(self, text: str) -> set[str]:
        has_dots = "." in text[:3]  # and then the day comes first
        return self._proved_among(DATES) or ({"dmy"} if has_dots else set())

    def _likely_marks(self, name: str, text: str) -> set[str]:
        """For 1.250 or 1,250 in a column that proves no decimal mark."""
        as_decimals = {mark for mark, sign in _MARKS.items() if sign in text}
        if proved := self._proved_among(NUMBERS):
            # Money seldom has three decimals, and is often formatted unlike the other columns.
            is_bare = text.strip("+-−(), .").replace(",", "").replace(".", "").isdigit()
            return proved if is_bare or proved != as_decimals else set()
        if self._labels[name] == "int":
            return set() if (usual := self._usual_mark or "point") in as_decimals else {usual}
        column = self._columns[name]
        is_measured = column.all_have_three_decimals and not column.all_end_in_zero
        return as_decimals if is_measured else set()

    def _proved_among(self, labels: Collection[str]) -> set[str]:
        alike = (name for name, label in self._labels.items() if label in labels)
        return set().union(*(self._columns[name].proved for name in alike))

    @cached_property
    def _columns(self) -> dict[str, _Column]:
        """One more pass over the file."""
        usual = self._usual_mark
        columns = {name: _Column(all_have_three_decimals=bool(usual)) for name in self._labels}
        has_three_decimals = re.compile(rf"-?\d+[{_MARKS[usual or 'point']}]\d{{3}}").fullmatch
        is_foreign = re.compile(_FROM_ELSEWHERE[usual or "point"]).search
        for _, fields, _ in self._read_again():
            in_doubt = [column for column in columns.values() if column.all_have_three_decimals]
            if in_doubt and any(is_foreign(str(text)) for text in (*fields, *fields.values())):
                for column in in_doubt:
                    column.all_have_three_decimals = False
            for name, column in columns.items():
                if type(text := fields.get(name)) is not str:
                    continue
                shown_by = order_shown_by if self._labels[name] in DATES else mark_shown_by
                if found := shown_by(text):
                    column.proved.add(found)
                column.all_have_three_decimals &= bool(has_three_decimals(text))
                column.all_end_in_zero &= text.endswith("0")
        return columns


def _rewritten(text: str, is_date: bool, convention: Any) -> str:
    """Raises Ambiguous. Text that is no date or number stays, for its type to refuse."""
    try:
        if is_date:
            return read_moment(text, convention).isoformat().removesuffix("T00:00:00")
        return read_number(text, convention)
    except Ambiguous:
        raise
    except ValueError:
        return text
