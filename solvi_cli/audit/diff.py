"""Which stored decisions another spec would make differently, given the recorded replies."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from solvi_cli.audit.blame import Blame
from solvi_cli.audit.flips import Approvals, Flip
from solvi_cli.audit.recompute import recompute, same
from solvi_cli.audit.recorded_specs import RecordedSpecs, job_like
from solvi_cli.engine.names import StepName
from solvi_cli.errors import BadRow, Exit
from solvi_cli.runtime.job import Job
from solvi_cli.spec.loader import Spec
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.records import Decision, Header
from solvi_cli.trace.selection import Traces
from solvi_cli.trace.verification import Problem
from solvi_cli.values.display import shown
from solvi_cli.values.jsontext import Json, canonical, dumps

_SAME_WORK = ("env", "fingerprint", "learned", "command", "questions")

# An answer, and the value that is handed over with it.
Outcome = tuple[Json, Json]


class Undecidable(TypedDict):
    id: Any
    why: str
    record: str


@dataclass
class DiffReport:
    decisions: int = 0
    flipped: list[Flip] = field(default_factory=list)  # those that nobody approved
    allowed: list[Flip] = field(default_factory=list)
    undecidable: list[Undecidable] = field(default_factory=list)
    status_changed: int = 0  # answers that stay the same, but turn from ok to forced or back
    new_questions: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)  # entries and files
    problems: list[Problem] = field(default_factory=list)  # of the chain

    @property
    def ok(self) -> bool:
        return self.decisions > 0 and not (self.flipped or self.undecidable or self.problems)

    @property
    def exit_code(self) -> Exit:
        return Exit.DECIDED if self.ok else Exit.GATE_FAILED

    @property
    def summary(self) -> list[dict[str, Any]]:
        """The flips by question and direction, the commonest first."""
        directions: dict[bytes, dict[str, Any]] = {}
        for kind, flips in (("flipped", self.flipped), ("allowed", self.allowed)):
            for flip in flips:
                entry = {"question": flip["question"], "was": flip["was"], "now": flip["now"]}
                directions.setdefault(dumps(entry), entry | {"flipped": 0, "allowed": 0})[kind] += 1
        return sorted(directions.values(), key=lambda e: (e["question"], -e["flipped"]))


def diff(
    traces: Traces, spec: Path, approvals: Approvals, seen: Callable[[Decision], object]
) -> DiffReport:
    """`seen` is given each stored decision."""
    reader, report = TraceReader(traces), DiffReport()
    run, comparison = None, None
    comparisons: dict[str, _Comparison] = {}
    with closing(RecordedSpecs(spec)) as specs:

        def compared_with(header: Header) -> _Comparison:
            work = canonical([header.get(key) for key in _SAME_WORK])
            if work not in comparisons:
                comparisons[work] = _Comparison(header, specs.of(header), approvals, report)
            return comparisons[work]

        for header, stored in reader.decisions():
            if reader.sound:  # an edited line is a problem of the chain, and no baseline
                if comparison is None or header is not run:
                    run, comparison = header, compared_with(header)
                report.decisions += 1
                comparison.add(stored, reader.line.is_plain())
                seen(stored)
    report.problems = reader.verification.problems
    return report


class _Comparison:
    """Decides again the rows of runs that share a spec, a command and its questions."""

    def __init__(self, header: Header, spec: Spec, approvals: Approvals, report: DiffReport):
        self._job: Job = job_like(header, spec)
        self._stale = spec.fingerprints.stale_since(header)
        self._approvals, self._report = approvals, report
        changed = spec.fingerprints.changed_since(header)
        self._blame = Blame(self._job, changed)
        report.changed = list(dict.fromkeys(report.changed + changed))

    def add(self, old: Decision, is_plain: bool) -> None:
        try:
            new, unrecorded = recompute(self._job, old, self._stale, is_plain=is_plain)
        except BadRow as error:
            return self._undecidable(old, f"its input does not fit this spec: {error}")
        if unrecorded:
            part = StepName.parse(unrecorded[0]).entry
            why = f"{part} needs a reply that the trace does not hold; only a new run can tell"
            return self._undecidable(old, why)
        if "outage" in new and "outage" not in old:
            return self._undecidable(old, new["outage"])
        if "search" in old or "refine" in old or dumps(old["answers"]) != dumps(new["answers"]):
            self._compare(old, new)
        return None

    def _compare(self, old: Decision, new: Decision) -> None:
        report = self._report
        for question in new["answers"]:
            if question not in old["answers"] and question not in report.new_questions:
                report.new_questions.append(question)
        changes = changed_outcomes(old, new)
        for question, was in old["answers"].items():
            if question not in changes and was["status"] != new["answers"][question]["status"]:
                report.status_changed += 1
        for question, (before, after) in changes.items():
            flip = self._flip(question, before, after, old, new)
            (report.allowed if self._approvals.cover(flip) else report.flipped).append(flip)

    def _flip(
        self, question: str, was: Outcome, now: Outcome, old: Decision, new: Decision
    ) -> Flip:
        cause = self._blame.cause(question, old, new)
        flip: Flip = {
            "id": shown(old["id"]),
            "question": question,
            "was": shown(was[0]),
            "now": shown(now[0]),
            "step": cause.step,
            "why": cause.why,
            "record": old["hash"],
        }
        if was[1] is not None or now[1] is not None:
            flip["was_value"], flip["now_value"] = shown(was[1]), shown(now[1])
        return flip

    def _undecidable(self, old: Decision, why: str) -> None:
        self._report.undecidable.append({"id": shown(old["id"]), "why": why, "record": old["hash"]})


def changed_outcomes(old: Decision, new: Decision) -> dict[str, tuple[Outcome, Outcome]]:
    """The flips, by question: each as it was and as it is now."""
    changes = {}
    for question, was in old["answers"].items():
        before = was["answer"], was.get("value")
        now = new["answers"].get(question)
        after = (now["answer"], now.get("value")) if now else (None, None)
        if now is None or _differ(before, after):
            changes[question] = before, after
    # A loop can give the same answers about another winner.
    before, after = _loop_outcome(old), _loop_outcome(new)
    if not changes and before[0] is not None and _differ(before, after):
        changes["refine" if "refine" in old else "search"] = before, after
    return changes


def _differ(was: Outcome, now: Outcome) -> bool:
    if isinstance(was[0], list) and isinstance(now[0], list):  # a set, in its options' order
        return Counter(map(dumps, was[0])) != Counter(map(dumps, now[0])) or not same(
            was[1], now[1]
        )
    return was[0] != now[0] or not same(list(was), list(now))


def _loop_outcome(decision: Decision) -> Outcome:
    for loop, winner in (("refine", "proposal"), ("search", "best")):
        found: Any = decision.get(loop)
        if found:
            return "escalated" if found["escalation"] else "accepted", found[winner]
    return None, None
