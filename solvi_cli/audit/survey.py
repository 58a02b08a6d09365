"""A whole trace summed up for its report, without holding its decisions in memory."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path

from solvi_cli.audit.facets import Facet, facets_of
from solvi_cli.audit.usage import OUTCOMES, outcome_of, usage_of
from solvi_cli.errors import Exit, SolviError
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.records import Decision, Header
from solvi_cli.values.jsontext import Json, loads

OTHER_REASONS = Facet("reason", "", "other reasons")

_MOST_FACETS = 5000


class Survey:
    """Counts every decision, and keeps the places of the latest `most` of each outcome."""

    def __init__(self, trace: Path, most: int) -> None:
        reader = TraceReader(trace)
        if not trace.is_file():
            raise SolviError(f"{trace}: a report reads its trace twice, so give a file, not a pipe")
        self.trace, self.headers, self.verification = trace, reader.headers, reader.verification
        self.decisions = 0
        self.corrections: dict[str, list[Json]] = {}  # by the record that they correct
        self.counts: Counter[Facet] = Counter()
        self.usage: Counter[str] = Counter()
        self._offsets = {outcome: deque[int](maxlen=most) for outcome in reversed(OUTCOMES)}
        for _, record in reader.records():
            if not reader.sound:  # an edited line is a problem of the chain, and nothing more
                continue
            if "kind" not in record:
                self._count(record, reader.offset)
            elif record["kind"] == "correction":
                self.corrections.setdefault(record["record"], []).append(record)

    @property
    def exit_code(self) -> Exit:
        return self.verification.exit_code if self.decisions else Exit.GATE_FAILED

    def chosen(self, count: int) -> list[int]:
        """Offsets, from each outcome in turn, so that a common one crowds out no rare one."""
        turns = zip_longest(*map(reversed, self._offsets.values()))
        return list(islice(filter(None, chain.from_iterable(turns)), count))

    def read(self, offsets: Iterable[int]) -> Iterator[tuple[int, Header, Decision]]:
        with self.trace.open("rb") as file:
            for offset in offsets:
                file.seek(offset)
                decision = loads(file.readline())
                yield offset, self.headers[decision["run"]], decision

    def _count(self, decision: Decision, offset: int) -> None:
        outcome, usage, counts = outcome_of(decision), usage_of(decision), self.counts
        self.decisions += 1
        self._offsets[outcome].append(offset)
        if usage["replies"]:
            self.usage.update({key: amount for key, amount in usage.items() if amount is not None})
        for facet in facets_of(decision, outcome, usage):
            too_many = facet.kind == "reason" and facet not in counts and len(counts) > _MOST_FACETS
            counts[OTHER_REASONS if too_many else facet] += 1
