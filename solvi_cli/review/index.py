"""Where the decisions, the corrections and the waiting items of some traces are.

It reads each line once, so what waits is found as quickly among a million decisions as among a
thousand.
"""

import heapq
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from solvi_cli.review.corrections import Correction
from solvi_cli.review.index_file import key_of
from solvi_cli.review.index_updates import UpdatedIndex
from solvi_cli.review.queue import Reason
from solvi_cli.trace.records import Decision, Header


class Queue(NamedTuple):
    """Items that no filter tells apart."""

    id: int
    trace: int
    question: str
    reason: Reason
    false_check: str
    waiting: int
    reviewed: int


class Waiting(NamedTuple):
    time: str
    id: int  # orders those of one time
    record: str
    offset: int
    queue: Queue


class Day(NamedTuple):
    day: str
    outcome: str
    decisions: int
    promised: int  # answers that were held to a guarantee
    cost: float


class Index(UpdatedIndex):
    def queues(self) -> list[Queue]:
        found = map(Queue._make, self._select("* FROM queues"))
        if not (self.traces.since or self.traces.until):
            return list(found)
        return [queue._replace(waiting=sum(1 for _ in self.waiting([queue]))) for queue in found]

    def waiting(self, queues: list[Queue], after: tuple[str, int] = ("", 0)) -> Iterator[Waiting]:
        """The oldest first."""
        after = max(after, (self.traces.since or "", 0))
        return heapq.merge(*(self._waiting_in(queue, after) for queue in queues))

    def place_of(self, record: str, question: str) -> tuple[str, int, bool] | None:
        """The item's time and id, and whether its row was decided again."""
        query = "SELECT time, id, replaced FROM items WHERE record = ? AND question = ?"
        found: tuple[str, int, bool] | None = self.db.execute(query, (record, question)).fetchone()
        return found

    def decision(self, record: str) -> tuple[Header, Decision] | None:
        """By its hash, or a start of it that no other has."""
        keys = key_of(record), key_of(record.ljust(15, "f"))
        places = self._select("trace, offset FROM decisions", "key BETWEEN ? AND ?", *keys)
        lines = ((trace, self.line(trace, offset, record[:12])) for trace, offset in places)
        found = {
            line.hash: (trace, line)
            for trace, line in lines
            if line and line.hash.startswith(record)
        }
        return self.parse(*found.popitem()[1]) if len(found) == 1 else None

    def corrections(self, record: str) -> list[Correction]:
        """Of all its questions, the oldest first."""
        order = "record = ? ORDER BY time, rowid"
        lines = (
            self.line(*at) for at in self._select("trace, offset FROM corrections", order, record)
        )
        found = {line.hash: line.record() for line in lines if line and line.kind == "correction"}
        return [made for made in found.values() if made["record"] == record]

    def latest_corrected(self, question: str, most: int) -> list[str]:
        query = "SELECT record FROM corrections WHERE question = ? ORDER BY time DESC LIMIT ?"
        return [record for (record,) in self.db.execute(query, (question, most))]

    def days(self) -> list[Day]:
        sums = "day, outcome, sum(decisions), sum(promised), sum(cost) FROM totals"
        return list(map(Day._make, self._select(sums, "1 GROUP BY day, outcome ORDER BY day")))

    def headers(self) -> Iterator[Header]:
        """Of the runs that decided, the latest first."""
        for trace in reversed(self.members):
            query = "SELECT run FROM runs WHERE trace = ? ORDER BY offset DESC"
            for (run,) in self.db.execute(query, (trace,)).fetchall():
                with suppress(KeyError):
                    yield self._header(trace, run)

    def _waiting_in(self, queue: Queue, after: tuple[str, int]) -> Iterator[Waiting]:
        """A few at a time, since an open cursor would hold on to an old state of the index."""
        query = (
            "SELECT time, id, record, offset FROM items WHERE queue = ? AND waits "
            "AND (time, id) > (?, ?) AND time <= ? ORDER BY time, id LIMIT ?"
        )
        until, size = self.traces.until or "~", 4
        while rows := self.db.execute(query, (queue.id, *after, until, size)).fetchall():
            yield from (Waiting(*row, queue=queue) for row in rows)  # type: ignore[misc]
            after, size = rows[-1][:2], min(4 * size, 1024)

    def _select(self, what: str, condition: str = "1", *values: Any) -> list[Any]:
        """Of these traces alone. The index may also know others."""
        among = ", ".join(map(str, self.members))
        query = f"SELECT {what} WHERE trace IN ({among}) AND {condition}"
        return self.db.execute(query, values).fetchall()
