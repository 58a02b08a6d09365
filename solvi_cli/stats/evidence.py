"""Evidence that a stream has changed, which may be looked at after every observation.

Each bet multiplies its stake by a factor whose mean is at most 1 while nothing has changed. New
bets start at every step, with stakes that add up to 1 over all time. By Ville's inequality, the
chance that their worth ever reaches 1 / p is then at most p.
"""

import numpy as np
from numpy.typing import NDArray

from solvi_cli.stats.histogram import Histogram

Floats = NDArray[np.float64]

# The odds of a wrong answer that are bet on, as multiples of the promised odds, and their stakes.
_ODDS = np.array([1.6, 2.5, 3.5, 8.0])
_ODDS_STAKES = np.array([0.08, 0.12, 0.72, 0.08])
# Half of all stakes are placed in the checks that would hold this many errors at the limit.
_EARLY_ERRORS = 20
# Bets on low signals (above 0) and on high ones.
_TILTS = np.array([-0.8, -0.3, 0.12, 0.4, 0.8])
_EARLY_ROWS = 5_000


class Bets:
    def __init__(self, stakes: Floats, half_life: float) -> None:
        """`stakes` are each kind of bet's share. Half is placed in the first `half_life` steps."""
        self._stakes, self._half_life = np.log(stakes), half_life
        self._worth = np.full(len(stakes), -np.inf)
        self._steps = 0

    def play(self, log_factors: Floats) -> Floats:
        """From a row of factors for each step, the logarithm of the evidence after each."""
        if not len(log_factors):
            return np.empty(0)
        age = self._half_life + self._steps + np.arange(len(log_factors))
        placed = np.log(self._half_life / (age * (age + 1)))[:, None] + self._stakes
        grown = log_factors.cumsum(axis=0)
        # Each stake is discounted to the first step, so that all can be grown together.
        stakes = np.logaddexp.accumulate(placed - (grown - log_factors), axis=0)
        worth = np.logaddexp(self._worth, stakes) + grown
        self._worth, self._steps = worth[-1], self._steps + len(log_factors)
        evidence: Floats = np.logaddexp.reduce(worth, axis=1)
        return evidence


class ErrorEvidence:
    """That more than a share `limit` of the cases are wrong.

    A step is one checked case, with the weight of the cases before it that cannot be wrong.
    """

    def __init__(self, limit: float) -> None:
        self._wrong: Floats = np.log(_ODDS)
        self._right = -np.log1p(limit * (_ODDS - 1))
        self._bets = Bets(_ODDS_STAKES, _EARLY_ERRORS / limit)

    def extend(self, wrong: Floats, safe_before: Floats) -> Floats:
        return self._bets.play(self._log_factors(wrong, safe_before))

    def onset(self, wrong: Floats, safe_before: Floats) -> int:
        """The step at which these most likely began to be wrong too often."""
        since = self._log_factors(wrong, safe_before)[::-1].cumsum(axis=0)[::-1]
        return int(since.max(axis=1).argmax())

    def _log_factors(self, wrong: Floats, safe_before: Floats) -> Floats:
        if_right: Floats = np.outer(1 + safe_before, self._right)
        return if_right + wrong[:, None] * self._wrong


class DriftEvidence:
    """That values are no longer distributed as in `reference`: a conformal test martingale.

    Each value's rank among all before it is uniform until something changes.
    """

    def __init__(self, reference: Histogram) -> None:
        self._edges, self._counts = reference.edges, np.array(reference.counts, float)
        self._ties = np.random.default_rng(0)  # so that the same trace gives the same result
        self._bets = Bets(np.full(len(_TILTS) + 1, 1 / (len(_TILTS) + 1)), _EARLY_ROWS)

    def extend(self, values: list[float]) -> Floats:
        if not values:
            return np.empty(0)
        bins, steps = np.searchsorted(self._edges, values), np.arange(len(values))
        counts = self._counts + np.eye(len(self._counts))[bins].cumsum(axis=0)
        self._counts = counts[-1]
        up_to = counts.cumsum(axis=1)
        tied = self._ties.random(len(values)) * counts[steps, bins]
        ranks = (up_to[steps, bins] - tied) / up_to[:, -1]
        on_the_lowest = 0.5 / np.sqrt(ranks)
        factors = np.column_stack([1 + np.outer(1 - 2 * ranks, _TILTS), on_the_lowest])
        return self._bets.play(np.log(factors))
