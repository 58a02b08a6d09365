"""Sheets as an Excel workbook. Text stays text, and numbers and dates get their own types."""

import re
import tempfile
from collections.abc import Mapping
from datetime import date, datetime
from decimal import Decimal
from itertools import chain, count, islice
from typing import IO, TYPE_CHECKING, Any

from solvi_cli.errors import import_extra
from solvi_cli.tables.cells import cell_text, valid_unicode
from solvi_cli.values.display import counted

if TYPE_CHECKING:
    from solvi_cli.tables.writer import Sheet

xlsxwriter = import_extra("xlsxwriter", extra="xlsx")

# Excel's limits.
MAX_ROWS = 1_048_575  # below the header
_MAX_CHARACTERS = 32_767
_MAX_DIGITS = 15
_CUT = " [cut short]"


def write(file: IO[bytes], sheets: Mapping[str, "Sheet"]) -> list[str]:
    """Gives warnings. Rows that do not fit on a sheet go on to the next."""
    with tempfile.TemporaryDirectory() as folder:
        book = _Book(file, folder)
        for title, sheet in sheets.items():
            rows = chain.from_iterable(sheet.batches())
            for start in range(0, sheet.length or 1, MAX_ROWS):
                length = min(MAX_ROWS, sheet.length - start)
                book.add_sheet(title, list(sheet.columns), islice(rows, length), length)
        book.close()
    cut = f"{counted(book.cut, 'cell')} passed Excel's {_MAX_CHARACTERS:,} characters"
    return [f"{cut}, and ended in '{_CUT.strip()}'; other formats hold all"] if book.cut else []


class _Book:
    def __init__(self, file: IO[bytes], folder: str) -> None:
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        self._book = xlsxwriter.Workbook(file, options)
        self._bold = self._book.add_format({"bold": True})
        self._text = self._book.add_format({"num_format": "@"})  # so it stays text when edited
        self._moments = {
            date: self._book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime: self._book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
        }
        self._titles = {"history"}  # which Excel keeps for itself
        self.cut = 0

    def add_sheet(self, title: str, columns: list[str], rows: Any, length: int) -> None:
        sheet = self._book.add_worksheet(self._free_title(title))
        sheet.set_column(0, len(columns) - 1, 20)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, length, len(columns) - 1)
        for place, name in enumerate(columns):
            self._write_text(sheet, 0, place, name, self._bold)
        for line, row in enumerate(rows, 1):
            for place, value in enumerate(row):
                if value is not None:
                    self._write(sheet, line, place, value)

    def close(self) -> None:
        try:
            self._book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None

    def _write(self, sheet: Any, line: int, place: int, value: Any) -> None:
        kind = type(value)
        if kind is bool:
            sheet.write_boolean(line, place, value)
        elif kind in (int, float, Decimal) and _is_exact(value):
            sheet.write_number(line, place, value)
        elif kind in self._moments and value.year > 1900 and not getattr(value, "tzinfo", None):
            sheet.write_datetime(line, place, value, self._moments[kind])
        else:
            self._write_text(sheet, line, place, cell_text(value), self._text)

    def _write_text(self, sheet: Any, line: int, place: int, text: str, style: Any) -> None:
        if len(text := valid_unicode(text)) > _MAX_CHARACTERS // 2:
            units = text.encode("utf-16-le")  # which is what Excel counts
            if len(units) > 2 * _MAX_CHARACTERS:
                kept = units[: 2 * (_MAX_CHARACTERS - len(_CUT))]
                text, self.cut = kept.decode("utf-16-le", "ignore") + _CUT, self.cut + 1
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for XML
            sheet.write_rich_string(line, place, text[0], text[1], text[2:], style)
        else:
            # Old versions of Excel show a long cell in the text format as ####.
            sheet.write_string(line, place, text, style if len(text) < 256 else None)

    def _free_title(self, wanted: str) -> str:
        stem = re.sub(r"[^\w .-]", "_", wanted)[:26] or "sheet"
        titles = chain([stem], (f"{stem} {number}" for number in count(2)))
        title = next(title for title in titles if title.lower() not in self._titles)
        self._titles.add(title.lower())
        return title


def _is_exact(number: int | float | Decimal) -> bool:
    """Whether a spreadsheet's number can hold it. A float has lost such digits already."""
    exact = Decimal(number)
    if not exact.is_finite() or abs(exact.adjusted()) > 300:
        return False
    return type(number) is float or len(exact.as_tuple().digits) <= _MAX_DIGITS
