"""Deciding the cases with variants of a spec, and marking each decision."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from solvi_cli.batch.threads import for_each
from solvi_cli.engine.tape import without_outages
from solvi_cli.errors import BadRow, Outage
from solvi_cli.evaluate.judge import Judge
from solvi_cli.runtime.job import Job
from solvi_cli.runtime.outcome import questions_for_a_person
from solvi_cli.spec.loader import Spec
from solvi_cli.trace.records import Decision
from solvi_cli.tune.allowance import Allowance
from solvi_cli.tune.cases import Case
from solvi_cli.tune.results import UNKNOWN_MARK, Mark
from solvi_cli.tune.spec_text import Edit, SpecText
from solvi_cli.tune.spending import Spending, prompts_sent_again
from solvi_cli.tune.tape import TrialTape
from solvi_cli.values.jsontext import canonical

T = TypeVar("T")


class Trial(NamedTuple):
    """One variant's decision of one case."""

    case: Case
    decision: Decision
    tape: TrialTape

    def spending(self) -> Spending:
        samples = self.case.samples
        drawn = ([samples[key] for key in keys if key in samples] for keys in self.tape.batches)
        again = (prompt for together in drawn for prompt in prompts_sent_again(together))
        return Spending.total([Spending.of(self.decision.get("recorded", {})), *again])


class Trials:
    """For the questions that one or more tuned parts bear on."""

    def __init__(
        self,
        spec: Spec,
        cases: Sequence[Case],
        judges: dict[str, Judge | None],
        has_same_winner: Callable[[Case, Decision], bool],
        tell_done: Callable[[int], None],
    ) -> None:
        """A question without labels has no judge.

        With the same winner of its votes, a decision's returned values count as the reference's.
        """
        self.spec, self.cases, self.judges = spec, cases, judges
        self.allowance = Allowance(Job(spec, questions=list(judges)), cases)
        self.failures: dict[str, str] = {}  # by question: why its `correct` could not tell
        self._text = SpecText(spec)
        self._has_same_winner, self._tell_done = has_same_winner, tell_done
        self._verdicts: dict[tuple[Case, str, str], str] = {}

    def job(self, edits: Iterable[Edit], command: str = "run") -> Job:
        return Job(self._text.linked(edits), command, list(self.judges))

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

    def decide(self, job: Job, case: Case, exempt: str | None = None) -> Trial:
        """Raises Outage if a reply is still missing on a second try."""
        for _ in range(2):
            tape = TrialTape(case, self.allowance, exempt)
            decision = job.decide(case.row.id, case.row.data, tape)
            tape.save()
            if "outage" not in decision:
                return Trial(case, decision, tape)
            case.recorded = without_outages(case.recorded)
        raise Outage(f"{case.row.where}: {decision['outage']}")

    def marks(self, trial: Trial) -> list[Mark]:
        case, decision, tape = trial
        if tape.was_refused:
            return [UNKNOWN_MARK] * len(self.judges)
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
        is_same_value = ours.get("value") == theirs.get("value")
        return not (is_same_value or self._has_same_winner(case, decision))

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
