"""One number for many draws."""

import statistics
from collections.abc import Sequence
from decimal import Decimal


def locate(ordered: Sequence[float], mode: str, trim: float) -> float:
    """The median (the lower middle value), or the exact mean of all or of the trimmed values."""
    if mode == "median":
        return ordered[(len(ordered) - 1) // 2]
    cut = int(Decimal(repr(trim)) * len(ordered)) if mode == "trimmed" else 0
    return statistics.mean(ordered[cut : len(ordered) - cut])
