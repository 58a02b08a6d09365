"""Finding, in a trace, the rows that a run need not decide again."""

import sqlite3
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from pathlib import Path

from solvi_cli.errors import Outage
from solvi_cli.runtime.job import Job
from solvi_cli.tables.row import Row
from solvi_cli.trace.masking import masked
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.records import Decision, is_final
from solvi_cli.values.codec import Unrecordable, encode
from solvi_cli.values.jsontext import Json, loads, sorted_dumps

_SAME_WORK = ("fingerprint", "learned", "questions", "audit")
# A finished record is never displaced by an unfinished one.
_LATEST = "SELECT offset FROM records WHERE key = ? ORDER BY final DESC, offset DESC LIMIT 1"


class Earlier:
    """The latest intact record of each row, among runs of the same work.

    Their places are kept in a temporary database, so memory stays flat however long the trace.
    """

    def __init__(self, trace: Path, job: Job) -> None:
        self._index = sqlite3.connect("")
        try:
            self._index.execute("PRAGMA cache_size = -8000")  # in KiB
            self._index.execute("CREATE TABLE records (key, final, offset)")
            self._index.executemany("INSERT INTO records VALUES (?, ?, ?)", _places(trace, job))
            self._index.execute("CREATE INDEX by_key ON records (key, final, offset)")
        except sqlite3.Error as error:
            raise Outage(f"cannot index {trace} for --resume: {error}; check TMPDIR") from None
        self._masks = job.may_hold_passwords
        self._file = trace.open("rb")

    def find(self, row: Row) -> Decision | None:
        try:
            stored = masked(encode(row.data)) if self._masks else encode(row.data)
            key = _key(encode(row.id), stored)
        except Unrecordable:
            return None
        if (found := self._index.execute(_LATEST, (key,)).fetchone()) is None:
            return None
        self._file.seek(found[0])
        decision: Decision = loads(self._file.readline())
        return decision

    def close(self) -> None:
        self._file.close()
        self._index.close()


def _places(trace: Path, job: Job) -> Iterator[tuple[bytes, int, int]]:
    reader, wanted, commands = TraceReader(trace), job.header(trace), _commands_like(job)

    @cache
    def is_same_work(run: str) -> bool:
        header = reader.headers[run]
        same = all(header.get(key) == wanted.get(key) for key in _SAME_WORK)
        return same and header.get("command") in commands

    for _, decision in reader.decisions():
        if reader.sound and is_same_work(decision["run"]):
            yield _key(decision["id"], decision["input"]), int(is_final(decision)), reader.offset


def _commands_like(job: Job) -> set[str]:
    """`run` is the same work as the one thing that its spec is for."""
    alike = {"run", *(job.spec.loops or ["ask"])}
    return alike if len(alike) == 2 and job.command in alike else {job.command}


def _key(row_id: Json, row: Json) -> bytes:
    text = sorted_dumps([row_id, row])
    # Ids tend to come in order, and then so do the index's pages.
    return text[:16] + sha256(text).digest()[:16]
