"""Values as the text of cells, and as CSV in which nothing runs as a formula."""

import csv
import io
import re
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from typing import Any

from solvi_cli.values.codec import encode
from solvi_cli.values.display import as_text, shown

# A negative number or a phone number: neither can name a function or a cell.
_HARMLESS = re.compile(r"-[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?|\+[0-9][0-9 ()./-]{5,}").fullmatch


def cell_text(value: Any) -> str:
    if type(value) in (str, Decimal, date):
        return str(value)
    return "" if value is None else as_text(shown(encode(value)))


def csv_lines(rows: Iterable[Iterable[Any]], raw: bool = False) -> bytes:
    """Unless `raw`, a cell that a spreadsheet would run as a formula gets a leading `'`."""
    text, cell = io.StringIO(), cell_text if raw else _defused
    csv.writer(text).writerows(map(cell, row) for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


def _defused(value: Any) -> str:
    text = cell_text(value)
    risky = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return f"'{text}" if risky and not _HARMLESS(text) else text


def valid_unicode(text: str) -> str:
    """With any lone surrogate, which no file format holds, spelled out."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
