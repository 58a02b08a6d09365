"""Exact nearest neighbours under total variation, blended with a distance between texts."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Indexes = NDArray[np.intp]

DECIMALS = 6
# Probabilities as 16-bit integers, with room for their sum to run a little over one.
SCALE = 60_000
# How much of a query's probability, in its least likely options, the first pass may skip.
SKIPPED = 0.01


class Points:
    """Rows of probabilities, each summing to one."""

    def __init__(self, probabilities: Floats) -> None:
        self.probabilities = probabilities
        self._by_option = np.ascontiguousarray(np.rint(probabilities.T * SCALE), np.uint16)

    def nearest(
        self,
        query: Floats,
        k: int,
        text: Floats | None = None,
        text_weight: float = 0.0,
        without: Indexes | None = None,
    ) -> tuple[Indexes, Floats]:
        """The k nearest rows and their distances. Of equally near rows, the earlier comes first."""
        rough, slack = self._rough_distances(query)
        if text is not None:
            rough = (1 - text_weight) * rough + text_weight * text
        if without is not None:
            rough[without] = np.inf
        last = min(k, len(rough)) - 1
        reach = min(np.partition(rough, last)[last], 2) + slack
        rows = np.flatnonzero(rough <= reach)
        distances = np.abs(self.probabilities[rows] - query).sum(axis=1) / 2
        if text is not None:
            distances = (1 - text_weight) * distances + text_weight * text[rows].astype(float)
        distances = distances.round(DECIMALS)
        order = distances.argsort(kind="stable")[:k]
        return rows[order], distances[order]

    def _rough_distances(self, query: Floats) -> tuple[Floats, float]:
        """Every distance to within the returned slack, so that few rows need an exact one.

        Total variation is one minus the sum of the smaller probability of each option. In
        16 bits, and over the query's likely options only, that sum is many times cheaper.
        """
        order = query.argsort()
        likely = order[np.searchsorted(query[order].cumsum(), SKIPPED) :]
        shared = self._by_option[likely]
        np.minimum(shared, np.rint(query[likely, None] * SCALE).astype(np.uint16), out=shared)
        overlap = shared.sum(axis=0, dtype=np.uint16)
        return 1 - overlap * np.float32(1 / SCALE), SKIPPED + 2 * len(query) / SCALE
