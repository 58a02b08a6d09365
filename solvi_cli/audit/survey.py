"""A whole trace summed up for its report, without holding its decisions in memory."""

from collections import Counter, deque
from collections.abc import Hashable
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from solvi_cli.audit.facets import Facet, facets_of, given_answers
from solvi_cli.audit.shapes import Shapes, Verdict, verdict_key
from solvi_cli.audit.usage import usage_of
from solvi_cli.audit.wording import reworded
from solvi_cli.errors import Exit, SolviError
from solvi_cli.runtime.outcome import OUTCOMES, Outcome, outcome_of
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.records import Decision, Header
from solvi_cli.trace.selection import Traces
from solvi_cli.values.jsontext import Json, dumps

if TYPE_CHECKING:
    from solvi_cli.review.monitor import Watches
    from solvi_cli.spec.loader import Spec

OTHER_REASONS = Facet("reason", "", "Other reasons")
_MOST_FACETS = 5000
_MOST_REMEMBERED = 4096
_ATTACHMENT_BYTES = 200_000
_LONGEST_KEPT_LINE = 1536  # bytes; a longer decision is read again when it is laid out


class Ending(msgspec.Struct, eq=False):
    """How some decisions came out. Most rows end just as an earlier one did."""

    outcome: Outcome
    answers: dict[str, Json]
    facets: tuple[Facet, ...]
    decisions: int = 0


class Row(msgspec.Struct, gc=False):
    """A decision that the report may list."""

    number: int  # among the records of all the traces, from 1
    trace: Path
    offset: int
    record: str
    run: str
    size: int  # in bytes, with a guess for its attachments
    ending: Ending
    in_shape: bytes | None  # if it has a shape: what `Verdict.row` gives


class Survey:
    """Counts every decision, and keeps the latest `most` rows of each outcome."""

    def __init__(self, traces: Traces, most: int, spec: "Spec | None" = None) -> None:
        """With `spec`, its promises are judged as `solvi monitor` judges them."""
        if pipe := next((path for path in traces.paths if not path.is_file()), None):
            raise SolviError(f"{pipe}: a report reads its trace twice, so give a file, not a pipe")
        reader = TraceReader(traces)
        self.traces, self.headers, self.verification = traces, reader.headers, reader.verification
        self.decisions = 0
        self.corrections: dict[str, list[Json]] = {}  # by the record that they correct
        self.counts: Counter[Facet] = Counter()
        self.usage: Counter[str] = Counter()
        self.shapes = Shapes()
        self.watches: Watches | None = None  # from the first answer under a guarantee on
        self.times: list[str] = []  # of the first decision and of the last
        self._most, self._spec = most, spec
        self._uncounted: dict[Hashable, Ending] = {}
        self._known: dict[Hashable, tuple[Ending, Verdict]] = {}  # by `verdict_key`
        self._kept = {kind: deque[Row](maxlen=most) for kind in OUTCOMES[::-1]}
        self._read(reader)

    @property
    def exit_code(self) -> Exit:
        return self.verification.exit_code if self.decisions else Exit.GATE_FAILED

    def chosen(self) -> list[Row]:
        """From each outcome in turn, so that a common one crowds out no rare one."""
        turns = zip_longest(*map(reversed, self._kept.values()))
        return list(islice(filter(None, chain.from_iterable(turns)), self._most))

    def _read(self, reader: TraceReader) -> None:
        for line in reader.lines():
            # An edited line is a problem of the chain, and nothing more.
            if not (line.sound and (found := reader.parse(line))):
                continue
            header, record = found
            if line.kind == "decision":
                key, size = verdict_key(record), len(line.data)
                ending, verdict = self._known.get(key) or self._classify(header, record, key)
                ending.decisions += 1
                in_shape = verdict.row(record) if verdict and size <= _LONGEST_KEPT_LINE else None
                size += _ATTACHMENT_BYTES * len(record.get("attachments", ()))
                place = self.verification.records, reader.path, line.offset, record["hash"]
                self._kept[ending.outcome].append(
                    Row(*place, header["run"], size, ending, in_shape)
                )
                self.times[1:] = [record.get("time") or header["time"]]
            elif line.kind == "correction":
                self.corrections.setdefault(record["record"], []).append(record)
            if self.watches:
                self.watches.add(header, record)
        self._count()

    def _classify(
        self, header: Header, decision: Decision, key: Hashable | None
    ) -> tuple[Ending, Verdict | None]:
        if len(self._uncounted) + len(self._known) >= _MOST_REMEMBERED:
            self._count()
        decision = reworded(header, decision)
        ending = self._ending_of(header, decision)
        if key and (verdict := self.shapes.verdict_of(header, decision)):
            self._known[key] = ending, verdict
            return ending, verdict
        return ending, None

    def _ending_of(self, header: Header, decision: Decision) -> Ending:
        if not self.watches and any("guarantee" in each for each in decision["answers"].values()):
            from solvi_cli.review.monitor import Watches  # it brings NumPy

            self.watches = Watches(self._spec)
        outcome, usage = outcome_of(decision), usage_of(decision)
        if usage["replies"]:
            self.usage.update({key: amount for key, amount in usage.items() if amount is not None})
        answers = given_answers(decision)
        facets = tuple(facets_of(header, decision, outcome, usage))
        ending = Ending(outcome, answers, facets)
        return self._uncounted.setdefault((dumps(answers), facets), ending)

    def _count(self) -> None:
        counts = self.counts
        for ending in self._uncounted.values():
            self.decisions += ending.decisions
            for facet in ending.facets:
                is_new_reason = facet.kind == "reason" and facet not in counts
                too_many = is_new_reason and len(counts) > _MOST_FACETS
                counts[OTHER_REASONS if too_many else facet] += ending.decisions
        self._uncounted.clear()
        self._known.clear()
