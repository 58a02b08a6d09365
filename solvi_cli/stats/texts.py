"""Distances from 0 to 1 between one text and many."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from solvi_cli.stats.neighbours import Floats, Indexes

_BLOCK = 128
_COMMON = 1 / 16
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
        # Adding a whole column is quicker than scattering over a good part of it.
        common = (term for term, rows in holders.items() if len(rows) > _COMMON * len(texts) > 100)
        self._columns = {term: self._scattered([term]).astype(np.int32) for term in common}
        self._sizes = self._shared(holders)

    def to(self, text: str) -> Floats:
        terms = self._terms(text)
        if not terms:
            return np.sign(self._sizes).astype(float)
        shared = self._shared(term for term in terms if term in self._holders)
        either = self._sizes + sum(map(self._weight, terms)) - shared
        distances: Floats = (either - shared) / either
        return distances

    def among(self, rows: Indexes) -> Iterator[Floats]:
        return (self.to(self._texts[row]) for row in rows)

    def _weight(self, term: str) -> int:
        """Whole numbers, so that no sum depends on the order in which a set gives its terms."""
        if not self._distinctive:
            return 1
        holders = len(self._holders.get(term, ())) or 1
        return math.ceil(100 * math.log((len(self._texts) + 1) / holders))

    def _shared(self, terms: Iterable[str]) -> NDArray[np.int32]:
        """For each text, the weight of those of `terms` that it holds."""
        rare, shared = [], np.zeros(len(self._texts), np.int32)
        for term in terms:
            if term in self._columns:
                shared += self._columns[term]
            else:
                rare.append(term)
        return shared + self._scattered(rare).astype(np.int32)

    def _scattered(self, terms: list[str]) -> np.ndarray:
        holders = [self._holders[term] for term in terms]
        weights = np.repeat([float(self._weight(term)) for term in terms], list(map(len, holders)))
        rows = np.concatenate([*holders, np.empty(0, np.intp)])
        return np.bincount(rows, weights, minlength=len(self._texts))


class Embeddings:
    """Cosine distance, capped at 1. If `distinctive`, the vectors' mean is taken off first."""

    def __init__(self, vectors: Floats, distinctive: bool) -> None:
        units = _units(vectors)
        self._centre = units.sum(axis=0) * (distinctive / (len(units) + _CENTRE_PRIOR))
        units -= self._centre
        self._units = _units(units)

    def to(self, vector: Floats) -> Floats:
        # Not a matrix product: rows run on many threads, and BLAS would spin its own for each.
        unit = _units(_units(vector) - self._centre)
        return _distances(np.einsum("ij,j", self._units, unit))

    def among(self, rows: Indexes) -> Iterator[Floats]:
        for start in range(0, len(rows), _BLOCK):
            yield from _distances(self._units[rows[start : start + _BLOCK]] @ self._units.T)


def _distances(cosines: Floats) -> Floats:
    return np.clip(1 - cosines, 0, 1)


def _units(vectors: Floats) -> Floats:
    units = vectors.astype(np.float32)
    units /= np.maximum(np.sqrt(np.einsum("...i,...i", units, units)), 1e-12)[..., None]
    return units
