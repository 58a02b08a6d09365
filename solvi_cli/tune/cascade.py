"""Tuning a cascade: which members, in which order, at which thresholds.

Each member is asked alone about every case. A cascade then comes out as the member that answers.
"""

from collections.abc import Sequence
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solvi_cli.engine.parts import rule_name
from solvi_cli.errors import SolviError
from solvi_cli.features.decider.combine import Cascade, Combination
from solvi_cli.features.decider.decider import Decider
from solvi_cli.features.decider.opinion import DECIMALS
from solvi_cli.spec.loader import Spec
from solvi_cli.stats.risk import errors_that_pass
from solvi_cli.stats.tolerance import lowest_thresholds
from solvi_cli.tune.cascade_search import Chain, Members, Stage, distinct_thresholds, search_chains
from solvi_cli.tune.cases import Case
from solvi_cli.tune.promise import Promise, Terms
from solvi_cli.tune.results import DIFFERS, NOT_RIGHT, Mark, Results, Rows
from solvi_cli.tune.spec_text import Edit, Keep, Remove, Set
from solvi_cli.tune.spending import Spending, Unit
from solvi_cli.tune.trials import Trial, Trials
from solvi_cli.tune.tunable import Tunable

_MOST_OPTIONS = 5  # that get thresholds of their own
_NO_ANSWER = -1.0


class MemberResult(NamedTuple):
    """One member, on one case."""

    marks: list[Mark]
    confidence: float  # `_NO_ANSWER` if it would pass the case on at any threshold
    option: int
    spent: Spending


