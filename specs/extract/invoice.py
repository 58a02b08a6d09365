"""An invoice's table. The model only copies rows; numbers are read from them here."""

import re
from collections import Counter
from decimal import Decimal
from typing import Any

from pydantic import BaseModel, Field

from solvi_cli import Fail
from solvi_cli.parsers import last_number

TOTAL = re.compile(r"total|sum|due|balance|payable|to pay", re.IGNORECASE)


class Copied(BaseModel, extra="forbid"):
    rows: list[str] = Field(min_length=1)
    total: str


def table(copied: Copied) -> list[dict[str, Any]]:
    """Each row's cells, which tabs, bars or wide gaps set apart, and the amount at its end."""
    return [
        {"cells": re.split(r"\s*[|\t]\s*|\s{2,}", row.strip("| \t")), "amount": _amount(row)}
        for row in copied.rows
        if re.search(r"\d", row)  # a heading has no digit
    ]


def whole_rows(copied: Copied, document: str) -> bool | Fail:
    """A piece of a line is in the text too, and may end in the wrong number."""
    lines = Counter(line.strip("| \t") for line in document.splitlines())
    wanted = Counter(row.strip("| \t") for row in [*copied.rows, copied.total])
    wrong = [
        f'"{row}" is ' + ("listed too often" if lines[row] else "not a whole line of the document")
        for row in wanted - lines
    ]
    return Fail(*wrong) if wrong else True


def adds_up(table: list[dict[str, Any]], copied: Copied) -> bool | Fail:
    """Quotes cannot show that a row was left out. The total can."""
    if not TOTAL.search(copied.total):
        return Fail(f'"{copied.total}" is no total')
    found, stated = sum(row["amount"] for row in table), _amount(copied.total)
    return found == stated or Fail(f"the rows add up to {found}, but the total is {stated}")


def _amount(row: str) -> Decimal:
    try:
        return last_number(row)
    except ValueError:
        raise ValueError(f'"{row}" has no amount; copy only whole lines that have one') from None
