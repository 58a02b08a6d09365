"""Corrections: records in a trace that say what a decision's answer should have been."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from solvi_cli import __version__
from solvi_cli.engine.parts import Question
from solvi_cli.errors import SolviError, Undecided
from solvi_cli.features.guarantee.record import proposed_answer
from solvi_cli.features.memory.case import require_trusted
from solvi_cli.trace.opening import is_compressed
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.records import Decision, Header
from solvi_cli.trace.selection import Traces
from solvi_cli.trace.sidecars import first_name
from solvi_cli.trace.times import now
from solvi_cli.trace.writer import TraceWriter
from solvi_cli.values.display import as_text
from solvi_cli.values.jsontext import Json


class Correction(TypedDict):
    kind: str
    time: str
    record: str  # the decision's hash
    question: str
    answer: Json  # None: the answer or the returned value is wrong, and no option fits
    was: Json
    source: str
    by: str | None
    hash: NotRequired[str]  # its own, once it is recorded


# By the record and the question that each is about.
Corrections = dict[tuple[str, str], Correction]


@dataclass(frozen=True)
class ReviewItem:
    """One question of one stored decision."""

    header: Header
    decision: Decision
    question: Question

    @property
    def key(self) -> tuple[str, str]:
        return self.decision["hash"], self.question.name

    @property
    def proposed(self) -> Json:
        return proposed_answer(self.decision, self.question.name)

    def correction(
        self, answer: Any, right: bool | None, source: str, by: str | None
    ) -> Correction:
        """From an answer as a person typed it, or a verdict on the one proposed, or both."""
        require_trusted(source)
        name = self.question.name
        return Correction(
            kind="correction",
            time=now(),
            record=self.decision["hash"],
            question=name,
            answer=self._label(answer, right),
            was=self.decision["answers"][name]["answer"],
            source=source,
            by=by,
        )

    def _label(self, typed: Any, right: bool | None) -> Json:
        question, proposed = self.question, self.proposed
        if typed is None:
            if right and proposed is None:
                raise SolviError(
                    f"'{question.name}' abstained, so there is nothing to confirm; give an answer"
                )
            return proposed if right else None
        try:
            answer = question.typed_option(typed)
        except Undecided as error:
            raise SolviError(f"{question.name}: {error}") from None
        if right is False and answer == proposed and question.returns:
            return None
        if right is not None and proposed is not None and right != (answer == proposed):
            raise SolviError(
                f"{as_text(proposed)} is marked {'right' if right else 'wrong'}, "
                f"yet the answer is {as_text(answer)}; give one of the two"
            )
        return answer


@dataclass(frozen=True)
class Corrected:
    """The latest correction of one question of one decision."""

    correction: Correction
    header: Header
    decision: Decision


def record_corrections(traces: Traces, made: Sequence[tuple[ReviewItem, Correction]]) -> None:
    """Appends each to its decision's trace, and gives it its `hash`."""
    headers = {item.header["run"]: item.header for item, _ in made}
    paths = {run: _trace_for(header, traces) for run, header in headers.items()}
    own: Header = {"version": __version__, "command": "correct"}
    with ExitStack() as stack:
        writers = {path: stack.enter_context(TraceWriter(path, own)) for path in {*paths.values()}}
        for item, correction in made:
            correction["hash"] = writers[paths[item.header["run"]]].append_record(correction)


def latest_corrections(reader: TraceReader) -> Corrections:
    """In the order in which they were made."""
    latest: Corrections = {}
    for line in reader.lines():
        if line.kind == "correction" and (found := reader.parse(line)):
            key = found[1]["record"], found[1]["question"]
            latest.pop(key, None)
            latest[key] = found[1]
    require_verified(reader)
    return latest


def require_verified(reader: TraceReader) -> None:
    """Once it has read all: a trace that does not verify may hold forged labels."""
    problems = reader.verification.problems
    if problems and any(path.stat().st_size for path in reader.traces.paths):
        raise SolviError(
            f"{reader.traces.describe(problems[0])}; corrections are taken only "
            "from a trace that passes `solvi verify`"
        )


def corrected_decisions(traces: Traces) -> Iterator[Corrected]:
    by_record: dict[str, list[Correction]] = {}
    for (record, _), correction in latest_corrections(TraceReader(traces)).items():
        by_record.setdefault(record, []).append(correction)
    reader = TraceReader(traces)
    for line in reader.lines() if by_record else ():
        if line.kind == "decision" and line.hash in by_record and (found := reader.parse(line)):
            for correction in by_record.pop(line.hash):
                yield Corrected(correction, *found)


def _trace_for(header: Header, traces: Traces) -> Path:
    """The decision's own trace; if that was rotated, the live one, where it is given too."""
    own = Path(header["read_from"])
    plain = {path.resolve(): path for path in traces.paths if not is_compressed(path)}
    if not plain:
        raise SolviError(f"{own} is compressed; also name a plain trace, for the correction")
    latest = [*plain.values()][-1]
    return plain.get(first_name(own, header)) or plain.get(own.resolve(), latest)