class TunableCascade(Tunable[Chain]):
    reference_name = "the cascade's last member"

    def __init__(self, decider: Decider, spec: Spec) -> None:
        assert isinstance(decider.source, Cascade)
        self.name = decider.name
        self.fact, self._question = rule_name(decider.name), decider.question
        self._at, self._members = (*decider.at, "cascade"), decider.source.members
        self._settings = spec.linker.sections["questions"][decider.name].decider.cascade
        self._last = len(self._members) - 1
        self.reference = (Stage(self._last),)
        self.needs_search = self._last > 1
        self._of_last: dict[Case, MemberResult] = {}
        self._why_not: dict[int, str] = {}  # by member: why it did not answer some case
        self._spent_elsewhere: dict[Case, Spending] = {}  # by the spec's other parts
        for memory in decider.memories:
            if isinstance(memory.decider.source, Combination) and memory.contents.cases:
                raise SolviError(
                    f"{spec.where(memory.at)}: this memory fits only the cascade as it is; tune "
                    "a copy without `memory:`, put that back, and run `solvi memory rebuild`"
                )

    def edits(self, config: Chain) -> list[Edit]:
        edits: list[Edit] = []
        for member, threshold in config:
            at = (*self._at, member)
            if member != self._last:
                edits.append(Remove((*at, "min_margin")))
                place = (*at, "min_confidence")
                edits.append(Set(place, self._written(threshold)) if threshold else Remove(place))
            for memory in self._members[member].memories:  # whose file is named by its position
                if memory.settings.file is None:
                    edits.append(Set((*memory.at, "file"), memory.path.name))
        return [*edits, Keep(self._at, [stage.member for stage in config])]

    def describe(self, config: Chain) -> dict[str, Any]:
        return {
            "cascade": [
                {"member": member, "name": self._name_of(member)}
                | ({"min_confidence": self._written(threshold)} if threshold else {})
                for member, threshold in config
            ]
        }

    def prepare(self, trials: Trials, others: list[Edit]) -> None:
        self._trials = trials
        alone = (self.edits((Stage(member),)) for member in range(self._last))
        self._jobs = [trials.job([*others, *edits]) for edits in alone]

    def see_reference(self, trial: Trial) -> None:
        self._of_last[trial.case] = self._result(self._last, trial)
        recorded = trial.decision.get("recorded", {})
        others = {part: entries for part, entries in recorded.items() if part != self.fact}
        self._spent_elsewhere[trial.case] = Spending.of(others)

    def measure(self) -> Unit:
        trials = self._trials

        def ask_each(case: Case) -> list[MemberResult]:
            earlier = (trials.decide(job, case, exempt=self.fact) for job in self._jobs)
            return [*starmap(self._result, enumerate(earlier)), self._of_last[case]]

        by_member = list(zip(*trials.each_case(ask_each), strict=True))
        self._marks, self._confidence, self._option, self._spent = (
            np.array([[getattr(result, field) for result in own] for own in by_member])
            for field in MemberResult._fields
        )
        self._elsewhere = np.array([self._spent_elsewhere[case] for case in trials.cases])
        self._totals = [Spending(*total) for total in self._spent.sum(axis=1)]
        has_costs = self._totals[-1].requests and any(total.cost for total in self._totals)
        self._is_priced = has_costs and not any(total.unpriced for total in self._totals)
        return "cost" if self._is_priced else "last_member_calls"

    def simulate(self, config: Chain, rows: Rows, unit: Unit) -> Results:
        column = Spending._fields.index(unit)
        answering, spent = np.empty(len(rows), int), self._elsewhere[rows, column].astype(float)
        waiting = np.ones(len(rows), bool)
        for member, threshold in config:
            spent += waiting * self._spent[member, rows, column]
            answering[waiting] = member
            by_option = isinstance(threshold, tuple)
            needed = np.take(threshold, self._option[member, rows]) if by_option else threshold
            waiting &= self._confidence[member, rows] < needed
        return Results(self._marks[answering, rows], spent)

    def search(
        self, rows: Rows, promise: Promise, terms: Sequence[Terms], unit: Unit
    ) -> list[Chain]:
        marks = self._marks[:, rows]
        costs = self._spent[:, rows, Spending._fields.index(unit)].astype(float)
        if unit == "last_member_calls":  # the others are taken to be listed cheapest first
            costs[:-1] = np.arange(1, self._last + 1)[:, None] / 1000
        losses: NDArray[np.float64] | None = None
        if not any(own.by_agreement for own in terms):
            not_right = marks[..., NOT_RIGHT].mean(axis=2)
            losses = not_right - not_right[-1]
        differs = np.logical_or.reduce(marks[..., DIFFERS], axis=2)
        members = Members(self._confidence[:, rows], costs, differs, losses)
        return search_chains(members, promise.within)

    def in_order(self, promise: Promise, terms: Sequence[Terms]) -> list[Chain]:
        thresholds: Sequence[float | tuple[float, ...]] = distinct_thresholds(self._confidence[0])
        if list(terms) == [Terms(by_labels=False, by_agreement=True)]:
            thresholds = [self._lowest_thresholds(promise)]
        return [*((Stage(0, threshold), *self.reference) for threshold in thresholds), (Stage(0),)]

    def spending(self, trial: Trial) -> Spending:
        theirs = trial.case.reference.get("recorded", {}).get(self.fact, {}).keys()
        ours = trial.tape.recorded.get(self.fact, {}).keys()
        return Spending(last_member_calls=bool(theirs) and theirs <= ours)

    def notes(self) -> list[str]:
        silent = np.flatnonzero((self._confidence == _NO_ANSWER).all(axis=1)).tolist()
        broken = (f"{self._name_of(m)} answered no row: {self._why_not[m]}" for m in silent)
        return [*broken, *self._notes_on_prices()]

    def _notes_on_prices(self) -> list[str]:
        unknown = ", ".join(
            self._name_of(member)
            for member, total in enumerate(self._totals)
            if total.unpriced or not total.requests
        )
        if not unknown:
            return []
        if self._is_priced:
            return [f"a function without `cost:` counts as free: {unknown}"]
        return [
            "the saving is not in money, and the members are taken to be listed cheapest first, "
            f"since these have no `price:` or `cost:`: {unknown}"
        ]

    def _result(self, member: int, trial: Trial) -> MemberResult:
        decision, question = trial.decision, self._question
        own = Spending.of({self.fact: decision.get("recorded", {}).get(self.fact, {})})
        answer: Any = decision["answers"][question.name]
        confidence, option = _NO_ANSWER, 0
        for said in answer.get("members", ()):
            if said["escalation"] is None:
                confidence = said["confidence"]
                option = 0 if question.multi else question.options.index(said["answer"])
        if confidence == _NO_ANSWER:
            self._why_not.setdefault(member, answer["why"])
        spent = Spending.total([own, self.spending(trial)])
        return MemberResult(self._trials.marks(trial), confidence, option, spent)

    def _lowest_thresholds(self, promise: Promise) -> float | tuple[float, ...]:
        """A cheap model is often reliable for one answer and not for another."""
        confidence, differs = self._confidence[0], self._marks[0, :, 0, DIFFERS]
        count = len(self._question.options)
        kinds = [confidence >= 0]
        if count <= _MOST_OPTIONS and not self._question.multi:
            kinds = [kinds[0] & (self._option[0] == option) for option in range(count)]
        lowest = lowest_thresholds(
            [confidence[kind & ~differs].tolist() for kind in kinds],
            [confidence[kind & differs].tolist() for kind in kinds],
            errors_that_pass(len(confidence), promise.within, promise.level),
        )
        thresholds = tuple(map(_rounded_up, lowest))
        if len(set(thresholds)) == 1 and thresholds[0] <= 1:
            return thresholds[0]
        return thresholds if len(thresholds) == count else thresholds * count

    def _written(self, threshold: float | tuple[float, ...]) -> Any:
        if not isinstance(threshold, tuple):
            return threshold
        options = map(str, self._question.options)
        return {o: t if t <= 1 else None for o, t in zip(options, threshold, strict=True)}

    def _name_of(self, member: int) -> str:
        own = self._settings[member]
        scalars = (str(v) for v in own.with_.values() if isinstance(v, str | int | float))
        constants = ", ".join(text for text in scalars if len(text) < 40)
        name: str = own.model or own.call or self._members[member].name
        return f"{name}({constants})" if constants else name


def _rounded_up(threshold: float) -> float:
    """To the decimals that a confidence has, so that the same ones reach it."""
    nearest = round(threshold, DECIMALS)
    return nearest if nearest >= threshold else round(nearest + 0.1**DECIMALS, DECIMALS)
