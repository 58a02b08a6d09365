"""A part of a spec that has cheaper variants, and the order in which those are tested."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from solvi_cli.trace.records import Decision
from solvi_cli.tune.cases import Case
from solvi_cli.tune.promise import Promise, Terms
from solvi_cli.tune.results import Results, Rows
from solvi_cli.tune.spec_text import Edit
from solvi_cli.tune.spending import Spending, Unit
from solvi_cli.tune.trials import Trial, Trials

Config = TypeVar("Config", bound=Hashable)


class Tunable(ABC, Generic[Config]):
    name: str  # of its generator or its question
    fact: str  # the questions that need it are those that tuning bears on
    reference: Config
    reference_name: str
    simulates_exactly = True  # or else `simulate` only guides the search
    needs_search = True  # or else it has `in_order`

    @abstractmethod
    def edits(self, config: Config) -> list[Edit]: ...

    @abstractmethod
    def describe(self, config: Config) -> dict[str, Any]:
        """In the spec's own keys."""

    @abstractmethod
    def prepare(self, trials: Trials, others: list[Edit]) -> None:
        """Before any model is asked. `others` put the other tuned parts at their reference."""

    @abstractmethod
    def see_reference(self, trial: Trial) -> None:
        """Told of the reference's decision of each case."""

    @abstractmethod
    def measure(self) -> Unit:
        """Ask what else its variants need. Gives the unit that its saving is best counted in."""

    @abstractmethod
    def simulate(self, config: Config, rows: Rows, unit: Unit) -> Results: ...

    @abstractmethod
    def search(
        self, rows: Rows, promise: Promise, terms: Sequence[Terms], unit: Unit
    ) -> list[Config]:
        """Ever cheaper variants, the likeliest to pass first, chosen on these rows alone."""

    def in_order(self, promise: Promise, terms: Sequence[Terms]) -> list[Config]:
        """Such a list that takes no search, so that all the rows can test it."""
        raise NotImplementedError

    def spending(self, trial: Trial) -> Spending:
        """What the decision's usage does not show."""
        return Spending()

    def has_same_winner(self, case: Case, decision: Decision) -> bool | None:
        """As the reference, if this part picks a value."""
        return None

    def notes(self) -> list[str]:
        return []


def safest_for_their_cost(
    costs: NDArray[np.float64], safety: NDArray[np.float64], most: float, step: float
) -> list[int]:
    """Those that no cheaper one is as safe as, each costing under `step` times the one before."""
    by_cost = np.lexsort((-safety, costs))
    best = np.maximum.accumulate(safety[by_cost])
    chosen = []
    for at in by_cost[np.concatenate([[True], best[1:] > best[:-1]])][::-1]:
        if costs[at] < most:
            chosen.append(int(at))
            most = costs[at] * step
    return chosen
