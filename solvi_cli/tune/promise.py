"""What "as good as the reference" means, and the test that shows it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solvi_cli.stats.noninferiority import is_within
from solvi_cli.stats.risk import at_most
from solvi_cli.tune.trials import DIFFERS, ESCALATED, NOT_RIGHT, WRONG, Results


class Terms(NamedTuple):
    """What one question is held to: its labels, the reference's answers, or both."""

    by_labels: bool
    by_agreement: bool


class Promise(NamedTuple):
    within: float
    confidence: float

    @property
    def level(self) -> float:
        return 1 - self.confidence

    @property
    def fewest_rows(self) -> int:
        """That can show it, if the cheaper spec is no worse on any of them."""
        return math.ceil(math.log(self.level) / math.log1p(-self.within))

    def is_shown(
        self, tried: Results, reference: Results, terms: Sequence[Terms], rows: NDArray[np.int64]
    ) -> bool:
        """All its tests must pass, so each may have the whole level."""
        return all(
            self._holds_for(own, tried.marks[rows, at], reference.marks[rows, at])
            for at, own in enumerate(terms)
        )

    def words(self, terms: Terms, reference: str) -> str:
        points, clauses = f"{100 * self.within:g}", []
        if terms.by_labels:
            clauses.append(
                f"its accuracy is at most {points} points below that of {reference}, and its "
                f"shares of wrong answers and of escalations at most {points} points above"
            )
        if terms.by_agreement:
            clauses.append(f"it answers otherwise than {reference} on at most {points}% of rows")
        return f"with {100 * self.confidence:g}% confidence, {'; and '.join(clauses)}"

    def _holds_for(self, terms: Terms, ours: NDArray[np.bool_], theirs: NDArray[np.bool_]) -> bool:
        n, within, level = len(ours), self.within, self.level
        if terms.by_agreement and at_most(int(ours[:, DIFFERS].sum()), n, within) > level:
            return False
        lost, won = (ours & ~theirs).sum(axis=0), (theirs & ~ours).sum(axis=0)
        # Accuracy alone would let it guess where the reference asks a person, or save on models
        # by asking one.
        faults = (NOT_RIGHT, WRONG, ESCALATED) if terms.by_labels else ()
        return all(is_within(lost[fault], won[fault], n, within, level) for fault in faults)
