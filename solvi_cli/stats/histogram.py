"""The distribution of a signal, in bins of about equal weight."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate

import msgspec

_BINS = 16


class Histogram(msgspec.Struct):
    edges: list[float]  # a value belongs to the first bin whose edge it is not above
    counts: list[float]  # one more than the edges

    def bin_of(self, value: float) -> int:
        return bisect_left(self.edges, value)


def histogram_of(weighted: Iterable[tuple[float, float]]) -> Histogram:
    """From values with their weights. A value that is common gets a bin to itself."""
    weights: defaultdict[float, float] = defaultdict(float)
    for value, weight in weighted:
        weights[value] += weight
    values = sorted(weights)
    below = list(accumulate(map(weights.__getitem__, values)))
    edges = set()
    for share in range(1, _BINS) if values else ():
        edges.add(value := values[bisect_left(below, below[-1] * share / _BINS)])
        if weights[value] * _BINS >= below[-1]:
            edges.add(math.nextafter(value, -math.inf))
    histogram = Histogram(sorted(filter(math.isfinite, edges)), [])
    counts = [0.0] * (len(histogram.edges) + 1)
    for value in values:
        counts[histogram.bin_of(value)] += weights[value]
    histogram.counts = [round(count, 2) for count in counts]
    return histogram
