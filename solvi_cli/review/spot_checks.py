"""What a question's spot checks show: whether a promise broke, and whether people keep up."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from solvi_cli.features.guarantee.file import Calibration
from solvi_cli.review.health import Break
from solvi_cli.stats.evidence import ErrorEvidence, Floats

MOST_UNDONE = 0.02  # so few change no conclusion
_LATEST_DUE = 100
_RUN_OF_MISTAKES = 4


@dataclass(slots=True)
class SpotCheck:
    time: str
    calibration: str
    group: str | None
    signal: float
    rate: float  # at which it was drawn
    # Rows that went to a person since the group's last check. They weigh as if drawn like it.
    safe_before: float
    wrong: bool | None = None  # None until a person has said
    evidence: float = 0.0  # the most in any group, after this check


class PromiseTest:
    """Weighs the checks of one limit, a calibration at a time, and each group on its own.

    Evidence outlasts a new calibration, or a weekly one would never gather enough.
    """

    def __init__(self, setting: str, share: float) -> None:
        self._setting, self._share = setting, share
        self._tests: defaultdict[str | None, ErrorEvidence] = defaultdict(
            lambda: ErrorEvidence(share)
        )

    def weigh(self, checks: Sequence[SpotCheck]) -> Break | None:
        """Sets each check's `evidence`. After a break, the next checks start from none."""
        by_group: defaultdict[str | None, list[SpotCheck]] = defaultdict(list)
        for check in checks:
            by_group[check.group].append(check)
            check.evidence = 0.0
        found = [self._weigh_group(_counted(own)) for own in by_group.values()]
        latest: dict[str | None, float] = {}
        for check in checks:
            if check.wrong is not None:
                latest[check.group] = check.evidence
            check.evidence = max(latest.values(), default=0.0)
        if breaks := [broken for broken in found if broken]:
            self._tests.clear()
        return min(breaks, key=lambda broken: broken.time, default=None)

    def fails(self, calibration: Calibration, checks: Sequence[SpotCheck]) -> bool:
        """Whether these checks of earlier answers would have broken this calibration too."""
        judged = []
        for check in _counted(checks):
            threshold = calibration.threshold_for(check.group)
            if threshold is not None and check.signal >= threshold:
                judged.append(check)
            elif self._setting == "max_risk":
                judged.append(replace(check, wrong=False))
        return bool(judged and ErrorEvidence(self._share).extend(*_columns(judged))[-1] >= 1)

    def _weigh_group(self, checks: Sequence[SpotCheck]) -> Break | None:
        if not checks:
            return None
        test, (wrong, safe, rates) = self._tests[checks[0].group], _columns(checks)
        levels = test.extend(wrong, safe, rates)
        end = int(levels.argmax()) + 1 if levels.max() >= 1 else len(checks) + 1
        levels[end:] = 1
        for check, level in zip(checks, levels.tolist(), strict=True):
            check.evidence = level
        if end > len(checks):
            return None
        start = test.onset(wrong[:end], safe[:end])
        first = checks[start]
        among = "" if first.group is None else f" for {first.group}"
        why = (
            f"spot checks{among} found {wrong[start:end].sum():.0f} wrong in a run of "
            f"{end - start} answers, more than {self._setting} {self._share:g} allows"
        )
        return Break(first.calibration, why, first.time, first.group)


def overdue(checks: Sequence[SpotCheck], due: str) -> str | None:
    """Says so if too many of the latest checks drawn up to the time `due` are not done."""
    latest = [check for check in checks if check.time <= due][-_LATEST_DUE:]
    waiting = [check for check in latest if check.wrong is None]
    if len(waiting) <= MOST_UNDONE * len(latest):
        return None
    return (
        f"{len(waiting)} of the last {len(latest)} spot checks that are due have not been done, "
        f"the oldest from {waiting[0].time[:10]}; run `solvi review`"
    )


def _counted(checks: Sequence[SpotCheck]) -> list[SpotCheck]:
    """Those done, since the others show nothing.

    People who report only mistakes must raise no false alarm, so what they passed over within a
    run of mistakes is counted too, as right.
    """
    done = (at for at, check in enumerate(checks) if check.wrong is not None)
    counted: list[SpotCheck] = []
    for wrong, alike in groupby(done, lambda at: checks[at].wrong):
        run = list(alike)
        if wrong and len(run) >= _RUN_OF_MISTAKES:
            counted += checks[run[0] : run[-1] + 1]
        else:
            counted += (checks[at] for at in run)
    return counted


def _columns(checks: Sequence[SpotCheck]) -> tuple[Floats, Floats, Floats]:
    rows = [(bool(check.wrong), check.safe_before, check.rate) for check in checks]
    wrong, safe_before, rates = np.array(rows, float).T
    return wrong, safe_before, rates
