"""A whole trace summed up for its report, without holding its decisions in memory."""

from collections import Counter, deque
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from solvi_cli.audit.entries import shares_of
from solvi_cli.audit.facets import Facet, facets_of, given_answers, why_of
from solvi_cli.audit.usage import usage_of
from solvi_cli.audit.wording import reworded
from solvi_cli.errors import Exit, SolviError
from solvi_cli.runtime.outcome import OUTCOMES, Outcome, outcome_of
from solvi_cli.trace.line import Position
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.records import ABOUT_THE_RECORD, Decision, Header
from solvi_cli.trace.selection import Traces
from solvi_cli.values.display import shortened
from solvi_cli.values.jsontext import Json, dumps

if TYPE_CHECKING:
    from solvi_cli.review.monitor import Watches

OTHER_REASONS = Facet("reason", "", "Other reasons")
_MOST_FACETS = 5000
_MOST_ENDINGS = 4096
_LONGEST_WHY = 140
_ATTACHMENT_BYTES = 200_000
# A decision with no other keys asked no model and ran no loop.
_PLAIN = frozenset({*ABOUT_THE_RECORD, "id", "input", "facts", "reasons", "missing", "answers"})


class Ending(msgspec.Struct, eq=False):
    """How some decisions came out. Most rows end just as an earlier one did."""

    outcome: Outcome
    answers: dict[str, Json]
    why: str
    facets: tuple[Facet, ...]
    decisions: int = 0


class Place(msgspec.Struct, gc=False):
    number: int  # among the records of all the traces, from 1
    trace: Path
    position: Position
    run: str
    size: int  # in bytes, with a guess for its attachments


class Survey:
    """Counts every decision, and keeps the place of the latest `most` of each outcome."""

    def __init__(self, traces: Traces, most: int) -> None:
        if pipe := next((path for path in traces.paths if not path.is_file()), None):
            raise SolviError(f"{pipe}: a report reads its trace twice, so give a file, not a pipe")
        reader = TraceReader(traces)
        self.traces, self.headers, self.verification = traces, reader.headers, reader.verification
        self.decisions = 0
        self.corrections: dict[str, list[Json]] = {}  # by the record that they correct
        self.counts: Counter[Facet] = Counter()
        self.usage: Counter[str] = Counter()
        self._most = most
        self._uncounted: dict[object, Ending] = {}
        self._kept = {kind: deque[tuple[Place, Ending]](maxlen=most) for kind in OUTCOMES[::-1]}
        self.watches: Watches | None = None  # from the first answer under a guarantee on
        self.times: list[str] = []  # of the first decision and of the last
        for header, record in reader.records():
            if not reader.sound:  # an edited line is a problem of the chain, and nothing more
                continue
            if "kind" not in record:
                ending, line = self._ending_of(header, record), reader.line
                ending.decisions += 1
                place = Place(
                    self.verification.records,
                    reader.path,
                    line.position,
                    header["run"],
                    len(line.data) + _ATTACHMENT_BYTES * len(record.get("attachments", ())),
                )
                self._kept[ending.outcome].append((place, ending))
                self.times[1:] = [record.get("time") or header["time"]]
            elif record["kind"] == "correction":
                self.corrections.setdefault(record["record"], []).append(record)
            if self.watches:
                self.watches.add(header, record)
        self._count()

    @property
    def exit_code(self) -> Exit:
        return self.verification.exit_code if self.decisions else Exit.GATE_FAILED

    def chosen(self) -> list[tuple[Place, Ending]]:
        """From each outcome in turn, so that a common one crowds out no rare one."""
        turns = zip_longest(*map(reversed, self._kept.values()))
        return list(islice(filter(None, chain.from_iterable(turns)), self._most))

    def _ending_of(self, header: Header, decision: Decision) -> Ending:
        gist = None
        if _PLAIN.issuperset(decision):
            gist = dumps(
                [decision["answers"], decision.get("reasons"), shares_of(header, decision)]
            )
            if known := self._uncounted.get(gist):
                return known
        if len(self._uncounted) == _MOST_ENDINGS:
            self._count()
        if not self.watches and any("guarantee" in each for each in decision["answers"].values()):
            from solvi_cli.review.monitor import Watches  # it brings NumPy

            self.watches = Watches()
        decision = reworded(header, decision)
        outcome, usage = outcome_of(decision), usage_of(decision)
        if usage["replies"]:
            self.usage.update({key: amount for key, amount in usage.items() if amount is not None})
        answers = given_answers(decision)
        why = shortened(why_of(decision), _LONGEST_WHY)
        facets = tuple(facets_of(header, decision, outcome, usage))
        key = gist or (dumps(answers), why, facets)
        return self._uncounted.setdefault(key, Ending(outcome, answers, why, facets))

    def _count(self) -> None:
        counts = self.counts
        for ending in self._uncounted.values():
            self.decisions += ending.decisions
            for facet in ending.facets:
                is_new_reason = facet.kind == "reason" and facet not in counts
                too_many = is_new_reason and len(counts) > _MOST_FACETS
                counts[OTHER_REASONS if too_many else facet] += ending.decisions
        self._uncounted.clear()
