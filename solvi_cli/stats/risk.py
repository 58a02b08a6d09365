"""Thresholds on a score that carry a promise about the answers at or above them."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

# Each threshold that `max_error` tries takes a share of the confidence, so it tries few.
MOST_TESTS = 20


@dataclass(frozen=True, slots=True)
class Point:
    """How many of `n` cases a threshold answers, and how many of those wrongly."""

    threshold: float
    answered: int
    wrong: int
    n: int

    @property
    def coverage(self) -> float:
        return self.answered / max(self.n, 1)

    @property
    def risk(self) -> float:
        return self.wrong / max(self.n, 1)

    @property
    def error(self) -> float:
        return self.wrong / max(self.answered, 1)


class Curve:
    """Risk against coverage, from the threshold that answers nothing down to the lowest score.

    `scored` holds (score, is wrong) for each case that could be answered; `n` counts all cases.
    """

    def __init__(self, scored: Iterable[tuple[float, bool]], n: int) -> None:
        counts = Counter(scored)
        self.n = n
        self.never = Point(math.inf, 0, 0, n)
        self.points = [self.never]
        answered = wrong = 0
        for score in sorted({score for score, _ in counts}, reverse=True):
            wrong += counts[score, True]
            answered += counts[score, True] + counts[score, False]
            self.points.append(Point(score, answered, wrong, n))

    def at(self, threshold: float) -> Point:
        return next(point for point in reversed(self.points) if point.threshold >= threshold)

    def within_risk(self, max_risk: float) -> Point:
        """Conformal risk control: the lowest threshold with (wrong + 1) / (n + 1) <= max_risk."""
        allowed = wrong_allowed(self.n, max_risk)
        return next((p for p in reversed(self.points) if p.wrong <= allowed), self.never)

    def within_error(self, max_error: float, confidence: float) -> Point:
        """The lowest threshold whose error is under `max_error` by a Bonferroni binomial test."""
        # The candidates depend on the scores alone. Picking them by the labels would void the test.
        enough = cases_for_error(max_error, confidence)
        tried = spread([point for point in self.points if point.answered >= enough], MOST_TESTS)
        for point in reversed(tried):
            if at_most(point.wrong, point.answered, max_error) <= (1 - confidence) / len(tried):
                return point
        return self.never

    def separation(self) -> float | None:
        """The chance that a right answer outscores a wrong one (AUROC); None without both."""
        whole = self.points[-1]
        pairs = whole.wrong * (whole.answered - whole.wrong)
        won = sum(
            (low.wrong - high.wrong) * (high.answered - high.wrong + low.answered - low.wrong) / 2
            for high, low in pairwise(self.points)
        )
        return won / pairs if pairs else None


def spread(points: list[Point], most: int) -> list[Point]:
    """At most so many of a curve's points, about evenly spaced in coverage."""
    if len(points) <= most:
        return points
    whole = points[-1].answered
    return list({max(1, math.ceil(p.answered * most / whole)): p for p in points}.values())


def wrong_allowed(n: int, max_risk: float) -> int:
    """How many of n cases may be answered wrongly; -1 when n is too small for any promise."""
    # As a fraction, or 0.29 * 100 would fall just short of 29.
    return math.floor(Fraction(str(max_risk)) * (n + 1)) - 1


def cases_for_risk(max_risk: float) -> int:
    """The fewest cases that can show this risk, with none of them wrong."""
    return math.ceil(1 / Fraction(str(max_risk))) - 1


def cases_for_error(max_error: float, confidence: float, tests: int = 1) -> int:
    """The fewest answered cases that can show this error, with none of them wrong."""
    return math.ceil(math.log((1 - confidence) / tests) / math.log1p(-max_error))


def at_most(count: int, trials: int, chance: float) -> float:
    """The binomial probability of `count` or fewer successes."""
    return math.fsum(
        math.exp(
            math.lgamma(trials + 1)
            - math.lgamma(hits + 1)
            - math.lgamma(trials - hits + 1)
            + hits * math.log(chance)
            + (trials - hits) * math.log1p(-chance)
        )
        for hits in range(count + 1)
    )
