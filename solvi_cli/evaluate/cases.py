"""Regression cases: rows with the answers, statuses and values that they must get."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypedDict

from solvi_cli.batch.threads import decide_all
from solvi_cli.engine.names import inner_name
from solvi_cli.errors import BadRow, Exit, Outage, Undecided
from solvi_cli.evaluate.judge import Judge
from solvi_cli.evaluate.labels import difference, expectation, is_about_status
from solvi_cli.runtime.job import Job
from solvi_cli.spec.loader import Spec
from solvi_cli.tables.row import Row
from solvi_cli.trace.records import Decision, inner_decisions
from solvi_cli.trace.results import result_of
from solvi_cli.values.codec import encode
from solvi_cli.values.display import shown

# What is wrong with a decision in one respect, if anything.
Test = Callable[[Decision], str | None]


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


def judged_by_function(spec: Spec) -> list[str]:
    """The questions with a `correct:` of their own. A guarantee's alone is for calibrating."""
    return [name for name, question in spec.settings.questions.items() if question.correct]


def run_cases(
    job: Job,
    cases: Iterable[tuple[Row, dict[str, Any]]],
    min_pass_rate: float,
    seen: Callable[[str, Any], object],
    column: str | None = None,
) -> CaseReport:
    """`seen` is told each case's place and id. `column` is the one that holds the labels."""
    specs = job.spec.with_inner().items()
    checks = [start + check for start, spec in specs for check in spec.settings.checks]
    report = CaseReport(min_pass_rate, never_false=checks)
    judged = (name for name in judged_by_function(job.spec) if name in job.plan.questions)
    judges = {name: Judge(job.spec, name, column, needs_value=True) for name in judged}
    waiting: dict[int, list[Test]] = {}

    def rows() -> Iterator[Row]:
        for row, labels in cases:
            try:
                waiting[id(row)] = [] if row.problem else _tests(job.spec, judges, row, labels)
            except BadRow as error:
                waiting[id(row)], row.problem = [], str(error)
            yield row

    try:
        for row, decision in decide_all(job, rows()):
            _judge(job.spec, row, waiting.pop(id(row)), decision, report)
            seen(row.where, shown(encode(row.id)))
    except Outage as error:
        report.halted = str(error)
    return report


def _judge(
    spec: Spec, row: Row, tests: list[Test], decision: Decision | None, report: CaseReport
) -> None:
    if decision is None:
        kind, why = "bad row", str(row.problem)
    elif "outage" in decision:  # even if an abstention is expected, this is not the one
        kind, why = "outage", decision["outage"]
    else:
        if "errors" in decision:  # a result's `why` says where they were raised
            for question, answer in result_of(decision)["answers"].items():
                decision["answers"][question]["why"] = answer["why"]
        try:
            kind, why = "wrong", "; ".join(filter(None, (test(decision) for test in tests)))
        except BadRow as error:
            kind, why = "bad row", str(error)
        if report.never_false:
            false = _false_checks(spec, decision)
            report.never_false = [check for check in report.never_false if check not in false]
    if why:
        row_id = shown(encode(row.id))
        report.failures.append({"id": row_id, "where": row.where, "kind": kind, "why": why})
    else:
        report.passed += 1


def _tests(spec: Spec, judges: dict[str, Judge], row: Row, labels: dict[str, Any]) -> list[Test]:
    tests: list[Test] = []
    for name in labels or judges:
        question, label = spec.catalog.questions[name], labels.get(name)
        if name in judges and not is_about_status(question, label):
            if judges[name].can_judge(label):
                tests.append(partial(_by_function, judges[name], row, label))
            continue
        try:
            tests.append(partial(difference, expectation(question, label), question=name))
        except Undecided as error:
            raise BadRow(f"expected: {error}") from None
    if not tests:
        raise BadRow("this case expects nothing; add `expected: {QUESTION: ANSWER}` or use --label")
    return tests


def _by_function(judge: Judge, row: Row, label: Any, decision: Decision) -> str:
    verdict = judge.verdict(row.data, decision, label)
    escalated = f"{judge.question.name} went to a person ({verdict.why})"
    return escalated if verdict.outcome == "escalated" else verdict.why


def _false_checks(spec: Spec, decision: Decision) -> set[str]:
    search = decision.get("search", {})
    asks = (decision, *decision.get("rounds", ()))
    false = {check for ask in asks for check in ask.get("reasons", ())}
    for entry, inner in spec.inner.items():
        for item in inner_decisions(decision, entry):
            false.update(inner_name(entry, check) for check in _false_checks(inner, item))
    return false.union(search.get("rejected", ()), search.get("pruned", ()))
