"""Recording finished rows, and only then printing them, in input order."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat, starmap
from operator import attrgetter
from typing import TYPE_CHECKING, Protocol

from solvi_cli.batch.worker import FinishedRow
from solvi_cli.tables.row import Row
from solvi_cli.trace.writer import TraceWriter

if TYPE_CHECKING:
    from solvi_cli.models.journal import Journal

# How far deciding may run ahead of printing, which is what keeps memory flat.
_MAX_ROWS_AHEAD = 2048
_MAX_BYTES_AHEAD = 8 << 20
_GATHER_SECONDS = 0.005
_GRACE_SECONDS = 3
_POSITION, _RECORD, _RESULT, _TAGS, _COMPLAINT, _ATTACHMENTS = map(
    attrgetter, ("position", "record", "result", "tags", "complaint", "attachments")
)


class ResultOutput(Protocol):
    def results(self, lines: list[bytes]) -> None: ...
    def complain(self, message: str) -> None: ...


class Sink:
    """Has a thread of its own, which writes all the rows that have finished since it last ran.

    So fast rows are written in batches, a lone row waits for no other, and Ctrl-C, which only
    the main thread receives, cannot fall between a record and its result.
    """

    def __init__(
        self, trace: TraceWriter | None, journal: "Journal | None", output: ResultOutput, paid: bool
    ) -> None:
        """Rows that were `paid` for are recorded as they finish, not when their turn comes."""
        self.rows_ahead = _MAX_ROWS_AHEAD
        self._paid = paid
        self.counts: Counter[str] = Counter()
        self.printed = 0
        self._trace = trace
        self._journal = journal
        self._output = output
        self._finished: deque[FinishedRow] = deque()
        self._bytes_ahead = 0
        self._early: dict[int, FinishedRow] = {}
        self._failure: BaseException | None = None
        self._closing = self._is_woken = False
        self._wake = threading.Event()
        self._is_awaited = threading.Event()  # so the thread must not pause
        self._progress = threading.Condition()
        self._closed = threading.Event()
        threading.Thread(target=self._write_until_closed, daemon=True).start()

    def put(self, done: FinishedRow) -> None:
        self._finished.append(done)
        self._bytes_ahead += len(done.record or done.result)
        if not self._is_woken:
            self._is_woken = True
            self._wake.set()

    def paced(self, rows: Iterable[Row]) -> Iterator[tuple[int, Row]]:
        """Each row with its position, once it may start. Raises whatever has stopped the output."""
        for numbered in enumerate(rows):
            is_far_ahead = numbered[0] - self.printed > self.rows_ahead
            if is_far_ahead or self._bytes_ahead > _MAX_BYTES_AHEAD or self._failure:
                self._make_room(numbered[0])
            yield numbered

    def _make_room(self, position: int) -> None:
        if position - self.printed > self.rows_ahead:
            self._wait(lambda: position - self.printed <= self.rows_ahead // 2)
        elif self._bytes_ahead > _MAX_BYTES_AHEAD:
            self._wait(lambda: not self._finished)
            self._bytes_ahead = 0
        if self._failure is not None:
            raise self._failure

    def close(self) -> None:
        self._closing = True
        self._is_awaited.set()
        self._wake.set()
        try:
            self._closed.wait()
        finally:
            self._closed.wait(_GRACE_SECONDS)  # after Ctrl-C, let a write under way end
        if self._failure is not None:
            raise self._failure

    def _wait(self, ready: Callable[[], bool]) -> None:
        self._is_awaited.set()
        with self._progress:
            self._progress.wait_for(lambda: self._failure is not None or ready())
        self._is_awaited.clear()

    def _write_until_closed(self) -> None:
        closing = False
        while not closing:
            self._wake.wait()
            self._wake.clear()
            self._is_woken, closing = False, self._closing
            batch = list(starmap(self._finished.popleft, repeat((), len(self._finished))))
            try:
                ready = self._next_in_order(batch)
                self._record(batch if self._paid else ready)
                if self._failure is None:  # with the output gone, paid rows are still recorded
                    self._print(ready)
            except Exception as error:
                self._failure = self._failure or error
            with self._progress:
                self._progress.notify_all()
            # Where rows wait on I/O, a turn for each would take the GIL from them again and again.
            self._is_awaited.wait(_GATHER_SECONDS)
        self._closed.set()

    def _record(self, batch: list[FinishedRow]) -> None:
        fresh = list(filter(_RECORD, batch))
        if self._trace is None or not fresh:
            return
        files = list(chain.from_iterable(map(_ATTACHMENTS, fresh)))
        hashes = self._trace.append(list(map(_RECORD, fresh)), files)
        for done, line_hash in zip(fresh, hashes, strict=True):
            done.result = done.result.replace(b'"record":null', b'"record":"%b"' % line_hash, 1)
            done.attachments = ()
        if self._journal:
            for name in [done.journal_name for done in fresh if done.journal_name]:
                self._journal.remove(name)

    def _next_in_order(self, batch: list[FinishedRow]) -> list[FinishedRow]:
        waiting, positions = self._early, list(map(_POSITION, batch))
        if not waiting and positions == list(range(self.printed, self.printed + len(batch))):
            return batch
        waiting.update(zip(positions, batch, strict=True))
        end = self.printed
        while end in waiting:
            end += 1
        return [waiting.pop(position) for position in range(self.printed, end)]

    def _print(self, ready: list[FinishedRow]) -> None:
        if ready:
            self._output.results(list(map(_RESULT, ready)))
            self.printed += len(ready)
            self.counts.update(chain.from_iterable(map(_TAGS, ready)))
            for complaint in filter(None, map(_COMPLAINT, ready)):
                self._output.complain(complaint)
