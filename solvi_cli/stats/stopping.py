"""When a vote is clear enough to stop drawing."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple


@lru_cache(maxsize=4096)
def chance_leader_is_ahead(top: int, second: int) -> float:
    """P(p > 1/2) under Beta(top + 1, second + 1).

    That is the chance of more than `second` heads in `top + second + 1` fair tosses.
    """
    tosses = top + second + 1
    ways, at_most_second = 1, 0
    for heads in range(second + 1):
        at_most_second += ways
        ways = ways * (tosses - heads) // (heads + 1)
    return ((1 << tosses) - at_most_second) / (1 << tosses)


class StoppingRule(NamedTuple):
    """Looks at a vote after `first` samples and then after every `step`."""

    name: str
    first: int
    step: int
    confidence: float = 0.95
    by: int = 3

    def is_clear(self, sizes: Sequence[int], left: int) -> bool:
        """`sizes` are those of the groups, largest first, and `left` samples are still undrawn."""
        top, second, *_ = *sizes, 0, 0
        if self.name == "settled":
            return top > second + left
        if self.name == "lead":
            return top - second >= self.by
        if self.name == "majority":
            return 2 * top > sum(sizes)
        return chance_leader_is_ahead(top, second) >= self.confidence

    def next_look(self, drawn: int, k: int, sizes: Sequence[int] | None = None) -> int:
        """How many samples to have at the next look.

        Given `sizes`, it skips the looks that could not stop even if the leader won every vote.
        That draws the same samples in fewer round trips.
        """
        look = drawn + self.step if drawn else self.first
        if sizes is not None:
            top, *others = sizes or [0]
            while look < k and not self.is_clear([top + look - drawn, *others], k - look):
                look += self.step
        return min(look, k)
