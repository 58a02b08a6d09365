"""Single lines of a trace, found by position or by searching its bytes, which is quick."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Self

from solvi_cli.errors import SolviError
from solvi_cli.trace import chain
from solvi_cli.trace.line import ATTACHMENTS_KEY, Line, Position, line_after, read_header
from solvi_cli.trace.opening import is_compressed, mapped, open_trace
from solvi_cli.trace.records import Header
from solvi_cli.values.jsontext import dumps

_READ_AHEAD = 8192  # bytes
_BEFORE_ID = rb'(?:"salt":"[0-9a-f]{32}","time":"[^"]*",)?'


class TraceFile:
    """Reads the file that had the name when it was opened, for one thread at a time.

    Each line is checked against the one before it, and no further: see `Line.sound`.
    """

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise SolviError(f"{path}: no such trace; give a file, not a folder or a pipe")
        self.path = path
        self._file = _unpacked(path) if is_compressed(path) else path.open("rb")
        self._headers: dict[str, Header] = {}

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def fetch(self, position: Position) -> Line | None:
        """That line, which may be "erased" by now. If lines have moved, it is searched for."""
        line = self.line_at(position.offset)
        if line and line.hash == position.hash:
            return line
        return next(self.with_hash(position.hash), None)

    def line_at(self, offset: int) -> Line | None:
        self._file.seek(offset)
        data = self._file.readline().rstrip(b"\r\n").removeprefix(chain.BOM)
        if not data.startswith(chain.OPENING):
            return None
        return line_after(self._hash_before(offset), data, offset)

    def lines_from(self, offset: int) -> Iterator[Line]:
        """The whole lines from there on. One that is still being written is left for later."""
        previous = self._hash_before(offset)
        # Between two reads, the caller may use this file for other lines.
        while self._file.seek(offset) >= 0 and (chunk := self._file.readlines(_READ_AHEAD)):
            for raw in chunk:
                if not raw.endswith(b"\n"):
                    return
                data = raw.rstrip(b"\r\n").removeprefix(chain.BOM)
                if data.startswith(chain.OPENING):
                    yield line_after(previous, data, offset)
                    previous = data[chain.HASH]
                offset += len(raw)

    def lines_after(self, line: Line) -> Iterator[Line]:
        self._file.seek(line.offset)
        return self.lines_from(line.offset + len(self._file.readline()))

    def with_hash(self, prefix: str) -> Iterator[Line]:
        lines = self._lines_with(chain.OPENING + prefix.encode(errors="replace"))
        return (line for line in lines if line.hash.startswith(prefix))

    def decisions_of(self, row_id: str) -> Iterator[Line]:
        """Those whose id is this text, or the number that it spells."""
        spellings = [dumps(row_id)]
        if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", row_id):
            spellings.append(row_id.encode())
        for spelling in spellings:
            keys = b'"id":%b,"input":' % spelling
            at_the_top = re.compile(_BEFORE_ID + re.escape(keys))
            for line in self._lines_with(keys):
                if at_the_top.match(line.data, chain.KEYS_START):
                    yield line

    def has_row_id_like(self, pattern: str) -> bool:
        """`pattern` is a regular expression for the id's JSON."""
        with mapped(self._file.fileno()) as data:
            return re.search(rb'"id":(?i:%b),"input":' % pattern.encode(), data) is not None

    def corrections_of(self, record: str) -> Iterator[Line]:
        lines = self._lines_with(b'"record":"%b"' % record.encode())
        return (line for line in lines if line.kind == "correction")

    def with_attachments(self) -> Iterator[Line]:
        return (line for line in self._lines_with(ATTACHMENTS_KEY) if line.kind == "decision")

    def header_of(self, line: Line) -> Header:
        if line.run not in self._headers:
            for found in self._lines_with(b'"run":"%b","kind":"run"' % line.run.encode()):
                if found.kind == "run" and found.sound:
                    self._headers[line.run] = read_header(found, self.path)
                    break
            else:
                raise SolviError(f"{self.path}: that decision's run is damaged; run `solvi verify`")
        return self._headers[line.run]

    def _lines_with(self, needle: bytes) -> Iterator[Line]:
        end = 0
        while True:
            with mapped(self._file.fileno()) as data:
                if (found := data.find(needle, end)) < 0:
                    return
                start, end = (
                    data.rfind(b"\n", 0, found) + 1,
                    data.find(b"\n", found) + 1 or len(data),
                )
            if line := self.line_at(start):
                yield line

    def _hash_before(self, offset: int) -> bytes:
        reach = 2048
        while True:
            start = max(0, offset - reach)
            before = os.pread(self._file.fileno(), offset - start, start)
            found = before.rfind(b"\n" + chain.OPENING) + 1
            if found or not start:
                return before[found:].removeprefix(chain.BOM).lstrip()[chain.HASH]
            reach *= 8


def _unpacked(path: Path) -> IO[bytes]:
    """A temporary file, which has no name and so cannot be left behind."""
    from shutil import copyfileobj
    from tempfile import TemporaryFile

    file = TemporaryFile()  # noqa: SIM115
    with open_trace(path) as packed:
        copyfileobj(packed, file)
    file.flush()
    return file
