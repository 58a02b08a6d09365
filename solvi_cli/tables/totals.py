"""A table's rows of totals, which are no rows to decide."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from solvi_cli.tables.row import Record
from solvi_cli.values.digits import MARKS
from solvi_cli.values.spelling import read_number

_WORDS = (
    "total, totals, grand total, subtotal, sub-total, sub total, sum, summe, gesamt, gesamtsumme, "
    "zwischensumme, gesamtergebnis, total général, sous-total, total general, totale, totaal, "
    "summa, razem, итого, 合计, 合計"
)
TOTALS_LABELS = frozenset(word + end for word in _WORDS.split(", ") for end in ("", ":"))

Amounts = dict[tuple[int, str], Decimal]  # by column and decimal mark


class _Sums(NamedTuple):
    lines: set[int]  # whose every number is the sum of those above it
    in_part: set[tuple[Any, ...]]  # the cells of rows that only may be such


class TotalsRows:
    """Such a row starts with one of the labels, and has only numbers after it."""

    def __init__(self, records: Callable[[], Iterator[Record]]) -> None:
        self._records = records

    def adds_up(self, line: int, cells: Sequence[Any]) -> bool:
        return _looks_like_one(cells) and line in self._sums.lines

    def doubt(self, cells: Sequence[Any], columns: list[str]) -> str | None:
        """For one that does not add up. With every cell filled, `Total` may be a name."""
        if not _looks_like_one(cells):
            return None
        has_gaps = sum(cell != "" for cell in cells) < sum(map(bool, columns))
        if has_gaps or tuple(cells) in self._sums.in_part:
            return "this looks like a row of totals; remove it, or if it is none, rename it"
        return None

    @cached_property
    def _sums(self) -> _Sums:
        """One more pass over the file."""
        found, rows = _Sums(set(), set()), 0
        overall: Amounts = defaultdict(Decimal)
        at_last_total: Amounts = {}
        for line, cells, _ in self._records():
            amounts = _amounts(cells)
            summed = {
                at[0]
                for at, amount in (amounts.items() if _looks_like_one(cells) else ())
                if amount in (overall[at], overall[at] - at_last_total.get(at, 0))
            }
            if not any(amount for (column, _), amount in amounts.items() if column in summed):
                rows += 1
                for at, amount in amounts.items():
                    overall[at] += amount
                continue
            at_last_total = dict(overall)
            # A row may repeat the one above it by chance, or match in one of its columns.
            if rows > 1 and summed == {column for column, _ in amounts}:
                found.lines.add(line)
            else:
                found.in_part.add(tuple(cells))
        return found


def _looks_like_one(cells: Sequence[Any]) -> bool:
    label, *rest = [cell for cell in cells if cell != ""] or [""]
    if str(label).lower() not in TOTALS_LABELS:
        return False
    return bool(rest) and all(_amounts([str(cell).removesuffix("%")]) for cell in rest)


def _amounts(cells: Sequence[Any]) -> Amounts:
    amounts: Amounts = {}
    for column, cell in enumerate(cells):
        for mark in MARKS:
            with suppress(ValueError, ArithmeticError):
                amounts[column, mark] = round(Decimal(read_number(str(cell), mark)), 6)
    return amounts
