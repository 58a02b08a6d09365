"""Thresholds on a score that carry a promise about the answers at or above them."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Self

# Where `within_error` starts a sequence of tests, as a share of the cases that can be answered,
# and the share of its chance of a false promise that each start is given.
_STARTS = ((0.0, 0.1), (0.15, 0.4), (0.3, 0.3), (0.5, 0.2))
_ROUNDING = 1e-9

# A case's score and weight, and what a threshold gains on coming down to it: 1, 0 or -1 answers,
# and as many wrong ones.
Step = tuple[float, float, int, int]


@dataclass(frozen=True, slots=True)
class Point:
    """How many of `n` cases a threshold answers, and how many of those wrongly.

    A case may weigh less than one, and never more.
    """

    threshold: float
    answered: float
    wrong: float
    n: float

    @property
    def coverage(self) -> float:
        return self.answered / (self.n or 1)

    @property
    def risk(self) -> float:
        return self.wrong / (self.n or 1)

    @property
    def error(self) -> float:
        return self.wrong / (self.answered or 1)


class Curve:
    """Risk against coverage, from the threshold that answers nothing down to the lowest score."""

    def __init__(self, steps: Iterable[Step], n: float) -> None:
        """`n` counts all cases, also those that no threshold answers."""
        gains: defaultdict[float, list[float]] = defaultdict(lambda: [0, 0])
        self._last_of_weight: dict[float, float] = {}  # the lowest score with each weight
        for score, weight, answered, wrong in steps:
            gains[score][0] += weight * answered
            gains[score][1] += weight * wrong
            self._last_of_weight[weight] = min(score, self._last_of_weight.get(weight, score))
        self.n = n
        self.never = Point(math.inf, 0, 0, n)
        self.points = [self.never]
        for score in sorted(gains, reverse=True):
            last, gain = self.points[-1], gains[score]
            self.points.append(Point(score, last.answered + gain[0], last.wrong + gain[1], n))

    @classmethod
    def of(cls, scored: Iterable[tuple[float, bool]], n: int) -> Self:
        """From (score, is wrong) for each case that could be answered."""
        return cls(((score, 1, 1, wrong) for score, wrong in scored), n)

    def at(self, threshold: float) -> Point:
        return next(point for point in reversed(self.points) if point.threshold >= threshold)

    def within_risk(self, max_risk: float) -> Point:
        """Conformal risk control: the lowest threshold with (wrong + 1) / (n + 1) <= max_risk.

        The 1 stands for the next wrong case, so where only light cases are left, it is as light.
        """
        allowed = wrong_allowed(self.n, max_risk)

        def holds(point: Point) -> bool:
            left = (w for w, lowest in self._last_of_weight.items() if lowest <= point.threshold)
            return point.wrong + max(left, default=1) - 1 <= allowed

        return [*takewhile(holds, self.points)][-1] if allowed >= 0 else self.never

    def within_error(
        self, max_error: float, confidence: float, at_least: float = -math.inf
    ) -> Point:
        """The lowest threshold that passes a binomial test, in fixed sequences from strict to lax.

        A sequence ends at its first failure, so all its tests share one significance level. There
        are several, lest a few early errors end the only one. One that reaches the start of the
        next adds its level to that one's: the fallback procedure (Wiens 2003).
        """
        points = sorted(self.points, key=lambda point: point.answered)
        whole = points[-1]
        bounds = [*(share * whole.answered for share, _ in _STARTS), math.inf]
        chosen, level = self.never, 0.0
        for (start, end), (_, share) in zip(pairwise(bounds), _STARTS, strict=True):
            level += share * (1 - confidence)
            span = [point for point in points if start <= point.answered < end]
            for point, allowed in _tests(span, max_error, level):
                if point.wrong > allowed + _ROUNDING:
                    level = 0.0
                    break
                chosen = point if point.threshold >= at_least else chosen
        allowed = errors_that_pass(math.floor(whole.answered + _ROUNDING), max_error, level)
        passes = level and whole.wrong <= allowed + _ROUNDING
        return whole if passes and whole.threshold >= at_least else chosen

    def separation(self) -> float | None:
        """The chance that a right answer outscores a wrong one (AUROC); None without both."""
        whole = self.points[-1]
        pairs = whole.wrong * (whole.answered - whole.wrong)
        won = sum(
            (low.wrong - high.wrong) * (high.answered - high.wrong + low.answered - low.wrong) / 2
            for high, low in pairwise(self.points)
        )
        return won / pairs if pairs > _ROUNDING else None


def _tests(points: list[Point], max_error: float, level: float) -> Iterator[tuple[Point, int]]:
    """The points to test, each with the most wrong answers that pass.

    They are those where more are allowed than before: any other could only end the sequence early.
    They depend on the scores alone. Picking them by the labels would void the test.
    """
    counts = [math.floor(point.answered + _ROUNDING) for point in points]
    at, allowed = -1, -1

    def allows_more(count: int) -> bool:
        return at_most(allowed + 1 + max(allowed, 0) // 100, count, max_error) <= level

    while (at := bisect_left(counts, True, at + 1, key=allows_more)) < len(points):
        allowed = errors_that_pass(counts[at], max_error, level)
        yield points[at], allowed


def errors_that_pass(answered: int, max_error: float, level: float) -> int:
    """The most wrong answers that still show an error under `max_error`; -1 if none do."""
    counts = range(answered + 1)
    return bisect_left(counts, True, key=lambda k: at_most(k, answered, max_error) > level) - 1


def spread(points: list[Point], most: int) -> list[Point]:
    """At most so many of a curve's points, about evenly spaced in coverage."""
    if len(points) <= most:
        return points
    whole = points[-1].answered or 1
    return list({max(1, math.ceil(p.answered * most / whole)): p for p in points}.values())


def wrong_allowed(n: float, max_risk: float) -> float:
    """How many of n cases may be answered wrongly; under 0 when n is too small for any promise."""
    return max_risk * (n + 1) - 1 + _ROUNDING


def cases_for_risk(max_risk: float, seen: float = 0.0) -> int:
    """The fewest cases that can show `max_risk`, if their own risk is `seen`, which is lower."""
    return math.ceil((1 - max_risk) / (max_risk - seen) - _ROUNDING)


def cases_for_error(max_error: float, confidence: float, seen: float = 0.0) -> int:
    """About the fewest answers that can show `max_error`, if their own error is `seen`."""
    count = math.ceil(math.log(1 - confidence) / math.log1p(-max_error))
    while at_most(round(seen * count), count, max_error) > 1 - confidence:
        count += 1 + count // 50
    return count


def at_most(count: int, trials: int, chance: float) -> float:
    """The binomial probability of `count` or fewer successes."""
    if not 0 <= count < trials:
        return float(count >= 0)
    if chance in (0, 1):
        return 1 - chance
    if count > trials * chance:
        return 1 - _lower_tail(trials - count - 1, trials, 1 - chance)
    return _lower_tail(count, trials, chance)


def _lower_tail(count: int, trials: int, chance: float) -> float:
    """For a count up to the mean, from where the terms soon become too small to matter."""
    total = term = math.exp(
        math.lgamma(trials + 1)
        - math.lgamma(count + 1)
        - math.lgamma(trials - count + 1)
        + count * math.log(chance)
        + (trials - count) * math.log1p(-chance)
    )
    for hits in range(count, 0, -1):
        term *= hits * (1 - chance) / ((trials - hits + 1) * chance)
        total += term
        if term <= total * 1e-15:
            break
    return total
