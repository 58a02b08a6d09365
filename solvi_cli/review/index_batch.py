"""Storing a batch of a trace's new lines in the index."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from hashlib import blake2b
from typing import Any

from solvi_cli.audit.usage import usage_of
from solvi_cli.audit.wording import blocking_checks
from solvi_cli.review.index_file import key_of, remove_records
from solvi_cli.review.queue import is_traffic, reasons_to_review, time_of
from solvi_cli.runtime.outcome import outcome_of
from solvi_cli.trace.line import Line
from solvi_cli.trace.records import Decision, Header
from solvi_cli.trace.times import read_time
from solvi_cli.values.jsontext import dumps, sorted_dumps

_ANY_NUMBER = 0
_Answered = tuple[int, int, str, str, int]  # a row's identity, a question, the time and the offset

_REPLACE = """
    UPDATE items SET replaced = 1, row = NULL
    WHERE row = ?1 AND number IN (0, ?2) AND question = ?3 AND (time, offset) < (?4, ?5)"""
_SETTLE = """
    UPDATE items SET corrected = coalesce((
        SELECT NOT undone FROM corrections AS c
        WHERE c.record = items.record AND c.question = items.question
        ORDER BY time DESC, rowid DESC LIMIT 1), 0)
    WHERE record = ?"""
_ADD_TOTALS = """
    INSERT INTO totals VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
    decisions = decisions + excluded.decisions, promised = promised + excluded.promised,
    cost = cost + excluded.cost"""


class Batch:
    """Some lines of one trace, stored together inside the caller's transaction."""

    def __init__(
        self, db: sqlite3.Connection, trace: int, header_of: Callable[[str], Header]
    ) -> None:
        self._db, self._trace, self._header_of = db, trace, cache(header_of)
        self._queues: dict[tuple[str, str, str], int] = {}
        self._decisions: list[tuple[int, int, int]] = []
        self._items: list[tuple[Any, ...]] = []
        self._later: list[_Answered] = []
        self._corrected: list[tuple[str]] = []
        self._erased: list[str] = []
        self._totals: defaultdict[tuple[str, str], list[float]] = defaultdict(lambda: [0, 0, 0])

    def store(self, lines: Iterable[Line]) -> Line | None:
        """Gives the last of them."""
        db, line, damaged = self._db, None, 0
        for line in lines:
            try:
                if not line.sound:
                    raise ValueError
                self._add(line)
            except (KeyError, ValueError):
                damaged += 1
        db.executemany("INSERT OR IGNORE INTO decisions VALUES (?, ?, ?)", sorted(self._decisions))
        db.executemany(
            "INSERT INTO items (record, question, queue, time, offset, row, number) "
            "VALUES (?, ?, ?, ?, ?, ?, ?)",
            self._items,
        )
        db.executemany(_REPLACE, self._that_may_replace())
        has_corrections = db.execute("SELECT 1 FROM corrections LIMIT 1").fetchone()
        if has_corrections:  # another trace may have those of the new items
            db.executemany(_SETTLE, [*self._corrected, *(item[:1] for item in self._items)])
        remove_records(db, self._erased)
        totals = ((self._trace, *key, *sums) for key, sums in self._totals.items())
        db.executemany(_ADD_TOTALS, totals)
        db.execute("UPDATE traces SET damaged = damaged + ? WHERE id = ?", (damaged, self._trace))
        return line

    def _that_may_replace(self) -> list[_Answered]:
        """Few rows have ever waited, and one query for all is quicker than an update for each."""
        query = "SELECT row FROM items WHERE row IN (SELECT value FROM json_each(?))"
        rows = dumps([answered[0] for answered in self._later]).decode()
        waited = {row for (row,) in self._db.execute(query, (rows,))}
        return [answered for answered in self._later if answered[0] in waited]

    def _add(self, line: Line) -> None:
        if line.kind == "decision":
            self._add_decision(self._header_of(line.run), line.record(), line.offset)
        elif line.kind == "correction":
            made = line.record()
            about = (
                made["record"],
                made["question"],
                self._trace,
                line.offset,
                read_time(made["time"]),
            )
            self._db.execute(
                "INSERT INTO corrections VALUES (?, ?, ?, ?, ?, ?)", (*about, "undone" in made)
            )
            self._corrected.append((made["record"],))
        elif line.kind == "run" and "spec" in line.record():
            place = self._trace, line.run, line.offset
            self._db.execute("INSERT OR REPLACE INTO runs VALUES (?, ?, ?)", place)
        elif line.kind == "erasure":
            self._erased += line.record().get("lines", ())

    def _add_decision(self, header: Header, decision: Decision, offset: int) -> None:
        record, time = decision["hash"], time_of(header, decision)
        self._decisions.append((key_of(record), self._trace, offset))
        if not is_traffic(header):
            return
        outcome = outcome_of(decision)
        sums, may_wait = self._totals[time[:10], outcome], outcome not in ("ok", "forced")
        sums[0] += 1
        if "recorded" in decision:
            sums[2] += usage_of(decision)["cost"] or 0
        row, number = _identity(header, decision)
        for question, answer in decision["answers"].items():
            if "guarantee" in answer:
                sums[1], may_wait = sums[1] + 1, True
            self._later.append((row, number, question, time, offset))
        for question, reason in reasons_to_review(decision).items() if may_wait else ():
            # A spot check stays, whatever comes later: its answer went out, and tests a promise.
            known_by = {"spot check": (None, None), "outage": (row, _ANY_NUMBER)}.get(reason)
            checks = blocking_checks(decision, question) if reason == "escalated" else []
            queue = self._queue(question, reason, checks[0] if checks else "")
            self._items.append(
                (record, question, queue, time, offset, *(known_by or (row, number)))
            )

    def _queue(self, *kind: Any) -> int:
        if kind not in self._queues:
            (self._queues[kind],) = self._db.execute(
                "INSERT INTO queues (trace, question, reason, false_check) VALUES (?, ?, ?, ?) "
                "ON CONFLICT DO UPDATE SET waiting = waiting RETURNING id",
                (self._trace, *kind),
            ).fetchall()[0]
        return self._queues[kind]


def _identity(header: Header, decision: Decision) -> tuple[int, int]:
    """The same for two decisions of one row: its spec and input, and with no id, its number.

    So two callers who send the same text keep an item each.
    """
    row, row_id = decision["input"], decision["id"]
    digest = blake2b(sorted_dumps([header.get("name") or header["spec"], row]), digest_size=8)
    number = row_id if row.get("id") is None and type(row_id) is int else _ANY_NUMBER
    return int.from_bytes(digest.digest(), signed=True), number
