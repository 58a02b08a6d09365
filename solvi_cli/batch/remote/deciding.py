"""A batch's rows, decided by a pool."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec.structs import replace

from solvi_cli.batch.remote.dispatcher import Dispatcher
from solvi_cli.batch.remote.job_description import JobDescription
from solvi_cli.batch.remote.pool import Pool
from solvi_cli.batch.result_shape import ResultShape
from solvi_cli.batch.run import decide_each
from solvi_cli.batch.sink import Sink
from solvi_cli.batch.worker import FinishedRow, Worker
from solvi_cli.models.governor import Governor
from solvi_cli.tables.row import Row


def run_in_pool(
    pool: Pool,
    description: JobDescription,
    worker: Worker,
    rows: Iterable[tuple[int, Row]],
    sink: Sink,
) -> None:
    gateway = worker.job.spec.gateway
    if tracker := worker.tracker:
        description = replace(
            description, resumes=tracker.resumes, data_changed=tracker.data_changed
        )
    pool.provide(description, worker.job.spec)
    sink.rows_ahead *= pool.lanes

    def deliver(done: FinishedRow) -> None:
        sink.put(done)
        if "outage" in done.tags and gateway.halted:
            dispatcher.stop()

    def lost(numbered: tuple[int, Row]) -> FinishedRow:
        numbered[1].problem = "every worker that tried this row died; run it alone to see why"
        done = worker.decide(*numbered)
        done.tags.append("outage")
        return done

    task = partial(_decide_chunk, description, worker.shape, worker.expect)
    # Paid rows come back in small chunks, since a worker's death loses the whole of one.
    dispatcher = Dispatcher(pool, task, deliver, lost, chunk_size=gateway.concurrency or None)
    dispatcher.run(rows)


def _decide_chunk(
    description: JobDescription,
    shape: ResultShape,
    expect: Mapping[str, Any],
    chunk: list[tuple[int, Row]],
    governor: Governor,
) -> list[FinishedRow]:
    finished: list[FinishedRow] = []
    with suppress(KeyboardInterrupt):
        job, tracker = description.load(governor)
        decide_each(Worker(job, shape, expect, tracker), chunk, finished.append)
    return finished
