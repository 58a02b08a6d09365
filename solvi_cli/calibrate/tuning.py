"""Choosing a memory's settings on one part of its cases."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from solvi_cli.features.memory.recall import Recall
from solvi_cli.features.memory.settings import MemorySettings
from solvi_cli.features.promise import Limit
from solvi_cli.stats.neighbours import Floats, Indexes
from solvi_cli.stats.proposals import weigh
from solvi_cli.stats.risk import wrong_allowed
from solvi_cli.values.jsontext import digest

TEXT_WEIGHTS = (0.5, 0.8, 0.9, 0.95, 1.0)
KS = (3, 5, 7, 10, 15)
RADII = (0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
AGREEMENTS = (0.5, 0.6, 0.8)
# More cases than this would barely move the choice, and are better spent on the threshold.
_MOST_FOR_TUNING = 2000
# Judged at the risk alone, the winner would be whichever had luck with a few errors near it.
_LEVELS = np.linspace(0.6, 1.2, 7)


def split(recall: Recall) -> tuple[Indexes, Indexes]:
    """A third for tuning, and the rest. Equal texts stay together, and labels play no part."""
    keys = [digest(text) for text in recall.texts]
    distinct = sorted(set(keys))
    chosen = set(distinct[: min(len(distinct) // 3, _MOST_FOR_TUNING)])
    for_tuning = np.array([key in chosen for key in keys], bool)
    return np.flatnonzero(for_tuning), np.flatnonzero(~for_tuning)


def tune(recall: Recall, rows: Indexes, settings: MemorySettings, limit: Limit) -> dict[str, Any]:
    """The settings that propose for most of these cases within the limit.

    Of equally good ones it takes the smallest radius, which says least about unfamiliar inputs.
    """

    def trials() -> Iterator[tuple[tuple[float, ...], dict[str, Any]]]:
        for texts, labels, distances in _neighbourhoods(recall, rows, settings):
            for k, radius in product(KS, RADII):
                found = weigh(labels[:, :k], distances[:, :k], radius)
                wrong = found.label != recall.labels[rows]
                for agreement in AGREEMENTS:
                    counted = found.agree(agreement)
                    strength = found.strength[counted]
                    proposed, errors = _within(strength, wrong[counted], len(rows), limit)
                    choice = {"radius": radius, "k": k, "min_agreement": agreement, **texts}
                    yield (proposed, -errors, -radius, agreement), choice

    return max(trials(), key=lambda trial: trial[0])[1]


def _neighbourhoods(
    recall: Recall, rows: Indexes, settings: MemorySettings
) -> Iterator[tuple[dict[str, Any], Indexes, Floats]]:
    # Centring has not been seen to harm embeddings, and each further choice adds noise.
    plain = () if settings.embedding else TEXT_WEIGHTS
    for distinctive, weights in ((False, (0.0, *plain)), (True, TEXT_WEIGHTS)):
        widest = settings.model_copy(update={"k": max(KS), "distinctive": distinctive})
        for weight, found in zip(weights, recall.leave_one_out(rows, widest, weights), strict=True):
            yield {"text": weight > 0, "text_weight": weight, "distinctive": distinctive}, *found


def _within(strength: Floats, wrong: np.ndarray, n: int, limit: Limit) -> tuple[int, int]:
    """The proposals and errors at the lowest threshold within a level, summed over the levels."""
    of_errors = np.sort(strength[wrong])
    cuts = np.append(-np.inf, of_errors)  # a threshold just above an error leaves it out
    proposed = len(strength) - np.sort(strength).searchsorted(cuts, "right")
    errors = len(of_errors) - of_errors.searchsorted(cuts, "right")
    if limit.confidence is None:
        allowed = np.full(len(cuts), int(wrong_allowed(n, limit.share)))
    else:
        allowed = limit.share * proposed - np.sqrt(limit.share * proposed)
    within = errors <= np.maximum(np.outer(_LEVELS, allowed), 0)
    lowest = within.argmax(axis=1)
    return int(proposed[lowest].sum()), int(errors[lowest].sum())
