"""A shorter way for plain rows through a spec whose parts are all plain calls.

Such a row seldom raises, meets an outage, reads a file or makes a password. So one tape serves
until it is written on, and the steps that deal with those are taken only at a sign of them.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from solvi_cli.batch.worker import FinishedRow, Worker
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import BadRow, raised_errors
from solvi_cli.features.procedure import ask
from solvi_cli.tables.row import Row
from solvi_cli.trace.long_texts import record_bytes
from solvi_cli.trace.records import Decision
from solvi_cli.values.secrets import may_show_password


def has_plain_way(worker: Worker) -> bool:
    return worker.job.has_only_calls and not (worker.tracker and worker.tracker.needs_context)


def decide_plainly(worker: Worker, rows: Iterable[tuple[int, Row]]) -> Iterator[FinishedRow]:
    """What `worker.decide` gives for each row."""
    job, tracker, finish = worker.job, worker.tracker, worker.finish
    plan, typed, streak = job.plan, job.spec.inputs.facts, job.streak
    tape, raised = Tape(), set[Any]()
    noting = raised_errors.set(raised)
    try:
        for position, row in rows:
            try:
                is_usual = row.is_plain and row.problem is None and row.earlier is None
                given = typed(row.data) if is_usual else None
            except BadRow:
                given = None
                raised.clear()
            if given is None:
                yield worker.decide(position, row)
                continue
            decision: Decision = {"id": row.id, "input": row.data, **ask(plan, given, tape)}
            record = record_bytes(decision)
            if raised or tape.outage or may_show_password(record):
                decision = job.conclude(decision, tape, raised)
                record, tape = record_bytes(decision), Tape()
                raised.clear()
            if tracker and tracker.add_files(decision):
                record = record_bytes(decision)
            if streak:
                streak.count(decision)
            yield finish(position, row, decision, record)
    finally:
        raised_errors.reset(noting)
