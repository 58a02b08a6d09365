"""CSV and TSV as spreadsheets save them, and as people type them."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import dropwhile, takewhile
from typing import IO

from solvi_cli.errors import SolviError
from solvi_cli.tables.header import HEADER_WITHIN, Header, Headers
from solvi_cli.tables.row import MAX_ROW_CHARACTERS, NOT_UTF8, TOO_LONG, UNDECODED, Record
from solvi_cli.tables.source import Source
from solvi_cli.tables.table_rows import Table

_IS_NUMERAL = re.compile(r"\W*\d[\W\d]*").fullmatch


def delimited_table(source: Source, headers: Headers) -> Table:
    """The delimiter is the one under which a row names the most inputs."""
    csv.field_size_limit(MAX_ROW_CHARACTERS)

    def records(delimiter: str, header: Header | None = None) -> Iterator[Record]:
        with source.text() as file:
            numeric = headers.numeric_places(header) if header else []
            yield from _Records(file, delimiter, len(header.columns) if header else 0, numeric)

    best: tuple[Header, str] | None = None
    for delimiter in "\t,;|" if source.format == "tsv" else ",;\t|":
        found = headers.find(takewhile(lambda row: row[0] <= HEADER_WITHIN, records(delimiter)))
        if found and (best is None or found.fit > best[0].fit):
            best = found, delimiter
            if found.is_certain:
                break
    if best is None:
        raise SolviError(f"{source.name}:{headers.none_found()}")
    header, delimiter = best
    below = partial(dropwhile, lambda record: record[0] <= header.line)
    return Table(header, lambda: below(records(delimiter, header)), delimiter)


class _Records:
    """The rows that are not empty, each with the line that it starts on.

    A quote that opens a cell runs on to the next quote, over any rows between. Where those lines
    would be whole rows by themselves, the quotes were probably only inch marks or the like.
    """

    def __init__(self, file: IO[str], delimiter: str, width: int, numeric: list[int]) -> None:
        """`width` is the header's, or 0 until it is known. `numeric` are places of numbers."""
        self._file, self._delimiter, self._width, self._numeric = file, delimiter, width, numeric
        self._taken: list[str] = []  # the lines of the row being read
        self._put_back: deque[str] = deque()

    def __iter__(self) -> Iterator[Record]:
        taken, reader, line = self._taken, self._reader(), 1
        while True:
            line += len(taken)
            taken.clear()
            problem = None
            try:
                cells = next(reader)
            except StopIteration:
                return
            except OverflowError:
                cells, problem = [], f"{TOO_LONG}; the rest of the input was not read"
            except csv.Error as error:
                cells, problem = [], f"not CSV: {error}; check the quotes{self._span(line)}"
            if problem or len(taken) > 1 or len(cells) < self._width:
                if self._has_plain_quotes():
                    cells, problem = taken[0].split("\t"), None
                    self._put_back.extendleft(reversed(taken[1:]))
                    del taken[1:]
                    reader = self._reader()
                elif cells:
                    problem = self._doubt(line, cells)
            cells = list(map(str.strip, cells))
            text = "".join(cells)
            if not text.isascii() and UNDECODED.search(text):
                yield line, [], NOT_UTF8
            elif text or problem:
                yield line, cells, problem

    def _reader(self) -> Iterator[list[str]]:
        spaced = self._delimiter != "\t"
        lines = self._lines()
        return csv.reader(lines, delimiter=self._delimiter, strict=True, skipinitialspace=spaced)

    def _lines(self) -> Iterator[str]:
        taken, put_back, readline, size = self._taken, self._put_back, self._file.readline, 0
        while text := put_back.popleft() if put_back else readline(MAX_ROW_CHARACTERS):
            size = size + len(text) if taken else len(text)
            taken.append(text)
            if size >= MAX_ROW_CHARACTERS:
                raise OverflowError
            yield text.replace("\r\n", "\n")

    def _has_plain_quotes(self) -> bool:
        """Most programs write TSV with no quoting at all. Then each line is a row."""
        lines = [text for text in self._taken[:2] if text.strip()]
        if self._delimiter != "\t" or not lines or len(lines[0]) >= MAX_ROW_CHARACTERS:
            return False
        if len(self._taken) == 1 and '"' in lines[0] and self._width == 1:
            return True
        return self._width > 1 and all(text.count("\t") >= self._width - 1 for text in lines)

    def _doubt(self, line: int, cells: list[str]) -> str | None:
        """Why a row that is short, or spans lines, may not be what was meant."""
        if len(cells) < self._width and not self._taken[-1].endswith(("\n", "\r")):
            cut = f"the file ends after {len(cells)} of {self._width} cells; was it cut short?"
            return cut if any(cells) else None
        if len(self._taken) > 1 and sum(map(self._is_whole_row, self._taken)) > 1:
            return f"a stray quote may have joined rows; check the quotes{self._span(line)}"
        return None

    def _is_whole_row(self, text: str) -> bool:
        cells = text.strip("\r\n").split(self._delimiter)
        if len(cells) != self._width or not text.strip():
            return False
        # Prose has commas, so a CSV's line must also have its numbers in their places.
        in_place = all(_IS_NUMERAL(cells[place]) for place in self._numeric)
        return self._delimiter == "\t" or (in_place and bool(self._numeric))

    def _span(self, line: int) -> str:
        last = line + len(self._taken) - 1
        return f", as lines {line} to {last} were read as one row" if last > line else ""
