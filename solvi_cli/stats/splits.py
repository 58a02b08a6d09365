"""Whether the draws of one number fall into two separate clusters."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import accumulate, pairwise
from typing import NamedTuple

from solvi_cli.values.numerals import EXACT


class Grid:
    """Points a fixed step apart. It works in decimal, where 0.15 is half-way from 0.1 to 0.2."""

    def __init__(self, step: float) -> None:
        self.step = Decimal(repr(step))

    def snap(self, value: float) -> tuple[int, bool]:
        """The number of the nearest point, half away from zero, and whether the value is on it."""
        steps, rest = EXACT.divmod(Decimal(repr(abs(value))), self.step)
        point = int(steps) + (EXACT.add(rest, rest) >= self.step)
        return (point if value >= 0 else -point), not rest

    def value(self, point: int) -> float:
        return float(EXACT.multiply(self.step, point))

    def histogram(self, values: Sequence[float]) -> tuple[Counter[int], float]:
        """The draws at each point, and the share that already lay on a point."""
        bins: Counter[int] = Counter()
        on_grid = 0
        for value, times in Counter(values).items():
            point, is_on = self.snap(value)
            bins[point] += times
            on_grid += times * is_on
        return bins, on_grid / len(values)


class Cut(NamedTuple):
    """Two occupied points, and the draws at or below the one and at or above the other."""

    separated: bool
    low: int
    high: int
    below: int
    above: int


class SplitTest(NamedTuple):
    mass_min: float
    trough_steps: int
    density_ratio: float
    min_cluster_draws: int
    min_cluster_density: float

    def fewest_draws(self, occupied: int) -> int:
        """The fewest draws that can show a split whose sides occupy that many points."""
        needed = Decimal(repr(self.min_cluster_density)) * occupied
        return max(self.min_cluster_draws, math.ceil(needed))

    def most_points(self, draws: int) -> int:
        """The most occupied points over which that many draws can still show a split."""
        enough = draws >= self.min_cluster_draws
        return int(draws / Decimal(repr(self.min_cluster_density))) if enough else 0

    def best_cut(self, bins: Mapping[int, int]) -> Cut | None:
        """The split that leaves the fewest draws between its sides, and of those the widest.

        With no split it is the most even empty gap, which shows how near a miss that was.
        """
        points = sorted(bins)
        counts = [bins[point] for point in points]
        below, above = list(accumulate(counts)), list(accumulate(counts[::-1]))[::-1]
        low_peak = list(accumulate(counts, max))
        high_peak = list(accumulate(counts[::-1], max))[::-1]
        n, last = below[-1], len(points) - 1
        best, best_rank = None, (0, 0)
        for a in range(last):
            if below[a] / n < self.mass_min:
                continue
            trough = 0
            for b in range(a + 1, last + 1):
                rank = (below[a] + above[b], points[b] - points[a])
                peak = max(low_peak[a], high_peak[b])
                # Moving b up only lightens the sides and raises the trough.
                if above[b] / n < self.mass_min or rank[0] < best_rank[0]:
                    break
                if trough and peak / trough < self.density_ratio:
                    break
                is_dense = rank[0] / (a + last - b + 2) >= self.min_cluster_density
                if is_dense and rank[1] > self.trough_steps and rank > best_rank:
                    best, best_rank = Cut(True, points[a], points[b], below[a], above[b]), rank
                trough = max(trough, counts[b])
        gaps = (
            Cut(False, points[a], points[a + 1], below[a], above[a + 1])
            for a in range(last)
            if points[a + 1] - points[a] > self.trough_steps
        )
        return best or max(gaps, key=lambda cut: min(cut.below, cut.above), default=None)

    def falls_in_gap(self, mean: float, ordered: Sequence[float], step: float | None) -> bool:
        """Whether a mean lies between two heavy clusters, in a gap wider than the core of each.

        `step` is that of the grid, if there is one.
        """
        at = bisect_left(ordered, mean)
        lower, upper = ordered[:at], ordered[at:]
        lighter = min(len(lower), len(upper))
        if lighter < 2 or lighter / len(ordered) < self.mass_min or upper[0] == mean:
            return False
        gap = upper[0] - lower[-1]
        too_narrow = (step or 0) * (self.trough_steps + 0.5)
        if gap <= max(_core_width(lower), _core_width(upper), too_narrow):
            return False
        return not _is_one_hill(lower, upper)


def _core_width(side: Sequence[float]) -> float:
    """About the middle half of a large cluster, and all of a small one."""
    tail = max(0, len(side) - 4) // 4
    return side[-1 - tail] - side[tail]


def _is_one_hill(lower: Sequence[float], upper: Sequence[float]) -> bool:
    """Ratings of 3, 4, 5 and 6 that peak at 4 and 5: the gap is only the step of the scale."""
    low, high = Counter(lower), Counter(upper)
    if low[lower[-1]] < max(low.values()) or high[upper[0]] < max(high.values()):
        return False
    gap = upper[0] - lower[-1]
    steps = [abs(b - a) for side in (list(low), list(high)) for a, b in pairwise(side)]
    return bool(steps) and gap < 1.5 * min(steps)
