"""Corrections: records in a trace that say what a decision's answer should have been."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from solvi_cli import __version__
from solvi_cli.audit.entries import shares_of
from solvi_cli.audit.usage import replies_of
from solvi_cli.engine.parts import Question
from solvi_cli.errors import SolviError, Undecided
from solvi_cli.features.blocks import answer_text
from solvi_cli.features.guarantee.record import proposed_answer
from solvi_cli.features.memory.case import require_trusted
from solvi_cli.runtime.outcome import questions_for_a_person
from solvi_cli.trace.opening import is_compressed
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.records import Decision, Header
from solvi_cli.trace.selection import Traces
from solvi_cli.trace.sidecars import first_name
from solvi_cli.trace.times import now
from solvi_cli.trace.writer import TraceWriter
from solvi_cli.values.codec import encode
from solvi_cli.values.display import as_text, shown
from solvi_cli.values.jsontext import Json, canonical


class Correction(TypedDict):
    kind: str
    time: str
    record: str  # the decision's hash
    question: str
    answer: Json  # None: the answer or the returned value is wrong, and no option fits
    was: Json
    source: str
    by: str | None
    value: NotRequired[Json]  # the one that should have been returned
    note: NotRequired[str]
    # The hash of the correction that this one takes back. It then repeats the one before that, or,
    # if there was none, is `undone` and says nothing about the answer.
    undoes: NotRequired[str]
    undone: NotRequired[bool]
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

    @property
    def value(self) -> Json:
        """What the question returns or would have, as results show it. None if nothing."""
        decision, name = self.decision, self.question.returns
        in_row = decision["facts"].get(name or "", decision["input"].get(name))
        return shown(decision["answers"][self.question.name].get("value", in_row))

    @property
    def has_written_value(self) -> bool:
        """Whether it returns something that a model wrote, a vote chose or a search found."""
        decision = self.decision
        if not self.question.returns or "probabilities" in decision["answers"][self.question.name]:
            return False
        has_replies = next(replies_of(decision), None) is not None
        return has_replies or "search" in decision or bool(shares_of(self.header, decision))

    @property
    def asks_about_value(self) -> bool:
        """Whether a "yes" would only accept such a value, and the decision did not end in "no"."""
        name = self.question.name
        is_open = name in questions_for_a_person(self.decision)
        may_accept = is_open or self.decision["answers"][name]["answer"] == "yes"
        return self.question.yes_no and may_accept and self.has_written_value

    def correction_to_value(self, value: Any, source: str, by: str | None) -> Correction:
        """Any other value than the decision's own says that that one is wrong."""
        if self.question.returns is None:
            raise SolviError(f"'{self.question.name}' returns no value; give an answer")
        is_own = canonical(self.value) == canonical(shown(encode(value)))
        if is_own and self.question.yes_no:
            made = self.correction("yes", None, source, by)
        else:
            made = self.correction(None, is_own, source, by)
        return made | {"value": encode(value)}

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


def standing(history: Sequence[Correction]) -> Correction | None:
    """Of one question's corrections, the oldest first."""
    return history[-1] if history and "undone" not in history[-1] else None


def disagree(one: Correction, other: Correction) -> bool:
    """One that names no value agrees with any, if the answers are the same."""
    values = [made["value"] for made in (one, other) if "value" in made]
    return one["answer"] != other["answer"] or values[:1] != values[-1:]


def undoing(history: Sequence[Correction], by: str | None) -> Correction:
    """Takes back the last of them. If that replaced another, the other stands again."""
    last = history[-1]
    before = history[:-1]
    while "undoes" in last and last["undoes"] in (hashes := [made["hash"] for made in before]):
        before = before[: hashes.index(last["undoes"])]
        last, before = before[-1], before[:-1]  # the one that it repeats
    if restored := standing(before):
        made = restored.copy()
    else:
        made = last | {"answer": None, "by": by, "undone": True}
        made.pop("value", None)
        made.pop("note", None)
    for key in ("hash", "run", "salt"):
        made.pop(key, None)  # type: ignore[misc]
    return made | {"time": now(), "undoes": history[-1]["hash"]}


def in_words(correction: Correction) -> str:
    """As in "Ana said billing"."""
    answer = correction["answer"]
    if answer is None:
        said = "that another value is right" if "value" in correction else "that none fits"
    else:
        said = answer_text(answer)
    return f"{correction['by'] or 'somebody'} said {said}"


def record_corrections(traces: Traces, made: Sequence[tuple[ReviewItem, Correction]]) -> None:
    """Appends each to its decision's trace, and gives it its `hash`."""
    headers = {item.header["run"]: item.header for item, _ in made}
    paths = {run: _trace_for(header, traces) for run, header in headers.items()}
    own: Header = {"version": __version__, "command": "correct"}
    with ExitStack() as stack:
        writers = {path: stack.enter_context(TraceWriter(path, own)) for path in {*paths.values()}}
        for item, correction in made:
            correction["hash"] = writers[paths[item.header["run"]]].append_record(correction)


def latest_corrections(reader: TraceReader, with_undone: bool = False) -> Corrections:
    """In the order in which they were made."""
    latest: Corrections = {}
    for line in reader.lines():
        if line.kind == "correction" and (found := reader.parse(line)):
            key = found[1]["record"], found[1]["question"]
            latest.pop(key, None)
            if with_undone or "undone" not in found[1]:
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
    """Also those that were undone. They have no answer, so a memory drops their case."""
    by_record: dict[str, list[Correction]] = {}
    for (record, _), correction in latest_corrections(
        TraceReader(traces), with_undone=True
    ).items():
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
