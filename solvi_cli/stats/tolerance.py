"""A threshold for each kind of answer, such that few of the answers above them are mismatches.

Thresholds are lowered step by step, until one more mismatch than is allowed has been met. The
mismatches then cut off statistically equivalent blocks (Tukey 1947, Fraser 1951), so a binomial
test of the result is exact, as it is for one threshold. That holds as long as each step is chosen
without a look at the mismatches that lie ahead. The matches may be used freely.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field

# How many mismatches it takes for a kind's own record to weigh as much as that of all kinds.
_PRIOR_MISMATCHES = 0.5
_ODDS_AT_THE_TOP = 0.2  # as a share of the mean


@dataclass
class _Kind:
    matches: list[float]  # scores that are still ahead, the highest last
    mismatches: list[float]
    threshold: float = math.inf
    met: list[float] = field(default_factory=list)
    expected: float = 0.0  # mismatches above the threshold, if this kind were like any other


def lowest_thresholds(
    matches: Sequence[Sequence[float]], mismatches: Sequence[Sequence[float]], allowed: int
) -> list[float]:
    """From the scores of each kind, from 0 to 1. At most `allowed` mismatches reach a threshold."""
    kinds = [_Kind(sorted(a), sorted(b)) for a, b in zip(matches, mismatches, strict=True)]
    ranked = sorted(score for scores in matches for score in scores)
    mean_odds = (sum(map(len, mismatches)) + 1) / (len(ranked) + 1)

    def usual_odds(kind: _Kind) -> float:
        """A guess that grows from the highest score to the lowest."""
        score = kind.matches[-1]
        rank = 1 - (bisect_left(ranked, score) + bisect_right(ranked, score)) / 2 / len(ranked)
        return mean_odds * (_ODDS_AT_THE_TOP + 3 * (1 - _ODDS_AT_THE_TOP) * rank**2)

    def odds(kind: _Kind) -> float:
        if not kind.matches:
            return math.inf
        record = (len(kind.met) + _PRIOR_MISMATCHES) / (kind.expected + _PRIOR_MISMATCHES)
        return usual_odds(kind) * record

    while unfinished := [kind for kind in kinds if kind.threshold > 0]:
        kind = min(unfinished, key=odds)
        step = kind.matches[-1] if kind.matches else 0.0
        if kind.mismatches and kind.mismatches[-1] >= step:
            kind.met.append(mismatch := kind.mismatches.pop())
            kind.threshold = math.nextafter(mismatch, math.inf)
            if (allowed := allowed - 1) < 0:
                break
        else:
            kind.threshold = step
            if kind.matches:
                kind.expected += usual_odds(kind)
                kind.matches.pop()
    return [kind.threshold for kind in kinds]
