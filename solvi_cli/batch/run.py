"""A batch from end to end: rows in, records written, results out."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import chain, starmap
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import msgspec

from solvi_cli.batch.plain_rows import decide_plainly, has_plain_way
from solvi_cli.batch.sink import ResultOutput, Sink
from solvi_cli.batch.threads import for_each
from solvi_cli.batch.worker import FinishedRow, Worker
from solvi_cli.errors import Exit
from solvi_cli.tables.row import Row
from solvi_cli.trace.writer import TraceWriter

if TYPE_CHECKING:
    from solvi_cli.batch.resume import EarlierRuns

_EXIT_OF_TAG = {
    "outage": Exit.OUTAGE,
    "error": Exit.BAD_INPUT,
    "unexpected": Exit.GATE_FAILED,
    "false cut": Exit.GATE_FAILED,
    "abstain": Exit.NEEDS_PERSON,
    "escalated": Exit.NEEDS_PERSON,
}


class Summary(msgspec.Struct, frozen=True):
    rows: int
    counts: Counter[str]
    halted: str | None  # why rows were left undecided

    @property
    def exit_code(self) -> Exit:
        codes = [code for tag, code in _EXIT_OF_TAG.items() if self.counts[tag]]
        return Exit.OUTAGE if self.halted else Exit.worst(codes)


class Runner(Protocol):
    def __call__(self, worker: Worker, rows: Iterable[tuple[int, Row]], sink: Sink) -> None:
        """Decide every row and put it into the sink; stop early if the models halt."""


def run_here(worker: Worker, rows: Iterable[tuple[int, Row]], sink: Sink) -> None:
    decide_each(worker, rows, sink.put)


def decide_each(
    worker: Worker, rows: Iterable[tuple[int, Row]], put: Callable[[FinishedRow], None]
) -> None:
    gateway = worker.job.spec.gateway

    def put_each(finished: Iterable[FinishedRow]) -> None:
        for done in finished:
            put(done)
            if "interrupted" in done.tags:
                raise KeyboardInterrupt
            if gateway.halted_here:
                break

    if gateway.concurrency:
        for_each(rows, lambda numbered: put_each([worker.decide(*numbered)]), gateway)
    elif has_plain_way(worker):
        put_each(decide_plainly(worker, rows))
    else:
        put_each(starmap(worker.decide, rows))


def run_batch(
    worker: Worker,
    rows: Iterator[Row],
    output: ResultOutput,
    trace: Path | None,
    runner: Runner = run_here,
) -> Summary:
    first = next(rows)  # an input that cannot be read leaves no run in the trace
    job, tracker = worker.job, worker.tracker
    journal = tracker.journal if tracker else None
    with ExitStack() as stack:
        writer = earlier = marked = None
        if trace and tracker:
            header = job.header(trace)
            header["data"] = tracker.data.at_load()
            writer = stack.enter_context(TraceWriter(trace, header, tracker.resumes))
            _pass_on(writer.warnings, output)
            stack.callback(_pass_on, writer.warnings, output)
            if tracker.resumes:
                from solvi_cli.batch.resume import EarlierRuns

                earlier = stack.enter_context(closing(EarlierRuns(trace, job, tracker)))
                if earlier.changed:
                    output.complain(f"deciding again, since data has changed: {earlier.changed}")
            if job.spec.waits:
                from solvi_cli.batch.marked_rows import MarkedRows

                output = marked = stack.enter_context(closing(MarkedRows(trace, output)))
        if journal:
            stack.callback(journal.tidy)
        sink = Sink(writer, journal, output, paid=job.spec.gateway.concurrency > 0)
        stack.callback(sink.close)
        try:
            numbered = sink.paced(chain([first], rows))
            if marked:
                numbered = marked.marking(numbered)
            if earlier:
                numbered = _undecided(numbered, earlier, worker, sink)
            runner(worker, numbered, sink)
        except KeyboardInterrupt:
            output.complain(f"interrupted{'; --resume goes on from here' if trace else ''}")
            raise
        halted = job.spec.gateway.halted
    return Summary(sink.printed, sink.counts, halted)


def _pass_on(warnings: list[str], output: ResultOutput) -> None:
    while warnings:
        output.complain(warnings.pop(0))


def _undecided(
    rows: Iterator[tuple[int, Row]], earlier: "EarlierRuns", worker: Worker, sink: Sink
) -> Iterator[tuple[int, Row]]:
    for position, row in rows:
        if not row.problem and (stored := earlier.reuse(row)):
            done = worker.finish(position, row, stored, record=None)
            done.tags.append("reused")
            sink.put(done)
        else:
            yield position, row
