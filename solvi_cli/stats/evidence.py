"""Evidence that a stream has changed, which may be looked at after every observation.

Each bet multiplies its stake by a factor whose mean is at most 1 while nothing has changed, and new
bets are placed at every step. By Ville's inequality, the chance that their worth has reached 1 / p
is then at most p times the sum of the stakes so far.

Evidence runs from 0 for none to 1 for an alarm, on a logarithmic scale.
"""

import math

import numpy as np
from numpy.typing import NDArray

from solvi_cli.stats.histogram import Histogram

Floats = NDArray[np.float64]

# The odds of a wrong answer that are bet on, as multiples of the promised odds, and their stakes.
_ODDS = np.array([1.6, 2.5, 3.5, 8.0])
_ODDS_STAKES = np.array([0.08, 0.12, 0.72, 0.08])
# The stakes on errors add up to 1 over so many rows, or over so many checks if that takes longer.
# They never shrink, so a late change is caught as soon as an early one.
_ROWS_PER_STAKE, _CHECKS_PER_STAKE = 20_000, 1_000
_FALSE_ALARMS = 0.05
# Bets on low signals (above 0) and on high ones.
_TILTS = np.array([-0.8, -0.3, 0.12, 0.4, 0.8])
# The stakes on drift add up to 1 over all time, and half are placed in so many rows.
_EARLY_ROWS = 5_000
_FALSE_WARNINGS = 0.01


class Bets:
    def __init__(self, shares: Floats, false_alarms: float) -> None:
        """`shares` are each kind of bet's part of every stake."""
        self._shares, self._enough = np.log(shares), math.log1p(1 / false_alarms)
        self._worth = np.full(len(shares), -np.inf)

    def play(self, stakes: Floats, log_factors: Floats) -> Floats:
        """From a stake and a row of factors for each step, the evidence after each."""
        placed = np.log(stakes)[:, None] + self._shares
        grown = log_factors.cumsum(axis=0)
        # Each stake is discounted to the first step, so that all can be grown together.
        discounted = np.logaddexp.accumulate(placed - (grown - log_factors), axis=0)
        worth = np.logaddexp(self._worth, discounted) + grown
        self._worth = worth[-1]
        evidence: Floats = np.logaddexp(0, np.logaddexp.reduce(worth, axis=1)) / self._enough
        return evidence.clip(max=1)


class ErrorEvidence:
    """That more than a share `limit` of the cases are wrong: a Shiryaev-Roberts detector.

    A step is one checked case, with the weight of the cases before it that cannot be wrong.
    """

    def __init__(self, limit: float) -> None:
        self._wrong: Floats = np.log(_ODDS)
        self._right = -np.log1p(limit * (_ODDS - 1))
        self._bets = Bets(_ODDS_STAKES, _FALSE_ALARMS)

    def extend(self, wrong: Floats, safe_before: Floats, rates: Floats) -> Floats:
        """`rates` are each case's chance of being checked."""
        stakes = (1 + safe_before) / np.maximum(rates * _ROWS_PER_STAKE, _CHECKS_PER_STAKE)
        return self._bets.play(stakes, self._log_factors(wrong, safe_before))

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
        self._bets = Bets(np.full(len(_TILTS) + 1, 1 / (len(_TILTS) + 1)), _FALSE_WARNINGS)
        self._age = _EARLY_ROWS

    def extend(self, values: list[float]) -> Floats:
        bins, steps = np.searchsorted(self._edges, values), np.arange(len(values))
        counts = self._counts + np.eye(len(self._counts))[bins].cumsum(axis=0)
        self._counts = counts[-1]
        up_to = counts.cumsum(axis=1)
        tied = self._ties.random(len(values)) * counts[steps, bins]
        ranks = (up_to[steps, bins] - tied) / up_to[:, -1]
        on_the_lowest = 0.5 / np.sqrt(ranks)
        factors = np.column_stack([1 + np.outer(1 - 2 * ranks, _TILTS), on_the_lowest])
        ages, self._age = self._age + steps, self._age + len(values)
        return self._bets.play(_EARLY_ROWS / (ages * (ages + 1)), np.log(factors))
