"""Distances from 0 to 1 between one text and many."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from solvi_cli.stats.neighbours import Floats, Indexes

_BLOCK = 128
# The mean of a few vectors says little about what texts share, so it is drawn towards zero.
_CENTRE_PRIOR = 50


def words(text: str) -> set[str]:
    return set(re.findall(r"\w{3,}", text.lower()))


def fragments(text: str) -> set[str]:
    """Runs of four letters, which match across inflections and typing errors."""
    padded = {f" {word} " for word in re.findall(r"\w+", text.lower())}
    return {word[at : at + 4] for word in padded for at in range(max(len(word) - 3, 1))}


class Words:
    """Jaccard distance over words; or, if `distinctive`, over fragments weighted by rarity."""

    def __init__(self, texts: Sequence[str], distinctive: bool) -> None:
        self._texts = texts
        self._distinctive = distinctive
        self._terms = fragments if distinctive else words
        holders: defaultdict[str, array[int]] = defaultdict(partial(array, "q"))
        for row, text in enumerate(texts):
            for term in self._terms(text):
                holders[term].append(row)
        self._holders = {term: np.asarray(rows) for term, rows in holders.items()}
        self._sizes = self._shared(list(holders))

    def to(self, text: str) -> Floats:
        terms = self._terms(text)
        if not terms:
            return np.sign(self._sizes)
        shared = self._shared([term for term in terms if term in self._holders])
        return 1 - shared / (self._sizes + sum(map(self._weight, terms)) - shared)

    def among(self, rows: Indexes) -> Iterator[Floats]:
        return (self.to(self._texts[row]) for row in rows)

    def _weight(self, term: str) -> int:
        """Whole numbers, so that no sum depends on the order in which a set gives its terms."""
        if not self._distinctive:
            return 1
        holders = len(self._holders.get(term, ())) or 1
        return math.ceil(100 * math.log((len(self._texts) + 1) / holders))

    def _shared(self, terms: list[str]) -> Floats:
        """For each text, the weight of those of `terms` that it holds."""
        holders = [self._holders[term] for term in terms]
        weights = np.repeat([float(self._weight(term)) for term in terms], list(map(len, holders)))
        rows = np.concatenate([*holders, np.empty(0, np.intp)])
        return np.bincount(rows, weights, minlength=len(self._texts)).astype(float, copy=False)


class Embeddings:
    """Cosine distance, capped at 1. If `distinctive`, the vectors' mean is taken off first."""

    def __init__(self, vectors: Floats, distinctive: bool) -> None:
        units = _units(vectors)
        self._centre = units.sum(axis=0) * (distinctive / (len(units) + _CENTRE_PRIOR))
        units -= self._centre
        self._units = _units(units)

    def to(self, vector: Floats) -> Floats:
        return self._from(_units(_units(vector) - self._centre))

    def among(self, rows: Indexes) -> Iterator[Floats]:
        for start in range(0, len(rows), _BLOCK):
            yield from self._from(self._units[rows[start : start + _BLOCK]])

    def _from(self, units: Floats) -> Floats:
        return np.clip(1 - units @ self._units.T, 0, 1)


def _units(vectors: Floats) -> Floats:
    units = vectors.astype(np.float32)
    units /= np.maximum(np.sqrt(np.einsum("...i,...i", units, units)), 1e-12)[..., None]
    return units
