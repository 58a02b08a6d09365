"""Handing out what waits, each row to one reviewer at a time, and taking their answers.

The terminal and the pages use this alike, in any number of processes.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from solvi_cli.audit.rows import searchable
from solvi_cli.errors import SolviError
from solvi_cli.review.corrections import Correction, disagree, in_words, standing, undoing
from solvi_cli.review.index import Index, Queue, Waiting
from solvi_cli.review.index_file import writing
from solvi_cli.review.item import ReviewItem
from solvi_cli.review.questions import RecordedQuestions
from solvi_cli.review.recording import recording
from solvi_cli.trace.line import Line
from solvi_cli.trace.records import Decision
from solvi_cli.trace.selection import Traces

LEASE_SECONDS = 600

Cursor = tuple[str, int]  # the time and the id of the item last seen
START: Cursor = ("", 0)


class Filter(NamedTuple):
    question: str | None = None
    reason: str | None = None
    check: str | None = None
    search: str | None = None  # words that the row's id or input must all hold, in any case

    def admits(self, queue: Queue) -> bool:
        return (
            self.question in (None, queue.question)
            and self.reason in (None, queue.reason)
            and self.check in (None, queue.false_check)
        )

    def may_find(self, line: Line) -> bool:
        """Quicker than `finds`, since the line is not parsed."""
        words = (word for word in (self.search or "").lower().split() if word.isascii())
        return all(line.mentions(word) or line.hash.startswith(word) for word in words)

    def finds(self, decision: Decision) -> bool:
        words = (self.search or "").lower().split()
        text = searchable([decision["id"], decision["input"]]) if words else ""
        return all(w in text or (len(w) > 7 and decision["hash"].startswith(w)) for w in words)


class Reviewer(NamedTuple):
    name: str | None
    session: str  # one browser tab, or one terminal


class Conflict(SolviError):
    """Another answer was recorded that the reviewer has not seen."""

    def __init__(self, theirs: Correction) -> None:
        super().__init__(f"{in_words(theirs)}, and that was not replaced")
        self.theirs = theirs


class Inbox:
    """Call the other methods inside `with inbox.open():`."""

    def __init__(
        self, traces: Traces, questions: RecordedQuestions, with_rotated: bool = False
    ) -> None:
        self.index, self.questions = Index(traces, with_rotated), questions
        self._lock = threading.Lock()
        self._reviewers: set[Reviewer] = set()  # who may hold a row through this

    @contextmanager
    def open(self) -> Iterator[None]:
        with self._lock, self.index.current():
            yield

    def close(self) -> None:
        """Gives back whatever its reviewers have open."""
        if self._reviewers:
            with self.open():
                for reviewer in list(self._reviewers):
                    self.release(reviewer)
        with self._lock:
            self.index.close()

    def queues(self, chosen: Filter) -> list[Queue]:
        return [queue for queue in self.index.queues() if queue.waiting and chosen.admits(queue)]

    def waiting(
        self, chosen: Filter, after: Cursor = START
    ) -> Iterator[tuple[Waiting, ReviewItem]]:
        """The oldest first, whoever has them open."""
        for found in self.index.waiting(self.queues(chosen), after):
            line = self.index.line(found.queue.trace, found.offset, found.record)
            if line and chosen.may_find(line):
                header, decision = self.index.parse(found.queue.trace, line)
                if chosen.finds(decision):
                    question = self.questions.of(header, decision, found.queue.question)
                    yield found, ReviewItem(header, decision, question)

    def find(self, record: str, question: str | None) -> ReviewItem | None:
        found = self.index.decision(record)
        return found and ReviewItem(*found, self.questions.of(*found, question))

    def take_next(
        self, reviewer: Reviewer, chosen: Filter, after: Cursor = START
    ) -> tuple[Waiting, ReviewItem] | None:
        """The next that nobody else has open. Whatever the reviewer had open is given back."""
        for found, item in self.waiting(chosen, after):
            with writing(self.index.db):
                if self._holder(found.record, reviewer) is None:
                    self.index.refresh()  # its holder may have answered just before letting go
                    if not standing(self.history(item)):
                        self.take(item, reviewer)
                        return found, item
        self.release(reviewer)
        return None

    def take(self, item: ReviewItem, reviewer: Reviewer) -> str | None:
        """Holds its row for LEASE_SECONDS from now; or else gives the name of who has it."""
        record = item.decision["hash"]
        with writing(self.index.db):
            if (holder := self._holder(record, reviewer)) is None:
                lease = record, reviewer.session, reviewer.name, time.time() + LEASE_SECONDS
                self.index.db.execute("REPLACE INTO leases VALUES (?, ?, ?, ?)", lease)
                self._reviewers.add(reviewer)
        return holder

    def release(self, reviewer: Reviewer) -> None:
        ended = "DELETE FROM leases WHERE session = ? OR until < ?"
        self.index.db.execute(ended, (reviewer.session, time.time()))
        self._reviewers.discard(reviewer)

    def holders(self, besides: Reviewer | None = None) -> dict[str, str]:
        """Who has which record open."""
        query = "SELECT record, name FROM leases WHERE until > ? AND session IS NOT ?"
        leases = self.index.db.execute(query, (time.time(), besides and besides.session))
        return {record: name or "somebody" for record, name in leases}

    def history(self, item: ReviewItem) -> list[Correction]:
        record, question = item.key
        return [made for made in self.index.corrections(record) if made["question"] == question]

    def answer(
        self, item: ReviewItem, correction: Correction, seen: str | None
    ) -> Correction | None:
        """Records it, and gives the correction that stood before.

        Raises Conflict if that one says otherwise, unless its hash is `seen`.
        """
        with self._correcting(item) as record:
            earlier = standing(self.history(item))
            if earlier and earlier["hash"] != seen and disagree(earlier, correction):
                raise Conflict(earlier)
            record(correction)
        return earlier

    def undo(self, item: ReviewItem, correction: str, reviewer: Reviewer) -> None:
        """Takes back the correction of that hash, if it is the last and is the reviewer's own.

        The item is theirs again, unless another has opened it since.
        """
        with self._correcting(item) as record:
            self.require_blind(item)
            last = standing(history := self.history(item))
            if last is None:
                raise SolviError("there is no answer to undo")
            if (last["hash"], last["by"]) != (correction, reviewer.name):
                raise SolviError(f"nothing was undone, as {in_words(last)} after that")
            record(undoing(history, reviewer.name))
            self.take(item, reviewer)

    def reveal(self, item: ReviewItem) -> None:
        """Lets reviewers see a spot check's automatic answer, which makes their own final."""
        if not (last := standing(self.history(item))):
            raise SolviError("the automatic answer is hidden until you give yours")
        self.index.db.execute("INSERT OR IGNORE INTO revealed VALUES (?)", (last["hash"],))

    def is_revealed(self, item: ReviewItem) -> bool:
        last, query = standing(self.history(item)), "SELECT 1 FROM revealed WHERE correction = ?"
        return bool(last and self.index.db.execute(query, (last["hash"],)).fetchone())

    def require_blind(self, item: ReviewItem) -> None:
        if self.is_revealed(item):
            raise SolviError("the automatic answer has been shown, so the one given before stands")

    @contextmanager
    def _correcting(self, item: ReviewItem) -> Iterator[Callable[[Correction], None]]:
        """Keeps other reviewers waiting, with the index up to date before and after."""
        index = self.index
        paths = [member.path for member in index.members.values()]
        with writing(index.db), recording(index.traces, paths) as record:
            index.refresh()
            if not index.decision(item.decision["hash"]):
                raise SolviError("that decision has been erased")
            yield lambda correction: record([(item, correction)])
            index.refresh()

    def _holder(self, record: str, besides: Reviewer) -> str | None:
        return self.holders(besides).get(record)
