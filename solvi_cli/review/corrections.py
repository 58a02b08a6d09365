"""Corrections: records in a trace that say what a decision's answer should have been."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypedDict

from solvi_cli import __version__
from solvi_cli.audit.recorded_specs import RecordedSpecs
from solvi_cli.engine.parts import Question
from solvi_cli.errors import SolviError, Undecided, suggest
from solvi_cli.features.memory.case import require_trusted
from solvi_cli.runtime.outcome import questions_for_a_person
from solvi_cli.trace.opening import is_compressed
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.records import Decision, Header
from solvi_cli.trace.selection import Traces
from solvi_cli.trace.sidecars import first_name
from solvi_cli.trace.times import now
from solvi_cli.trace.writer import TraceWriter
from solvi_cli.values.jsontext import Json


class Correction(TypedDict):
    kind: str
    time: str
    record: str  # the decision's hash
    question: str
    answer: Json
    was: Json
    source: str
    by: str | None


@dataclass(frozen=True)
class Corrected:
    """The latest correction of one question of one decision."""

    correction: Correction
    hash: str  # the correction's own
    header: Header
    decision: Decision


class Corrector:
    """Appends corrections to a trace, each checked against its question's options."""

    def __init__(self, traces: Traces, spec: Path | None, source: str, by: str | None) -> None:
        require_trusted(source)
        self._traces, self._spec, self._source, self._by = traces, spec, source, by
        self._specs = RecordedSpecs(spec)

    def question(self, header: Header, decision: Decision, name: str | None) -> Question:
        """Without `name`, the decision must have answered only one."""
        answers = decision["answers"]
        if name is None and len(answers) > 1:
            raise SolviError(f"say which question with --question: {', '.join(answers)}")
        name = name or next(iter(answers))
        questions = self._questions(header)
        known = [question for question in answers if question in questions]
        if name not in known:
            raise SolviError(f"that decision has no question '{name}'{suggest(name, known)}")
        return questions[name]

    def record(
        self, header: Header, decision: Decision, question: Question, typed: Any
    ) -> dict[str, Json]:
        """Gives the correction as written, with its own hash."""
        try:
            answer = question.typed_option(typed)
        except Undecided as error:
            raise SolviError(f"{question.name}: {error}") from None
        correction = Correction(
            kind="correction",
            time=now(),
            record=decision["hash"],
            question=question.name,
            answer=answer,
            was=decision["answers"][question.name]["answer"],
            source=self._source,
            by=self._by,
        )
        run: Header = {"version": __version__, "command": "correct"}
        with TraceWriter(self._trace_for(header), run) as writer:
            return {**correction, "hash": writer.append_record(correction)}

    def _questions(self, header: Header) -> dict[str, Question]:
        """Only `--spec`, or a run of trace format 1, has a spec loaded and its Python run."""
        if self._spec or "asked" not in header:
            return self._specs.of(header).catalog.questions
        return {
            name: Question(
                name, "", (), q["text"], tuple(q["options"]), q["multi"], (), q["returns"]
            )
            for name, q in header["asked"].items()
        }

    def _trace_for(self, header: Header) -> Path:
        """The decision's own trace; if that was rotated, the live one, where it is given too."""
        own = Path(header["read_from"])
        plain = {path.resolve(): path for path in self._traces.paths if not is_compressed(path)}
        if not plain:
            raise SolviError(f"{own} is compressed; also name a plain trace, for the correction")
        latest = [*plain.values()][-1]
        return plain.get(first_name(own, header)) or plain.get(own.resolve(), latest)


def latest_corrections(reader: TraceReader) -> dict[tuple[str, str], dict[str, Any]]:
    """By record and question. A trace that does not verify is refused: its labels may be forged."""
    latest: dict[tuple[str, str], dict[str, Any]] = {}
    for line in reader.lines():
        if line.kind == "correction" and (found := reader.parse(line)):
            latest[found[1]["record"], found[1]["question"]] = found[1]
    problems = reader.verification.problems
    if problems and any(path.stat().st_size for path in reader.traces.paths):
        raise SolviError(
            f"{reader.traces.describe(problems[0])}; corrections are taken only "
            "from a trace that passes `solvi verify`"
        )
    return latest


def corrected_decisions(traces: Traces) -> Iterator[Corrected]:
    by_record: dict[str, list[Any]] = {}
    for (record, _), correction in latest_corrections(TraceReader(traces)).items():
        by_record.setdefault(record, []).append(correction)
    reader = TraceReader(traces)
    for line in reader.lines() if by_record else ():
        if line.kind == "decision" and line.hash in by_record and (found := reader.parse(line)):
            for correction in by_record.pop(line.hash):
                yield Corrected(correction, correction["hash"], *found)


def awaiting_review(
    traces: Traces, question: str | None, everything: bool
) -> Iterator[tuple[Header, Decision, str]]:
    """Each question that escalated, or with `everything` was answered, and has no correction."""
    checked, asked = TraceReader(traces), set[str]()
    corrected = latest_corrections(checked)
    # Decisions that come later wait for the next review.
    for header, decision in islice(TraceReader(traces).decisions(), checked.verification.decisions):
        asked.update(decision["answers"])
        for name in decision["answers"] if everything else questions_for_a_person(decision):
            if question in (None, name) and (decision["hash"], name) not in corrected:
                yield header, decision, name
    if question is not None and question not in asked:
        raise SolviError(f"{traces} has no question '{question}'{suggest(question, asked)}")
