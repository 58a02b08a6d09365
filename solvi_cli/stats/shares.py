"""How far an observed share of agreeing draws can be trusted."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from statistics import NormalDist


def _z(confidence: float, tail: str) -> float:
    return -NormalDist().inv_cdf((1 - confidence) / (1 if tail == "one_sided" else 2))


def wilson_interval(agreeing: int, n: int, confidence: float, tail: str) -> tuple[float, float]:
    """One-sided, each bound holds at `confidence` taken alone; two-sided, both hold together."""
    z = _z(confidence, tail)
    centre = agreeing + z * z / 2
    reach = z * math.sqrt(agreeing * (n - agreeing) / n + z * z / 4)
    low, high = (centre - reach) / (n + z * z), (centre + reach) / (n + z * z)
    return (low if agreeing else 0.0, high if agreeing < n else 1.0)


def fewest_to_certify(target: float, confidence: float, tail: str) -> int:
    """The fewest unanimous draws whose lower bound, n / (n + z²), reaches `target`."""
    return max(1, math.ceil(_z(confidence, tail) ** 2 * target / (1 - target)))


def wave_dependence(decisions: Sequence[Hashable], waves: Sequence[int]) -> float | None:
    """The chance that two draws of one wave agree, minus that for two of different waves."""
    within = _pairs(waves)
    across = math.comb(len(waves), 2) - within
    if not within or not across:
        return None
    agreeing_within = _pairs(zip(waves, decisions, strict=True))
    return agreeing_within / within - (_pairs(decisions) - agreeing_within) / across


def _pairs(items: Iterable[Hashable]) -> int:
    return sum(math.comb(count, 2) for count in Counter(items).values())
