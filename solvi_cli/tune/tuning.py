"""From a spec and its cases to the cheapest variant that is shown to keep a promise.

Some cases put the variants in order, from the safest to the cheapest. The others test them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from solvi_cli.errors import SolviError
from solvi_cli.evaluate.judge import Judge
from solvi_cli.spec.loader import Spec
from solvi_cli.trace.records import Decision
from solvi_cli.tune.cases import Case, why_copies
from solvi_cli.tune.choice import Choice, Tried, Variant, choose, spread
from solvi_cli.tune.promise import Promise, Terms
from solvi_cli.tune.results import ESCALATED, NOT_RIGHT, Mark, Results, Rows
from solvi_cli.tune.spec_text import Edit
from solvi_cli.tune.spending import Spending, Unit
from solvi_cli.tune.trials import Trial, Trials
from solvi_cli.tune.tunable import Tunable
from solvi_cli.values.display import counted

_FEWEST_SEARCHED, _MOST_SEARCHED = 4, 400


@dataclass
class Tuned:
    """What came of tuning some parts."""

    parts: Sequence[Tunable[Any]]
    terms: dict[str, Terms]
    promise: Promise
    cases: Sequence[Case]
    variant: Variant
    not_tried: str | None = None  # why the cases can show nothing; then the rest is not set
    tested_rows: int = 0
    unit: Unit | None = None
    reference: Results | None = None
    results: Results | None = None
    least_spent: float = 0  # by any variant that passed
    tried: list[Tried] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def edits(self) -> list[Edit]:
        return edits_of(self.parts, self.variant)

    @property
    def saving(self) -> float:
        return self.saving_at(self.results.total) if self.results else 0.0

    def saving_at(self, spent: float) -> float:
        whole = self.reference.total if self.reference else 0
        return round(1 - spent / whole, 9) if spent < whole else 0.0


class Tuning:
    """Of the parts that bear on the same questions."""

    def __init__(
        self,
        spec: Spec,
        parts: Sequence[Tunable[Any]],
        cases: Sequence[Case],
        judges: dict[str, Judge | None],
        promise: Promise,
        tell_done: Callable[[int], None],
    ) -> None:
        """Whatever is wrong with the spec or the cases shows here, before any model is asked."""
        self._parts, self._cases, self._promise = parts, cases, promise
        self._trials = trials = Trials(spec, cases, judges, self._has_same_winner, tell_done)
        self._terms = {name: _terms(judge, cases) for name, judge in judges.items()}
        self._reference = tuple(part.reference for part in parts)
        self._job = trials.job(edits_of(parts, self._reference))
        for part in parts:
            others = [other for other in parts if other is not part]
            part.prepare(trials, edits_of(others, [other.reference for other in others]))
        self._needs_search = len(parts) > 1 or parts[0].needs_search
        self._all = np.arange(len(cases))

    def run(self) -> Tuned:
        tuned = Tuned(self._parts, self._terms, self._promise, self._cases, self._reference)
        tuned.not_tried = self._why_too_few() or why_copies(self._trials.spec, self._cases)
        if tuned.not_tried:
            return tuned
        self._measure()
        variants, rows = self._variants()
        choice, tuned.results = self._choose(variants, rows)
        tuned.variant = choice.variant or self._reference
        tuned.least_spent, tuned.tried = choice.least_spent, choice.tried
        tuned.unit, tuned.tested_rows, tuned.reference = self._unit, len(rows), self._measured
        tuned.notes = [note for part in self._parts for note in part.notes()]
        tuned.notes += (f"counted as wrong: {why}" for why in self._trials.failures.values())
        return tuned

    def _why_too_few(self) -> str | None:
        fewest = self._promise.fewest_rows + _FEWEST_SEARCHED * self._needs_search
        if len(self._cases) >= fewest:
            return None
        return (
            f"{counted(len(self._cases), 'row')}: too few to show any saving; this promise takes "
            f"at least {fewest:,} rows, and {5 * self._promise.fewest_rows:,} or more serve better"
        )

    def _measure(self) -> None:
        trials = self._trials

        def measure(case: Case) -> tuple[list[Mark], Spending]:
            trial = trials.decide(self._job, case)
            case.reference = trial.decision
            for part in self._parts:
                part.see_reference(trial)
            return trials.marks(trial), self._spending(trial)

        measured = trials.each_case(measure)
        self._refuse_a_useless_reference([marks for marks, _ in measured])
        trials.allowance.is_enforced = True
        units = {part.measure() for part in self._parts}
        self._unit: Unit = units.pop() if len(units) == 1 else "requests"
        self._measured = Results.of((marks, spent.amount(self._unit)) for marks, spent in measured)

    def _refuse_a_useless_reference(self, marks: list[list[Mark]]) -> None:
        always = np.logical_and.reduce(marks)
        for at, (name, judge) in enumerate(self._trials.judges.items()):
            if always[at, ESCALATED]:
                first = self._cases[0]
                fault = f"sends '{name}' to a person on every row"
                why = f"{first.row.where}: {first.reference['answers'][name]['why']}"
            elif judge and always[at, NOT_RIGHT]:
                fault = f"is right about '{name}' on no row"
                why = self._trials.failures.get(name, "check the labels and `correct:`")
            else:
                continue
            raise SolviError(f"the reference {fault}, so anything would be as good; {why}")

    def _variants(self) -> tuple[list[Variant], Rows]:
        """In the order to test them, and the cases to test them on."""
        terms, promise = list(self._terms.values()), self._promise
        if not self._needs_search:
            return [(config,) for config in self._parts[0].in_order(promise, terms)], self._all
        searched, tested = split_rows(len(self._cases), promise)
        lists = [
            part.search(searched, promise, terms, self._unit) or [part.reference]
            for part in self._parts
        ]
        steps = max(map(len, lists))
        variants = [tuple(own[step * len(own) // steps] for own in lists) for step in range(steps)]
        return [variant for variant in variants if variant != self._reference], tested

    def _choose(self, variants: list[Variant], rows: Rows) -> tuple[Choice, Results]:
        """By simulation, if the spec as it would be written bears that out; else by running it."""
        test = self._measured, self._promise, list(self._terms.values()), rows
        if self._can_simulate():
            choice = choose(variants, self._simulate, *test)
            results = self._decide(choice.variant)
            if results.is_like(self._simulate(choice.variant or self._reference)):
                choice.tried.extend(self._untested(variants, choice))
                return choice, results
        choice = choose(spread(variants), self._decide, *test)
        chosen = (each.results for each in choice.tried if each.variant == choice.variant)
        return choice, next(chosen, self._measured)

    def _untested(self, variants: list[Variant], choice: Choice) -> list[Tried]:
        """For the chart: some of those after the one that failed."""
        later = variants[variants.index(choice.tried[-1].variant) + 1 :] if variants else []
        return [Tried(v, self._simulate(v), None) for v in spread(variants) if v in later]

    def _can_simulate(self) -> bool:
        only, *others = self._parts
        if others or self._trials.spec.loops or not only.simulates_exactly:
            return False
        return self._simulate(self._reference).is_like(self._measured)

    def _simulate(self, variant: Variant) -> Results:
        results = self._parts[0].simulate(variant[0], self._all, self._unit)
        return results.saving_nothing_where_unknown(self._measured)

    def _decide(self, variant: Variant | None) -> Results:
        """By the spec as it would be written. None stands for the reference."""
        if variant is None:
            return self._measured
        trials, job = self._trials, self._trials.job(edits_of(self._parts, variant))

        def decide(case: Case) -> tuple[list[Mark], float]:
            trial = trials.decide(job, case)
            return trials.marks(trial), self._spending(trial).amount(self._unit)

        return Results.of(trials.each_case(decide)).saving_nothing_where_unknown(self._measured)

    def _spending(self, trial: Trial) -> Spending:
        return Spending.total([trial.spending(), *(part.spending(trial) for part in self._parts)])

    def _has_same_winner(self, case: Case, decision: Decision) -> bool:
        said = {part.has_same_winner(case, decision) for part in self._parts}
        return True in said and False not in said


def split_rows(count: int, promise: Promise) -> tuple[Rows, Rows]:
    """Those to search on, and those to test on. The tests come first where rows are scarce."""
    fewest = promise.fewest_rows
    searched = max(min(count // 5, count - fewest), min(count // 3, count - 3 * fewest))
    searched = min(max(searched, _FEWEST_SEARCHED), _MOST_SEARCHED)
    # Shuffled, as a file may be sorted; always alike, so that a second run is no second chance.
    shuffled = np.random.default_rng(0).permutation(count)
    return shuffled[:searched], shuffled[searched:]


def edits_of(parts: Sequence[Tunable[Any]], variant: Sequence[Any]) -> list[Edit]:
    return [
        edit for part, config in zip(parts, variant, strict=True) for edit in part.edits(config)
    ]


def _terms(judge: Judge | None, cases: Sequence[Case]) -> Terms:
    """A label that says nothing of a returned value must not leave that free to change."""
    if judge is None:
        return Terms(by_labels=False, by_agreement=True)
    name, returns = judge.question.name, judge.question.returns is not None
    judges_value = all(judge.judges_value(case.labels.get(name)) for case in cases)
    return Terms(by_labels=True, by_agreement=returns and not judges_value)
