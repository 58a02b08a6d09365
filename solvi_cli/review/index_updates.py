"""Keeping an index up with its traces, and reading their lines by the places that it gives."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

from solvi_cli.errors import Outage
from solvi_cli.review.index_batch import Batch
from solvi_cli.review.index_file import connect, discard, file_identity, is_damage, writing
from solvi_cli.review.trace_set import Member, TraceSet
from solvi_cli.trace.file import TraceFile
from solvi_cli.trace.line import Line, read_header
from solvi_cli.trace.opening import is_compressed
from solvi_cli.trace.records import Decision, Header
from solvi_cli.trace.selection import Traces
from solvi_cli.trace.sidecars import Sidecar

_LINES_AT_ONCE = 50_000  # then other processes get their turn


class UpdatedIndex:
    """The half of `Index` that writes; the other half asks. For one thread at a time."""

    db: sqlite3.Connection

    def __init__(self, traces: Traces, with_rotated: bool = False) -> None:
        self.traces, self._set = traces, TraceSet(traces.paths, with_rotated)
        self._folder = Sidecar.INDEX.of(traces.paths[-1])
        self._identity: int | None = None  # of the folder's file, while `db` is open
        self.members: dict[int, Member] = {}
        self._files: dict[Member, TraceFile] = {}
        self._headers: dict[tuple[Any, str], Header] = {}

    @contextmanager
    def current(self) -> Iterator[None]:
        """Takes in the lines that are new. All use of the index is inside this."""
        try:
            try:
                self.refresh()
            except sqlite3.Error as error:
                if not is_damage(error):
                    raise
                self._discard()
                self.refresh()
            yield
        except sqlite3.Error as error:
            if is_damage(error):
                self._discard()
            raise Outage(f"cannot use the index {self._folder}: {error}; try again") from None
        finally:
            self._close_files(keep_unpacked=True)

    def refresh(self) -> None:
        self._connect()
        self.members = {self._id_of(member): member for member in self._set.members()}
        for trace, member in self.members.items():
            query = "SELECT stamp IS NOT ? FROM traces WHERE id = ?"
            (is_behind,) = self.db.execute(query, (member.stamp, trace)).fetchone()
            while is_behind:
                is_behind = self._read_on(trace, member)

    def close(self) -> None:
        self._close_files()
        if self._identity is not None:
            self.db.close()
            self._identity = None

    def damaged(self) -> Counter[str]:
        """How many lines of each trace are not as they were written. They are left out."""
        counts = self.db.execute("SELECT id, damaged FROM traces WHERE damaged")
        return Counter({str(self.members[at].path): n for at, n in counts if at in self.members})

    def line(self, trace: int, offset: int, record: str = "") -> Line | None:
        """None if it is erased or edited by now, or is not that record."""
        line = self._file(self.members[trace]).line_at(offset)
        if line and line.sound and line.hash.startswith(record):
            return None if line.kind == "erased" else line
        if line and not line.sound:
            self.db.execute("UPDATE traces SET damaged = damaged + 1 WHERE id = ?", (trace,))
        self._read_anew(trace)
        return None

    def parse(self, trace: int, line: Line) -> tuple[Header, Decision]:
        return self._header(trace, line.run), line.record()

    def _connect(self) -> None:
        identity = file_identity(self._folder)
        if self._identity is None or identity != self._identity:  # somebody deleted it
            self.close()
            self.db = connect(self._folder, self.traces.paths[-1])
            self._identity = file_identity(self._folder)
            for (trace,) in self.db.execute("SELECT id FROM traces WHERE damaged").fetchall():
                self._read_anew(trace)  # it may have been restored since

    def _id_of(self, member: Member) -> int:
        query = "SELECT id FROM traces WHERE first = ?"
        while not (found := self.db.execute(query, (member.first,)).fetchone()):
            self.db.execute("INSERT OR IGNORE INTO traces (first) VALUES (?)", (member.first,))
        return int(found[0])

    def _read_anew(self, trace: int) -> None:
        """At the next refresh."""
        self.db.execute("UPDATE traces SET stamp = NULL, hash = NULL WHERE id = ?", (trace,))

    def _discard(self) -> None:
        self.close()
        discard(self._folder)

    def _read_on(self, trace: int, member: Member) -> bool:
        """Whether there is more to read."""
        file = self._file(member)
        if not (first := next(file.lines_from(0), None)) or first.hash != member.first:
            return False  # it was rotated just now
        with writing(self.db):
            query = "SELECT offset, hash FROM traces WHERE id = ?"
            offset, last_hash = self.db.execute(query, (trace,)).fetchone()
            last = None if offset is None else file.line_at(offset)
            if last and last.hash == last_hash:
                lines = file.lines_after(last)
            else:  # it is new, or an erasure has moved its lines
                self._forget(trace)
                last, lines = None, file.lines_from(0)
            batch = Batch(self.db, trace, partial(self._header, trace))
            read = batch.store(islice(lines, _LINES_AT_ONCE))
            # Lines that arrive meanwhile wait for the next time, or this might never end.
            is_behind = is_compressed(member.path) or (read and read.offset < member.size)
            more = bool(is_behind and next(lines, None))
            if last := read or last:
                state = None if more else member.stamp, last.offset, last.hash, trace
                self.db.execute(
                    "UPDATE traces SET stamp = ?, offset = ?, hash = ? WHERE id = ?", state
                )
        return more

    def _forget(self, trace: int) -> None:
        in_queues = "queue IN (SELECT id FROM queues WHERE trace = ?)"
        self.db.execute(f"DELETE FROM items WHERE {in_queues}", (trace,))
        for table in ("queues", "runs", "decisions", "totals", "corrections"):
            self.db.execute(f"DELETE FROM {table} WHERE trace = ?", (trace,))
        self.db.execute("UPDATE traces SET damaged = 0 WHERE id = ?", (trace,))
        traces = list(self.members)
        for later in traces[traces.index(trace) + 1 :]:  # their decisions may replace its items
            self._read_anew(later)

    def _header(self, trace: int, run: str) -> Header:
        """Raises KeyError if the run's first line is damaged."""
        path = self.members[trace].path
        if (path, run) not in self._headers:
            query = "SELECT offset FROM runs WHERE trace = ? AND run = ?"
            found = self.db.execute(query, (trace, run)).fetchone()
            if not (line := found and self.line(trace, found[0])):
                raise KeyError(run)
            self._headers[path, run] = read_header(line, path)
        return self._headers[path, run]

    def _file(self, member: Member) -> TraceFile:
        if member not in self._files:
            self._files[member] = TraceFile(member.path)
        return self._files[member]

    def _close_files(self, keep_unpacked: bool = False) -> None:
        """An open file would outlast its erasure. One that was unpacked stays until it changes."""
        for member in list(self._files):
            if not (
                keep_unpacked and is_compressed(member.path) and member in self.members.values()
            ):
                self._files.pop(member).close()
