"""A part of a spec that has cheaper variants, and the order in which those are tested."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from solvi_cli.trace.records import Decision
from solvi_cli.tune.cases import Case
from solvi_cli.tune.promise import Promise, Terms
from solvi_cli.tune.spec_text import Edit
from solvi_cli.tune.spending import Spending, Unit
from solvi_cli.tune.trials import Results, Trial, Trials

Config = TypeVar("Config", bound=Hashable)
Rows = NDArray[np.int64]  # positions among the cases


class Tunable(ABC, Generic[Config]):
    name: str  # of its generator or its question
    fact: str  # the questions that need it are those that tuning bears on
    reference: Config
    reference_name: str
    simulates_exactly = True  # or else `simulate` only guides the search

    @abstractmethod
    def edits(self, config: Config) -> list[Edit]: ...

    @abstractmethod
    def describe(self, config: Config) -> dict[str, Any]:
        """In the spec's own keys."""

    @abstractmethod
    def prepare(self, trials: Trials, others: list[Edit]) -> None:
        """Before any model is asked. `others` put the other tuned parts at their reference."""

    @abstractmethod
    def measure(self, case: Case, reference: Trial) -> None:
        """Ask all that any variant could ask about a case."""

    @abstractmethod
    def finish(self) -> Unit:
        """Once all cases are measured. Gives the unit that its saving is best counted in."""

    @abstractmethod
    def simulate(self, config: Config, rows: Rows, unit: Unit) -> Results: ...

    @abstractmethod
    def search(
        self, rows: Rows, promise: Promise, terms: Sequence[Terms], unit: Unit
    ) -> list[Config]:
        """Ever cheaper variants, the likeliest to pass first, chosen on these rows alone."""

    def without_search(self, promise: Promise, terms: Sequence[Terms]) -> list[Config] | None:
        """Such a list that can be tested on all the rows, if there is one."""
        return None

    def spending(self, case: Case, trial: Trial) -> Spending:
        """What the decision's usage does not show."""
        return Spending()

    def has_same_winner(self, case: Case, decision: Decision) -> bool | None:
        """As the reference, if this part picks a value."""
        return None

    def notes(self, unit: Unit) -> list[str]:
        return []


def safest_for_their_cost(
    costs: NDArray[np.float64], safety: NDArray[np.float64], most: float, step: float
) -> list[int]:
    """Those that no cheaper one is as safe as, dearest first, each under `step` times the last."""
    by_cost = np.lexsort((-safety, costs))
    best = np.maximum.accumulate(safety[by_cost])
    chosen = []
    for at in by_cost[np.concatenate([[True], best[1:] > best[:-1]])][::-1]:
        if costs[at] < most:
            chosen.append(int(at))
            most = costs[at] * step
    return chosen
