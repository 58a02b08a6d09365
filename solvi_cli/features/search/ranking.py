"""The best candidates so far."""

import operator
from bisect import bisect_left
from datetime import date, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

from solvi_cli.engine.parts import brief
from solvi_cli.values.copying import private_copy

_ORDERED = (int, float, str, Decimal, date, time, timedelta, Real)


def why_unranked(value: Any) -> str | None:
    """What keeps an objective's value from having a place in an order, if anything."""
    for item in value if isinstance(value, (tuple, list)) else (value,):
        if isinstance(item, _ORDERED):
            if item.is_nan() if type(item) is Decimal else item != item:
                return "the objective is NaN"
        elif not isinstance(item, (tuple, list)):
            return f"the objective is {brief(item)}, which cannot be ranked"
        elif why := why_unranked(item):
            return why
    return None


class Ranking:
    """`kept` holds (candidate, value), best first. Of equals, the one offered first is better."""

    def __init__(self, keep: int, maximize: bool, by_value: bool) -> None:
        self.kept: list[tuple[Any, Any]] = []
        self.keep = keep
        self.by_value = by_value
        self.beats = operator.gt if maximize else operator.lt

    def offer(self, candidate: Any, value: Any) -> bool:
        """True when no later candidate can matter. Raises TypeError if values do not compare."""
        kept, beats = self.kept, self.beats
        # Kept candidates are copies, as a space may go on to change the object that it gave.
        if not self.by_value:
            kept.append((private_copy(candidate), None))
            return len(kept) == self.keep
        if len(kept) < self.keep or beats(value, kept[-1][1]):
            if self.keep == 1:
                self.kept = [(private_copy(candidate), value)]
            else:
                place = bisect_left(kept, True, key=lambda entry: beats(value, entry[1]))
                kept.insert(place, (private_copy(candidate), value))
                del kept[self.keep :]
        return False

    def is_full(self) -> bool:
        return len(self.kept) >= self.keep

    def shuts_out(self, bound: Any) -> bool:
        """Whether nothing as good as `bound` would be kept. None and NaN promise nothing."""
        if type(bound) is not int and why_unranked(bound):
            return False
        return not self.beats(bound, self.kept[-1][1])
