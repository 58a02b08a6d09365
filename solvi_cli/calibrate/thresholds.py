"""One threshold from the observations of one question, or of one of its groups."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from solvi_cli.calibrate.observations import Observation
from solvi_cli.features.guarantee.guarantee import Guarantee
from solvi_cli.features.promise import Limit
from solvi_cli.stats.risk import Curve, Point, spread

# More labels are worth advising for a threshold whose own rows are this far within the limit,
_WITHIN_REACH = 0.8
# and that answers this much more.
_WORTH_GAINING = 0.03


@dataclass(frozen=True)
class Fit:
    limit: Limit
    curve: Curve
    chosen: Point
    rows: int

    @property
    def promise(self) -> str | None:
        return self.limit.promise(self.rows, self.chosen.error) if self.chosen.answered else None

    @property
    def advice(self) -> str | None:
        """How many more labels would let it answer more, if they turn out like these."""
        limit, chosen = self.limit, self.chosen
        wanted = {
            point: self.rows * limit.cases_needed(limit.measure(point)) / limit.counted(point)
            for point in spread(self.curve.points[1:], 40)
            if point.coverage > chosen.coverage + _WORTH_GAINING
            and limit.measure(point) <= _WITHIN_REACH * limit.share
        }
        wanted = {point: rows for point, rows in wanted.items() if rows > self.rows}
        if not wanted:
            return None
        if chosen.answered:
            aim = max(wanted, key=lambda point: point.answered)
        else:
            aim = min(wanted, key=wanted.__getitem__)
        total = math.ceil(wanted[aim])
        return (
            f"about {total - self.rows:,} more labels like these ({total:,} rows in all) would "
            f"let {limit} answer {aim.coverage:.0%}"
        )


def fit(limit: Limit, observations: Sequence[Observation]) -> Fit:
    n = sum(seen.weight for seen in observations)
    curve = bound = Curve((step for seen in observations for step in seen.steps()), n)
    if limit.confidence is None and any(len(seen.stages) > 1 for seen in observations):
        # Risk control needs a loss that never falls with the threshold, as a cascade's can.
        bound = Curve((step for seen in observations for step in seen.steps(stays_wrong=True)), n)
    chosen = curve.at(limit.lowest_threshold(bound).threshold)
    return Fit(limit, curve, chosen if chosen.answered else curve.never, len(observations))


def fit_groups(guarantee: Guarantee, observations: Sequence[Observation]) -> dict[str | None, Fit]:
    """Without `per`, one fit under None. A row that a hard check stopped is in no group."""
    limit, grouped = guarantee.limit, guarantee.settings.per is not None
    groups: defaultdict[str | None, list[Observation]] = defaultdict(list)
    for seen in observations:
        if seen.group is not None or not grouped:
            groups[seen.group].append(seen)
    return {group: fit(limit, groups[group]) for group in sorted(groups, key=str)}
