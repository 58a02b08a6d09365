"""Corrections: records in a trace that say what a decision's answer should have been."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NotRequired, TypedDict

from solvi_cli.errors import SolviError
from solvi_cli.features.blocks import answer_text
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.records import Decision, Header
from solvi_cli.trace.selection import Traces
from solvi_cli.trace.times import now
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
