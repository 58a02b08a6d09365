"""Corrections: records in a trace that say what a decision's answer should have been."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from solvi_cli import __version__
from solvi_cli.audit.recorded_specs import RecordedSpecs
from solvi_cli.engine.parts import Question
from solvi_cli.errors import SolviError, Undecided, suggest
from solvi_cli.features.memory.case import require_trusted
from solvi_cli.runtime.outcome import questions_for_a_person
from solvi_cli.trace import chain
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.records import Decision, Header
from solvi_cli.trace.writer import TraceWriter, now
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
    """Appends corrections to a trace, once the spec of the decision has vetted each answer."""

    def __init__(self, trace: Path, spec: Path | None, source: str, by: str | None) -> None:
        require_trusted(source)
        self._trace, self._source, self._by = trace, source, by
        self._specs = RecordedSpecs(trace, spec)

    def question(self, header: Header, decision: Decision, name: str | None) -> Question:
        """Without `name`, the decision must have answered only one."""
        answers = decision["answers"]
        if name is None and len(answers) > 1:
            raise SolviError(f"say which question with --question: {', '.join(answers)}")
        name = name or next(iter(answers))
        questions = self._specs.of(header).catalog.questions
        known = [question for question in answers if question in questions]
        if name not in known:
            raise SolviError(f"that decision has no question '{name}'{suggest(name, known)}")
        return questions[name]

    def record(self, decision: Decision, question: Question, typed: Any) -> dict[str, Json]:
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
        with TraceWriter(self._trace, {"version": __version__, "command": "correct"}) as writer:
            return {**correction, "hash": writer.append_record(correction)}


def latest_corrections(trace: Path) -> dict[tuple[str, str], dict[str, Any]]:
    """By record and question. A trace that does not verify is refused: its labels may be forged."""
    reader, latest = TraceReader(trace), {}
    for line in reader.lines():
        if chain.is_kind(line, b"correction") and (found := reader.parse(line)):
            latest[found[1]["record"], found[1]["question"]] = found[1]
    if reader.verification.problems and trace.stat().st_size:
        problem = reader.verification.problems[0]
        raise SolviError(
            f"{trace}:{problem['line']}: {problem['why']}; corrections are taken only "
            "from a trace that passes `solvi verify`"
        )
    return latest


def corrected_decisions(trace: Path) -> Iterator[Corrected]:
    by_record: dict[bytes, list[Any]] = {}
    for (record, _), correction in latest_corrections(trace).items():
        by_record.setdefault(record.encode(), []).append(correction)
    reader = TraceReader(trace)
    for line in reader.lines() if by_record else ():
        if line[chain.HASH] in by_record and (found := reader.parse(line)):
            for correction in by_record.pop(line[chain.HASH]):
                yield Corrected(correction, correction["hash"], *found)


def awaiting_review(
    trace: Path, question: str | None, everything: bool
) -> Iterator[tuple[Header, Decision, str]]:
    """Each question that escalated, or with `everything` was answered, and has no correction."""
    corrected = latest_corrections(trace)
    end = trace.stat().st_size  # runs that come later wait for the next review
    reader, asked = TraceReader(trace), set[str]()
    for header, decision in reader.decisions():
        if reader.offset >= end:
            break
        asked.update(decision["answers"])
        for name in decision["answers"] if everything else questions_for_a_person(decision):
            if question in (None, name) and (decision["hash"], name) not in corrected:
                yield header, decision, name
    if question is not None and question not in asked:
        raise SolviError(f"{trace} has no question '{question}'{suggest(question, asked)}")
