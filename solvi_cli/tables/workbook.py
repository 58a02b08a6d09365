"""An Excel workbook's sheet as a table. Cells keep their types."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import dropwhile, takewhile
from posixpath import basename
from typing import Any
from xml.etree import ElementTree

from solvi_cli.errors import SolviError, import_extra, suggest
from solvi_cli.tables.header import HEADER_WITHIN, Header, Headers
from solvi_cli.tables.row import Record
from solvi_cli.tables.source import Source
from solvi_cli.tables.table_rows import Table, Unusable

MAX_UNPACKED_BYTES = 1 << 30
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # the container of .xls files, and of encrypted ones
_UNCOMPUTED = Unusable(
    "", "the cell's formula was never computed; recalculate the workbook in a spreadsheet, and save"
)
# A cell with a formula, its place, and its stored result if it has one.
_FORMULA = re.compile(
    rb"<(?:\w+:)?c ([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^<]*</[^>]*>)"
    rb"\s*(?:<(?:\w+:)?v\b[^>]*>([^<]*))?"
)
Cells = dict[int, dict[int, Any]]  # by row, then by column; both from 0


def workbook_table(source: Source, headers: Headers, wanted: str | None) -> Table:
    """The sheet `wanted`, or else the one visible sheet that names the inputs."""
    calamine = import_extra("python_calamine", extra="xlsx")
    try:
        with source.path.open("rb") as file:
            if file.read(4) == _OLD_OFFICE:
                raise SolviError(
                    f"{source.name} is encrypted, or an old .xls; save it as .xlsx with no password"
                )
            archive = zipfile.ZipFile(file)
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise SolviError(f"{source.name} unpacks to over 1 GiB; save it as CSV or Parquet")
            file.seek(0)
            book = calamine.CalamineWorkbook.from_filelike(file)
            sheet, header = _choose_sheet(calamine, book, source.name, headers, wanted)
            uncomputed = _uncomputed_cells(archive, sheet.name)
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, KeyError, SyntaxError) as error:
        raise SolviError(f"{source.name} cannot be read as an .xlsx workbook: {error}") from None
    below = partial(dropwhile, lambda record: record[0] <= header.line)
    return Table(header, lambda: below(_records(sheet, uncomputed, header.line)))


def _choose_sheet(
    calamine: Any, book: Any, name: str, headers: Headers, wanted: str | None
) -> tuple[Any, Header]:
    titles = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == calamine.SheetTypeEnum.WorkSheet
        and (wanted is not None or sheet.visible == calamine.SheetVisibleEnum.Visible)
    ]
    chosen = [title for title in titles if wanted is None or title.casefold() == wanted.casefold()]
    if wanted is not None and not chosen:
        raise SolviError(f"{name} has no sheet '{wanted}'{suggest(wanted, titles)}")
    fitting = []
    for title in chosen:
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
        top = takewhile(lambda record: record[0] <= HEADER_WITHIN, _records(sheet, {}, None))
        if header := headers.find(top):
            fitting.append((sheet, header))
    if not fitting:
        raise SolviError(f"{name}:{headers.none_found()}")
    whole = [pair for pair in fitting if headers.is_complete(pair[1])]
    if len(fitting := whole or fitting) > 1:
        listed = ", ".join(f"'{sheet.name}'" for sheet, _ in fitting)
        raise SolviError(f"{name}: the sheets {listed} name the spec's inputs; pass --sheet NAME")
    return fitting[0]


def _records(sheet: Any, uncomputed: Cells, header_line: int | None) -> Iterator[Record]:
    """Below the header, cells that are merged downwards give their value to each of their rows."""
    left = sheet.start[1] if sheet.start else 0
    merged_until: Cells = {}
    for (top, column), (bottom, _) in sheet.merged_cell_ranges:
        if header_line is not None and top >= header_line and bottom > top:
            merged_until.setdefault(top, {})[column] = bottom
    carried: dict[int, tuple[int, Any]] = {}
    for row, raw in enumerate(sheet.iter_rows(preserve_errors=True)):
        cells = [""] * left + [cell.strip() if type(cell) is str else _value(cell) for cell in raw]
        has_content = cells.count("") < len(cells) or row in uncomputed
        for column, cell in uncomputed.get(row, {}).items():
            cells += [""] * (column + 1 - len(cells))
            cells[column] = cell
        for column, bottom in merged_until.get(row, {}).items():
            if column < len(cells):
                carried[column] = bottom, cells[column]
        for column, (bottom, cell) in carried.items():
            if row <= bottom:
                cells[column] = cell
        if has_content:
            yield row + 1, cells, None


def _value(cell: Any) -> Any:
    if type(cell) is float:
        # To the 15 digits that a spreadsheet shows, so that the sum of 0.1 and 0.2 is 0.3.
        return int(cell) if cell.is_integer() and abs(cell) <= 2**53 else float(f"{cell:.15g}")
    error = getattr(cell, "value", None)
    return cell if error is None else Unusable(error, f"the cell shows the error {error}")


def _uncomputed_cells(archive: zipfile.ZipFile, title: str) -> Cells:
    """Formulas that a program wrote and no spreadsheet has run. They read as empty, or as 0."""
    members = {basename(member).lower(): member for member in archive.namelist()}
    book = archive.read(members["workbook.xml"])
    links = ElementTree.fromstring(archive.read(members["workbook.xml.rels"]))
    (sheet,) = (
        s for s in ElementTree.fromstring(book).iterfind(".//{*}sheet") if s.get("name") == title
    )
    (link,) = (value for key, value in sheet.items() if key.endswith("}id"))
    (target,) = (basename(item.get("Target", "")) for item in links if item.get("Id") == link)
    stand_ins = (b"", b"0") if re.search(rb'fullCalcOnLoad="(1|true)"', book) else (b"",)
    cells: Cells = {}
    with archive.open(members[target.lower()]) as xml:
        rest = b""
        while block := xml.read(1 << 20):
            rows, _, rest = (rest + block).rpartition(b"row>")
            for attributes, result in _FORMULA.findall(rows) if b"f>" in rows else ():
                place = re.search(rb'\br="([A-Z]{1,3})(\d+)"', attributes)
                if place and result in stand_ins and b't="str"' not in attributes:
                    column = sum((c - 64) * 26**at for at, c in enumerate(reversed(place[1]))) - 1
                    cells.setdefault(int(place[2]) - 1, {})[column] = _UNCOMPUTED
    return cells
