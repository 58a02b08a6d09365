"""An invoice's table. The model only copies rows; numbers are read from them here."""

import re
from collections import Counter
from decimal import Decimal
from typing import Any

from pydantic import BaseModel, Field

from solvi_cli import Fail
from solvi_cli.parsers import decimal_mark, last_number

TOTAL = re.compile(r"total|sum|due|balance|payable|to pay", re.IGNORECASE)


class Copied(BaseModel, extra="forbid"):
    rows: list[str] = Field(min_length=1)
    total: str


def table(copied: Copied, document: str) -> list[dict[str, Any]]:
    """Each row's cells, which tabs, bars or wide gaps set apart, and the amount at its end."""
    mark = decimal_mark(document)
    return [
        {"cells": re.split(r"\s*[|\t]\s*|\s{2,}", row.strip("| \t")), "amount": _amount(row, mark)}
        for row in copied.rows
        if re.search(r"\d", row)  # a heading has no digit
    ]


def whole_rows(copied: Copied, document: str) -> bool | Fail:
    """A piece of a line is in the text too, and may end in the wrong number."""
    lines = Counter(map(_evened, document.splitlines()))
    wanted = Counter(map(_evened, [*copied.rows, copied.total]))
    wrong = [
        f'"{row}" is ' + ("listed too often" if lines[row] else "not a whole line of the document")
        for row in wanted - lines
    ]
    return Fail(*wrong) if wrong else True


def adds_up(table: list[dict[str, Any]], copied: Copied, document: str) -> bool | Fail:
    """Quotes cannot show that a row was left out. The total can."""
    if not TOTAL.search(copied.total):
        return Fail(f'"{copied.total}" is no total')
    found = sum(row["amount"] for row in table)
    stated = _amount(copied.total, decimal_mark(document))
    return found == stated or Fail(f"the rows add up to {found}, but the total is {stated}")


def _evened(line: str) -> str:
    """A model types a plain space for a no-break one. A wide gap stays, since it ends a cell."""
    return re.sub(r"[^\S\t]", " ", line).strip("| \t")


def _amount(row: str, mark: str | None) -> Decimal:
    """The row's last number that is not a percentage. In brackets, it is a credit."""
    text = re.sub(r"\d[\d.,]*\s?%", "", row)
    if mark is None and re.search(r"\d\.\d{3}\D*$", text):
        raise ValueError(f'"{row}" may have thousands or decimals, and no other number tells')
    credit = re.search(r"\((\W?\d[\d.,' ]*\W?)\)\D*$", text)
    try:
        amount = last_number(credit[1] if credit else text, decimal=mark)
    except ValueError as error:
        raise ValueError(
            f'"{row}" has no amount; copy only whole lines that have one'
            + (f" ({error})" if re.search(r"\d", text) else "")
        ) from None
    return -abs(amount) if credit else amount
