"""A trace's decisions, replayed by a pool. The chain is still checked by the caller."""

from collections.abc import Iterable, Iterator
from functools import partial

from solvi_cli.audit.replay import Mismatch, Replayer
from solvi_cli.batch.remote.dispatcher import Dispatcher
from solvi_cli.batch.remote.job_description import JobDescription
from solvi_cli.batch.remote.pool import Pool
from solvi_cli.errors import Outage
from solvi_cli.models.governor import Governor
from solvi_cli.trace.line import Line

# A line's place among the decisions, the description for its run, and the line.
Item = tuple[int, JobDescription, Line]


def check_in_pool(
    pool: Pool, rerun: bool, lines: Iterable[tuple[Replayer, Line]]
) -> list[Mismatch]:
    descriptions: dict[Replayer, JobDescription] = {}
    found: list[tuple[int, Mismatch, str | None]] = []

    def items() -> Iterator[Item]:
        for position, (replayer, line) in enumerate(lines):
            if replayer not in descriptions:
                descriptions[replayer] = JobDescription.of(replayer.job, offline=not rerun)
                pool.provide(descriptions[replayer], replayer.job.spec)
            yield position, descriptions[replayer], line

    Dispatcher(pool, partial(_check_chunk, rerun), found.append, _lost).run(items())
    for replayer in descriptions:
        replayer.outage = next((outage for _, _, outage in found if outage), None)
    return [mismatch for _, mismatch, _ in sorted(found, key=lambda entry: entry[0])]


def _check_chunk(
    rerun: bool, chunk: list[Item], governor: Governor
) -> list[tuple[int, Mismatch, str | None]]:
    found = []
    for position, description, line in chunk:
        replayer = Replayer(description.job(governor), rerun)
        if mismatch := replayer.check(line):
            found.append((position, mismatch, replayer.outage))
    return found


def _lost(item: Item) -> None:
    raise Outage(f"every worker died on decision {item[0] + 1}; replay it without a pool")
