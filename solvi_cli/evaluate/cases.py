"""Regression cases: rows with the answers, statuses and values that they must get."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, TypedDict

from solvi_cli.batch.threads import decide_all
from solvi_cli.engine.parts import Question
from solvi_cli.errors import BadRow, Exit, Outage, Undecided, suggest
from solvi_cli.runtime.job import Job
from solvi_cli.tables.row import Row
from solvi_cli.trace.records import Decision
from solvi_cli.values.codec import encode, tag_of
from solvi_cli.values.display import as_text, shown
from solvi_cli.values.jsontext import Json
from solvi_cli.values.sameness import identity

_KEYS = ("answer", "status", "value")
_STATUSES = ("ok", "forced", "abstain")

# Question -> some of `_KEYS` -> what it must be.
Expected = dict[str, dict[str, Any]]


class Failure(TypedDict):
    id: Any
    where: str
    kind: str  # wrong, bad row or outage
    why: str


@dataclass
class CaseReport:
    min_pass_rate: float
    passed: int = 0
    failures: list[Failure] = field(default_factory=list)
    never_false: list[str] = field(default_factory=list)  # the checks that no case exercised
    halted: str | None = None

    @property
    def pass_rate(self) -> float:
        return self.passed / (self.passed + len(self.failures)) if self.passed else 0.0

    @property
    def exit_code(self) -> Exit:
        """A low `min_pass_rate` excuses wrong answers, never cases that could not be judged."""
        kinds = {failure["kind"] for failure in self.failures}
        if self.halted or "outage" in kinds:
            return Exit.OUTAGE
        if "bad row" in kinds:
            return Exit.BAD_INPUT
        enough = self.passed and self.pass_rate >= self.min_pass_rate
        return Exit.DECIDED if enough else Exit.GATE_FAILED


def run_cases(
    job: Job,
    cases: Iterable[tuple[Row, dict[str, Any]]],
    min_pass_rate: float,
    seen: Callable[[str, Any], object],
) -> CaseReport:
    """`seen` is told each case's place and id."""
    report = CaseReport(min_pass_rate, never_false=list(job.spec.settings.checks))
    waiting: dict[int, Expected] = {}

    def rows() -> Iterator[Row]:
        for row, labels in cases:
            try:
                waiting[id(row)] = {} if row.problem else _expected(job, labels)
            except BadRow as error:
                waiting[id(row)], row.problem = {}, str(error)
            yield row

    try:
        for row, decision in decide_all(job, rows()):
            _judge(row, waiting.pop(id(row)), decision, report)
            seen(row.where, shown(encode(row.id)))
    except Outage as error:
        report.halted = str(error)
    return report


def _judge(row: Row, expected: Expected, decision: Decision | None, report: CaseReport) -> None:
    if decision is None:
        kind, why = "bad row", str(row.problem)
    elif "outage" in decision:  # even if an abstention is expected, this is not the one
        kind, why = "outage", decision["outage"]
    else:
        kind, why = "wrong", "; ".join(_surprises(expected, decision))
        if report.never_false:
            false = _false_checks(decision)
            report.never_false = [check for check in report.never_false if check not in false]
    if why:
        row_id = shown(encode(row.id))
        report.failures.append({"id": row_id, "where": row.where, "kind": kind, "why": why})
    else:
        report.passed += 1


def _expected(job: Job, labels: dict[str, Any]) -> Expected:
    if not labels:
        raise BadRow("this case expects nothing; add `expected: {QUESTION: ANSWER}` or use --label")
    questions = job.spec.catalog.questions
    try:
        return {name: _expectation(questions[name], label) for name, label in labels.items()}
    except Undecided as error:
        raise BadRow(f"expected: {error}") from None


def _expectation(question: Question, label: Any) -> dict[str, Any]:
    wanted = dict(label) if isinstance(label, dict) else {"answer": label}
    for key in wanted.keys() - set(_KEYS):
        raise Undecided(f"unknown key '{key}'{suggest(key, _KEYS)}")
    if not wanted:
        raise Undecided(f"give '{question.name}' an `answer`, a `status` or a `value`")
    if wanted.get("status", "ok") not in _STATUSES:
        raise Undecided(f"'{wanted['status']}' is no status{suggest(wanted['status'], _STATUSES)}")
    if wanted.get("answer") == "abstain" and "abstain" not in question.options:
        wanted["answer"] = None
    elif wanted.get("answer") is not None:
        wanted["answer"] = question.typed_option(wanted["answer"])
    return wanted


def _surprises(expected: Expected, decision: Decision) -> Iterator[str]:
    winner = decision.get("refine", {}).get("proposal", decision.get("search", {}).get("best"))
    for question, wanted in expected.items():
        answer: Any = {"value": winner, **decision["answers"][question]}
        if all(type(want) is str and want == answer[key] for key, want in wanted.items()):
            continue
        for key in (key for key in _KEYS if key in wanted):
            want, got = shown(encode(wanted[key])), answer[key]
            if not _equal(want, got):
                what = question if key == "answer" else f"the {key} of {question}"
                cause = "" if key == "value" and answer["status"] == "ok" else f" ({answer['why']})"
                yield f"{what} is {_worded(key, shown(got))}, not {_worded(key, want)}{cause}"
                break


def _equal(wanted: Json, got: Json) -> bool:
    """`got` is encoded, so that a Decimal matches however its number is written."""
    if isinstance(got, dict) and (tag := tag_of(got)):
        if tag == "$decimal" and got[tag] != wanted:
            with suppress(ArithmeticError):
                return Decimal(str(wanted)) == Decimal(got[tag])
        if tag in ("$set", "$frozenset") and isinstance(wanted, list):
            return set(map(identity, wanted)) == set(map(identity, shown(got)))
        got = got[tag]["fields"] if tag == "$object" else got.get("$tuple", shown(got))
    if isinstance(got, list) and isinstance(wanted, list):
        return len(got) == len(wanted) and all(map(_equal, wanted, got))
    if isinstance(got, dict) and isinstance(wanted, dict):
        return got.keys() == wanted.keys() and all(_equal(wanted[key], got[key]) for key in got)
    return identity(wanted) == identity(got)


def _worded(key: str, value: Json) -> str:
    if value is None:
        return "an abstention" if key == "answer" else "absent"
    return repr(value) if key == "value" and isinstance(value, str) else as_text(value)


def _false_checks(decision: Decision) -> set[str]:
    search = decision.get("search", {})
    asks = (decision, *decision.get("rounds", ()))
    false = {check for ask in asks for check in ask.get("reasons", ())}
    return false.union(search.get("rejected", ()), search.get("pruned", ()))
