"""The two promises that a guarantee or a memory can make: how each is kept, and how it is said."""

import math

import msgspec

from solvi_cli.stats.risk import Curve, Point, at_most, cases_for_error, cases_for_risk


class Limit(msgspec.Struct, frozen=True):
    """At most `share` wrong: of all inputs (risk), or with `confidence`, of the answers (error)."""

    share: float
    confidence: float | None = None

    @property
    def setting(self) -> str:
        return "max_risk" if self.confidence is None else "max_error"

    def __str__(self) -> str:
        return f"{self.setting} {self.share:g}"

    def lowest_threshold(self, curve: Curve, at_least: float = -math.inf) -> Point:
        if self.confidence is None:
            return curve.at(max(curve.within_risk(self.share).threshold, at_least))
        return curve.within_error(self.share, self.confidence, at_least)

    def measure(self, point: Point) -> float:
        return point.risk if self.confidence is None else point.error

    def counted(self, point: Point) -> float:
        """What `measure` is a share of."""
        return point.n if self.confidence is None else point.answered

    def is_exceeded(self, point: Point, by_chance: float) -> bool:
        """Whether so many wrong answers are less likely than `by_chance` within the limit."""
        wrong, counted = round(point.wrong), round(self.counted(point))
        return 1 - at_most(wrong - 1, counted, self.share) < by_chance

    def cases_needed(self, seen: float = 0.0) -> int:
        """How many must be `counted` to show the limit, if their own `measure` is `seen`."""
        if self.confidence is None:
            return cases_for_risk(self.share, seen)
        return cases_for_error(self.share, self.confidence, seen)

    def promise(self, cases: int, error: float | None, answer: str = "answer") -> str:
        """`error` is the share of the answers that were wrong on the `cases` of the calibration."""
        like = f"for inputs like the {cases:,} it was calibrated on"
        if self.confidence is not None:
            return (
                f"at most {percent(self.share)} of {answer}s are wrong, "
                f"with {percent(self.confidence)} confidence, {like}"
            )
        seen = "a larger share" if error is None else f"{error:.1%}"
        return (
            f"on average over calibrations, at most {percent(self.share)} of all inputs get a "
            f"wrong {answer}, {like}; of the {answer}s given there, {seen} were wrong"
        )


def percent(share: float) -> str:
    return f"{100 * share:g}%"
