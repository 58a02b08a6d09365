"""What "as good as the reference" means, and the test that shows it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solvi_cli.stats.noninferiority import is_within, likely_loss
from solvi_cli.stats.risk import at_most
from solvi_cli.tune.results import DIFFERS, ESCALATED, NOT_RIGHT, WRONG, Results, Rows

# Accuracy alone would let a variant guess where the reference asks a person, or save on models by
# asking one.
_FAULTS = [NOT_RIGHT, WRONG, ESCALATED]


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
        self, tried: Results, reference: Results, terms: Sequence[Terms], rows: Rows
    ) -> bool:
        """All its tests must pass, so each may have the whole level."""
        return all(
            self._holds_for(own, tried.marks[rows, at], reference.marks[rows, at])
            for at, own in enumerate(terms)
        )

    def looks_kept(self, tried: Results, reference: Results, terms: Sequence[Terms]) -> bool:
        """On the rows themselves, so that more rows might show it."""
        excess = tried.marks.mean(axis=0) - reference.marks.mean(axis=0)
        return all(
            excess[at, _FAULTS * own.by_labels + [DIFFERS] * own.by_agreement].max() < self.within
            for at, own in enumerate(terms)
        )

    def likely_loss(self, tried: Results, reference: Results, terms: Sequence[Terms]) -> float:
        """The most that a later check with labels is likely to find, beside the reference.

        That check has half as many rows, and at least enough for `within` to be ten of them.
        """
        n, losses = len(tried.marks), [0.0]
        for at in (at for at, own in enumerate(terms) if own.by_labels):
            for lost, won in _lost_and_won(tried.marks[:, at], reference.marks[:, at]):
                losses.append(likely_loss(lost, won, n, max(n / 2, 10 / self.within), self.level))
        return max(losses)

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
        counts = _lost_and_won(ours, theirs) if terms.by_labels else ()
        return all(is_within(lost, won, n, within, level) for lost, won in counts)


def _lost_and_won(ours: NDArray[np.bool_], theirs: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """For each fault: the rows where only we have it, and those where only they do."""
    lost, won = (ours & ~theirs).sum(axis=0), (theirs & ~ours).sum(axis=0)
    return [(int(lost[fault]), int(won[fault])) for fault in _FAULTS]
