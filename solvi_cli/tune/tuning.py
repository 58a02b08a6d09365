"""From a spec and its cases to the cheapest variant that is shown to keep a promise.

A few cases put the variants in order, from the safest to the cheapest. The others test them in
that order, until one fails. A false promise needs the first bad variant to pass, so all the tests
share one level, however many variants were looked at (Learn then Test, Angelopoulos et al. 2021).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from solvi_cli.errors import SolviError
from solvi_cli.evaluate.judge import Judge
from solvi_cli.spec.loader import Spec
from solvi_cli.trace.records import Decision
from solvi_cli.tune.cases import Case
from solvi_cli.tune.promise import Promise, Terms
from solvi_cli.tune.spec_text import Edit
from solvi_cli.tune.spending import Spending, Unit
from solvi_cli.tune.trials import NOT_RIGHT, Results, Trial, Trials
from solvi_cli.tune.tunable import Rows, Tunable

# Of the cases, the share that the search takes, and the fewest and the most.
_SEARCH_SHARE, _FEWEST_SEARCHED, _MOST_SEARCHED = 0.2, 4, 400
_MOST_RUNS = 24  # variants that are run in full, or shown

Variant = tuple[Any, ...]  # a configuration of each tuned part


class Tested(NamedTuple):
    variant: Variant
    results: Results  # on all cases
    passed: bool | None  # None: an earlier one failed, so it was not tested


@dataclass
class Tuned:
    """What came of tuning some parts. Without `reference`, there were too few cases to try."""

    parts: Sequence[Tunable[Any]]
    terms: dict[str, Terms]
    promise: Promise
    rows: int
    variant: Variant
    tested_rows: int = 0
    unit: Unit | None = None
    reference: Results | None = None
    results: Results | None = None
    tried: list[Tested] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def edits(self) -> list[Edit]:
        return edits_of(self.parts, self.variant)

    @property
    def saving(self) -> float:
        if self.results is None or self.reference is None or self.results is self.reference:
            return 0.0
        return round(float(1 - self.results.spent.sum() / self.reference.spent.sum()), 9)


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
        self._trials = trials = Trials(spec, cases, judges, tell_done)
        trials.same_values = self._has_same_winners
        self._terms = {name: _terms(judge, cases) for name, judge in judges.items()}
        self._reference = tuple(part.reference for part in parts)
        self._job = trials.job(edits_of(parts, self._reference))
        for part in parts:
            others = [other for other in parts if other is not part]
            part.prepare(trials, edits_of(others, [other.reference for other in others]))
        self._all = np.arange(len(cases))

    def run(self) -> Tuned:
        tuned = Tuned(self._parts, self._terms, self._promise, len(self._cases), self._reference)
        if tuned.rows < self._promise.fewest_rows:
            return tuned
        self._measure()
        variants, rows = self._variants()
        tuned.unit, tuned.tested_rows = self._unit, len(rows)
        tuned.reference = tuned.results = self._measured
        if not (self._can_simulate() and self._choose(tuned, variants, rows, self._simulate)):
            self._choose(tuned, _spread(variants), rows, self._decide)
        tuned.notes = [note for part in self._parts for note in part.notes(self._unit)]
        tuned.notes += (f"counted as wrong: {why}" for why in self._trials.failures.values())
        return tuned

    def _measure(self) -> None:
        trials = self._trials

        def measure(case: Case) -> Any:
            trial = trials.decide(self._job, case)
            case.reference = trial.decision
            for part in self._parts:
                part.measure(case, trial)
            return trials.marks(case, trial.decision), self._spending(case, trial)

        measured = trials.each_case(measure)
        units = {part.finish() for part in self._parts}
        self._unit: Unit = (
            units.pop() if len(units) == 1 else "cost" if "cost" in units else "requests"
        )
        self._measured = Results.of((marks, spent.amount(self._unit)) for marks, spent in measured)
        for at, (name, judge) in enumerate(trials.judges.items()):
            if judge and self._measured.marks[:, at, NOT_RIGHT].all():
                why = trials.failures.get(name, "check the labels and `correct:`")
                raise SolviError(
                    f"the reference is right about '{name}' on no row, so anything would be as "
                    f"good; {why}"
                )

    def _variants(self) -> tuple[list[Variant], Rows]:
        """In the order to test them, and the cases to test them on."""
        terms, promise, count = list(self._terms.values()), self._promise, len(self._cases)
        only, *others = self._parts
        if not others and (configs := only.without_search(promise, terms)) is not None:
            return [(config,) for config in configs], self._all
        spare = min(int(_SEARCH_SHARE * count), count - promise.fewest_rows, _MOST_SEARCHED)
        # Shuffled, as a file may be sorted; always alike, so that a second run is no second chance.
        shuffled = np.random.default_rng(0).permutation(count)
        searched, tested = np.split(shuffled, [max(spare, min(_FEWEST_SEARCHED, count))])
        lists = [
            part.search(searched, promise, terms, self._unit) or [part.reference]
            for part in self._parts
        ]
        steps = max(map(len, lists))
        variants = [tuple(own[step * len(own) // steps] for own in lists) for step in range(steps)]
        return [variant for variant in variants if variant != self._reference], tested

    def _choose(
        self,
        tuned: Tuned,
        variants: list[Variant],
        rows: Rows,
        try_out: Callable[[Variant], Results],
    ) -> bool:
        """False if the variant that was chosen does not come out as it did when it was tried."""
        terms, reference = list(self._terms.values()), self._measured
        shown, best = set(_spread(variants)), Tested(self._reference, reference, True)
        tuned.tried, is_open = [], True
        for variant in variants:
            if is_open:
                results = try_out(variant)
                is_open = self._promise.is_shown(results, reference, terms, rows)
                if is_open and results.spent.sum() < best.results.spent.sum():
                    best = Tested(variant, results, True)
                if variant in shown or not is_open:
                    tuned.tried.append(Tested(variant, results, is_open))
            elif variant in shown and try_out == self._simulate:
                tuned.tried.append(Tested(variant, try_out(variant), None))
        results = best.results
        if try_out == self._simulate and results is not reference:
            results = self._decide(best.variant)
            if not _are_alike(results, best.results):
                return False
        tuned.variant, tuned.results = best.variant, results
        return True

    def _can_simulate(self) -> bool:
        only, *others = self._parts
        if others or self._trials.spec.loops or not only.simulates_exactly:
            return False
        return _are_alike(self._simulate(self._reference), self._measured)

    def _simulate(self, variant: Variant) -> Results:
        return self._parts[0].simulate(variant[0], self._all, self._unit)

    def _decide(self, variant: Variant) -> Results:
        """By the spec as it would be written."""
        trials, job = self._trials, self._trials.job(edits_of(self._parts, variant))

        def decide(case: Case) -> Any:
            trial = trials.decide(job, case)
            return trials.marks(case, trial.decision), self._spending(case, trial).amount(
                self._unit
            )

        return Results.of(trials.each_case(decide))

    def _spending(self, case: Case, trial: Trial) -> Spending:
        own = (part.spending(case, trial) for part in self._parts)
        return Spending.total([trial.spending(case), *own])

    def _has_same_winners(self, case: Case, decision: Decision) -> bool:
        said = {part.has_same_winner(case, decision) for part in self._parts}
        return True in said and False not in said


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


def _spread(variants: list[Variant]) -> list[Variant]:
    """At most `_MOST_RUNS` of them, the last included."""
    return variants[::-1][:: -(-len(variants) // _MOST_RUNS) or 1][::-1]


def _are_alike(one: Results, other: Results) -> bool:
    return np.array_equal(one.marks, other.marks) and np.allclose(one.spent, other.spent, atol=0)
