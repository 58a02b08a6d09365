"""Deciding the cases with variants of a spec, and marking each decision."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from solvi_cli.audit.usage import usage_of
from solvi_cli.batch.threads import for_each
from solvi_cli.engine.tape import Recording, without_outages
from solvi_cli.errors import BadRow, Outage
from solvi_cli.evaluate.judge import Judge
from solvi_cli.features.guarantee.measuring import Measuring
from solvi_cli.runtime.job import Job
from solvi_cli.runtime.outcome import questions_for_a_person
from solvi_cli.spec.loader import Spec
from solvi_cli.trace.records import Decision
from solvi_cli.tune.cases import Case
from solvi_cli.tune.spec_text import Edit, SpecText
from solvi_cli.tune.spending import Spending, prompts_sent_again
from solvi_cli.values.jsontext import Json, canonical

T = TypeVar("T")


class Mark(NamedTuple):
    """How one question came out. Without a label it is neither right nor wrong."""

    not_right: bool
    wrong: bool
    escalated: bool
    differs: bool  # from the reference


NOT_RIGHT, WRONG, ESCALATED, DIFFERS = range(len(Mark._fields))


class Results(NamedTuple):
    marks: NDArray[np.bool_]  # by case, question and field of `Mark`
    spent: NDArray[np.float64]  # by case, in the unit of the saving

    @classmethod
    def of(cls, cases: Iterable[tuple[Sequence[Mark], float]]) -> "Results":
        marks, spent = zip(*cases, strict=True)
        return cls(np.array(marks, bool), np.array(spent, float))


class TrialTape(Measuring):
    """Answers from what the case has recorded. No guarantee withholds, as none is calibrated."""

    __slots__ = ("batches",)

    def __init__(self, earlier: Recording) -> None:
        super().__init__(earlier or None, {})
        self.batches: list[Sequence[str]] = []  # the keys of requests that were made together

    def replies(
        self, part: str, keys: Sequence[str], produce: Callable[[list[int]], Sequence[Json]]
    ) -> list[Json]:
        self.batches.append(keys)
        return super().replies(part, keys, produce)

    def add_to(self, case: Case) -> None:
        for part, entries in self.recorded.items():
            case.recorded.setdefault(part, {}).update(entries)


class Trial(NamedTuple):
    decision: Decision
    tape: TrialTape

    def spending(self, case: Case) -> Spending:
        drawn = (
            [case.samples[key] for key in keys if key in case.samples] for keys in self._batches
        )
        again = (prompt for together in drawn for prompt in prompts_sent_again(together))
        return Spending.total([Spending.of(usage_of(self.decision)), *again])

    @property
    def _batches(self) -> Iterable[Sequence[str]]:
        return dict.fromkeys(map(tuple, self.tape.batches))  # two parts may read the same samples


class Trials:
    """For the questions that one or more tuned parts bear on."""

    def __init__(
        self,
        spec: Spec,
        cases: Sequence[Case],
        judges: dict[str, Judge | None],
        tell_done: Callable[[int], None],
    ) -> None:
        """A question without labels has no judge."""
        self.spec, self.cases, self.judges = spec, cases, judges
        self.text = SpecText(spec)
        # Whether a decision's returned values count as those of the case's reference.
        self.same_values: Callable[[Case, Decision], bool] = lambda case, decision: False
        self.failures: dict[str, str] = {}  # by question: why its `correct` could not tell
        self._tell_done = tell_done
        self._verdicts: dict[tuple[Case, str, str], str] = {}

    def job(self, edits: Iterable[Edit], command: str = "run") -> Job:
        return Job(self.text.linked(edits), command, list(self.judges))

    def each_case(self, work: Callable[[Case], T]) -> list[T]:
        """As many at once as keeps the models busy."""
        done: dict[Case, T] = {}

        def run(case: Case) -> None:
            try:
                done[case] = work(case)
            except BadRow as error:
                raise BadRow(f"{case.row.where}: {error}") from None
            self._tell_done(len(done))

        for_each(self.cases, run, self.spec.gateway)
        if self.spec.gateway.halted:
            raise Outage(self.spec.gateway.halted)
        return [done[case] for case in self.cases]

    def decide(self, job: Job, case: Case) -> Trial:
        """Raises Outage if a reply is still missing on a second try."""
        for _ in range(2):
            tape = TrialTape(case.recorded)
            decision = job.decide(case.row.id, case.row.data, tape)
            tape.add_to(case)
            if "outage" not in decision:
                return Trial(decision, tape)
            case.recorded = without_outages(case.recorded)
        raise Outage(f"{case.row.where}: {decision['outage']}")

    def marks(self, case: Case, decision: Decision) -> list[Mark]:
        escalated = questions_for_a_person(decision)
        marks = []
        for name, judge in self.judges.items():
            outcome = self._outcome(judge, case, decision) if judge else None
            is_escalated = outcome == "escalated" or name in escalated
            differs = self._differs(case, decision, name)
            marks.append(Mark(outcome != "right", outcome == "wrong", is_escalated, differs))
        return marks

    def _differs(self, case: Case, decision: Decision, name: str) -> bool:
        ours, theirs = decision["answers"][name], case.reference["answers"][name]
        for_a_person = [name in questions_for_a_person(d) for d in (decision, case.reference)]
        if any(for_a_person):
            return not all(for_a_person)
        if ours["answer"] != theirs["answer"] or ("value" in ours) != ("value" in theirs):
            return True
        return ours.get("value") != theirs.get("value") and not self.same_values(case, decision)

    def _outcome(self, judge: Judge, case: Case, decision: Decision) -> str:
        """`correct` may run a query or a program, so it sees each result of a case once."""
        name, key = judge.question.name, None
        if judge.correct and name not in questions_for_a_person(decision):
            answer, provided = decision["answers"][name], self.spec.catalog.providers
            with suppress(KeyError):
                read: Any = [decision["facts"][f] for f in judge.correct.reads if f in provided]
                key = case, name, canonical([answer["answer"], "value" in answer, read])
        if key in self._verdicts:
            return self._verdicts[key]
        verdict = judge.verdict(case.row.data, decision, case.labels.get(name))
        if verdict.failed:
            self.failures.setdefault(name, f"{case.row.where}: {verdict.why}")
        if key:
            self._verdicts[key] = verdict.outcome
        return verdict.outcome
