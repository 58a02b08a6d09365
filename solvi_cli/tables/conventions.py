"""A file's way of writing dates and numbers, and rewriting them so that replay needs no option."""

from collections.abc import Callable, Collection, Iterator
from functools import cached_property, lru_cache
from typing import Any

from solvi_cli.binding.inputs import Inputs
from solvi_cli.tables.row import Parsed, ReadOptions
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


class Conventions:
    """An option settles an ambiguous value; else the rest of its column; else of its file.

    ISO dates and whole numbers, the usual values, stay as they are.
    """

    def __init__(
        self,
        inputs: Inputs,
        types: Collection[str],
        reading: ReadOptions,
        read_again: Callable[[], Iterator[Parsed]],
        usual_mark: DecimalMark = "point",
    ) -> None:
        """`usual_mark` is what its format suggests, for a file whose numbers prove nothing."""
        self._labels = {i.name: i.label for i in inputs.by_name.values() if i.label in types}
        self._reading, self._read_again, self._usual_mark = reading, read_again, usual_mark
        self._plain = lru_cache(8192)(self._plain_spelling)

    def respelled(self, rows: Iterator[Parsed]) -> Iterator[Parsed]:
        return self._respelled(rows) if self._labels else rows

    def _respelled(self, rows: Iterator[Parsed]) -> Iterator[Parsed]:
        for line, fields, problem in rows:
            for name in self._labels:
                text = fields.get(name)
                if type(text) is str and text[4:8:3] != "--" and not text.isdigit():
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
            alike = (
                found
                for other, found in self._proofs.items()
                if (self._labels[other] in DATES) == is_date
            )
            proved = self._proofs[name] or set().union(*alike)
        mark_in_text = {"point": ".", "comma": ","}[self._usual_mark] in text
        if not proved and not is_date and (mark_in_text or self._labels[name] == "int"):
            proved = {self._usual_mark}
        if not proved and is_date and "." in text[:3]:  # with dots, the day comes first
            proved = {"dmy"}
        return _rewritten(text, is_date, min(proved) if len(proved) == 1 else None)

    @cached_property
    def _proofs(self) -> dict[str, set[str]]:
        """The date orders or decimal marks that each field's values prove. One more pass."""
        proofs: dict[str, set[str]] = {name: set() for name in self._labels}
        for _, fields, _ in self._read_again():
            for name, label in self._labels.items():
                shown_by = order_shown_by if label in DATES else mark_shown_by
                if type(text := fields.get(name)) is str and (found := shown_by(text)):
                    proofs[name].add(found)
        return proofs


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
