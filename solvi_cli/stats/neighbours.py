"""Exact nearest neighbours under total variation, blended with a distance between texts."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Indexes = NDArray[np.intp]

DECIMALS = 6
# Probabilities as 16-bit integers, with room for their sum to run a little over one.
_SCALE = 60_000
# How much of a query's probability, in its least likely options, the bound leaves out.
_SKIPPED = 0.2
_ROUNDING = 2e-4


class Points:
    """Rows of probabilities, each summing to one."""

    def __init__(self, probabilities: Floats) -> None:
        self.probabilities = probabilities
        scaled = probabilities * _SCALE
        self.by_option = np.ascontiguousarray(np.ceil(scaled, out=scaled).astype(np.uint16).T)


class Query:
    """One input among the points. `text` holds its text's distance to each of theirs."""

    def __init__(self, points: Points, query: Floats, text: Floats | None = None) -> None:
        self._points, self._query, self._text = points, query, text
        # Total variation is the sum of what the query has more of than the other row. Over its
        # likely options alone, and in 16 bits, that is a close lower bound and far cheaper.
        order = query.argsort()
        likely = order[np.searchsorted(query[order].cumsum(), _SKIPPED) :]
        own = (query[likely, None] * _SCALE).astype(np.uint16)
        shared = points.by_option[likely]
        np.minimum(shared, own, out=shared)
        excess = own.sum(dtype=np.uint16) - shared.sum(axis=0, dtype=np.uint16)
        self._at_least = excess * np.float32(1 / _SCALE)

    def nearest(
        self, k: int, text_weight: float = 0.0, without: Indexes | None = None
    ) -> tuple[Indexes, Floats]:
        """The k nearest rows and their distances. Of equally near rows, the earlier comes first."""
        bounds = np.float32(1 - text_weight) * self._at_least
        if self._text is not None and text_weight:
            bounds += np.float32(text_weight) * self._text.astype(np.float32, copy=False)
        if without is not None:
            bounds[without] = np.inf
        # The most promising rows show how near the k-th must be, which rules out nearly all.
        last = min(3 * k, len(bounds)) - 1
        promising = np.flatnonzero(bounds <= min(np.partition(bounds, last)[last], 2))
        reach = np.sort(self._distances(promising, text_weight))[:k].max(initial=0)
        rows = np.flatnonzero(bounds <= np.float32(reach + _ROUNDING))
        distances = self._distances(rows, text_weight)
        order = distances.argsort(kind="stable")[:k]
        return rows[order], distances[order]

    def _distances(self, rows: Indexes, text_weight: float) -> Floats:
        gaps = self._points.probabilities[rows]
        gaps -= self._query
        distances: Floats = np.abs(gaps, out=gaps).sum(axis=1) / 2
        if self._text is not None:
            distances = (1 - text_weight) * distances + text_weight * self._text[rows].astype(float)
        return distances.round(DECIMALS)
