"""One question's spot checks and signals, weighed against the promises that they were under."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from solvi_cli.features.guarantee.record import GuaranteeRecord, guarantee_of, is_spot_check
from solvi_cli.review.health import Break, Counts, Health, Moment
from solvi_cli.runtime.outcome import questions_for_a_person
from solvi_cli.stats.evidence import DriftEvidence, ErrorEvidence, Floats
from solvi_cli.stats.histogram import Histogram, histogram_of
from solvi_cli.trace.records import Decision

# The chances of ever raising a false alarm.
_FALSE_BREAK, _FALSE_DRIFT = 0.05, 0.01
_MOST_MOMENTS = 200
_OWN_REFERENCE = 200  # rows, for a calibration that has not kept its signals


@dataclass(slots=True)
class SpotCheck:
    record: str
    time: str
    group: str | None
    # Rows that went to a person since the group's last check. They weigh as if drawn like it.
    safe_before: float
    wrong: bool | None = None  # None until a person has said
    evidence: float = 0.0  # the most in any group, after this check


@dataclass
class _Period:
    """The rows under one calibration."""

    id: str
    setting: str
    share: float
    detector: DriftEvidence | None
    rate: float = 0.0
    promise: str | None = None
    rows: int = 0
    answered: int = 0
    checks: list[SpotCheck] = field(default_factory=list)
    signals: list[float] = field(default_factory=list)  # that the detector has yet to see
    drift: float = 0.0
    has_drifted: bool = False

    def weigh_signals(self) -> None:
        if self.detector is None and len(self.signals) >= _OWN_REFERENCE:
            first, self.signals = self.signals[:_OWN_REFERENCE], self.signals[_OWN_REFERENCE:]
            self.detector = DriftEvidence(histogram_of((signal, 1) for signal in first))
        if self.detector and self.signals:
            levels = _levels(self.detector.extend(self.signals), _FALSE_DRIFT)
            self.has_drifted |= bool(levels.max() >= 1)
            self.drift, self.signals = 1.0 if self.has_drifted else float(levels[-1]), []


class _Mark(NamedTuple):
    time: str
    period: _Period
    rows: int
    answered: int
    checks: int  # of the period
    drift: float


class Watch:
    """Give it the decisions in order. It keeps the spot checks, and otherwise flat memory."""

    def __init__(self, question: str, references: Mapping[str, Histogram]) -> None:
        """`references` has the signals that each calibration saw, as far as they are known."""
        self.question, self._references = question, references
        self._periods: dict[str, _Period] = {}
        self._last: _Period | None = None
        self._safe: defaultdict[str | None, float] = defaultdict(float)
        self._rows = self._answered = 0
        self._marks: list[_Mark] = []
        self._stride = 1
        self._latest: tuple[str, _Period] | None = None

    def add(self, decision: Decision, time: str) -> SpotCheck | None:
        """Gives the decision's spot check, whose `wrong` the caller sets once it is known."""
        if "outage" in decision:
            return None
        record = guarantee_of(decision, self.question)
        # A row that a hard check stopped has no record, and belongs with the row before it.
        period = self._last = self._last if record is None else self._period_of(record)
        if period is None:
            return None
        group, check = record.get("group") if record else None, None
        period.signals.append(record["value"] if record else -math.inf)
        if record is None or self.question in questions_for_a_person(decision):
            if period.setting == "max_risk" and (record is None or record["threshold"] is not None):
                self._safe[group] += period.rate
        else:
            period.answered += 1
            self._answered += 1
            if is_spot_check(decision, self.question):
                check = SpotCheck(decision["hash"], time, group, self._safe.pop(group, 0.0))
                period.checks.append(check)
        period.rows += 1
        self._rows += 1
        self._latest = time, period
        if self._rows % self._stride == 0:
            self._marks.append(self._mark(time, period))
            if len(self._marks) == _MOST_MOMENTS:
                self._marks, self._stride = self._marks[1::2], 2 * self._stride
        return check

    def health(self, calibration: str | None = None) -> Health:
        """Of that calibration; by default, of the last one seen."""
        breaks = self._weigh_checks()
        now = [self._mark(*self._latest)] if self._latest and self._rows % self._stride else []
        health = Health(
            calibration=calibration or (self._latest[1].id if self._latest else None),
            series=_series([*self._marks, *now]),
            last_break=next(reversed(breaks.values()), None),
        )
        if period := self._periods.get(health.calibration or ""):
            period.weigh_signals()
            health.promise = period.promise
            health.rows, health.answered = period.rows, period.answered
            health.drift, health.broken = period.has_drifted, period.id in breaks
            health.why = breaks[period.id].why if health.broken else None
            health.evidence = period.checks[-1].evidence if period.checks else 0.0
            for check in period.checks:
                _count(check, health)
                if check.group is not None:
                    _count(check, health.groups.setdefault(check.group, Counts()))
        return health

    def _period_of(self, record: GuaranteeRecord) -> _Period | None:
        if (name := record.get("calibration")) is None:
            return None
        if name not in self._periods:
            setting = "max_risk" if "max_risk" in record else "max_error"
            share = record.get("max_risk") or record["max_error"]
            reference = self._references.get(name)
            detector = DriftEvidence(reference) if reference else None
            self._periods[name] = _Period(name, setting, share, detector)
        self._periods[name].rate = record["spot_check_rate"]
        self._periods[name].promise = record["promise"] or self._periods[name].promise
        return self._periods[name]

    def _mark(self, time: str, period: _Period) -> _Mark:
        period.weigh_signals()
        return _Mark(time, period, self._rows, self._answered, len(period.checks), period.drift)

    def _weigh_checks(self) -> dict[str, Break]:
        """Evidence outlasts a new calibration, or a weekly one would never gather enough.

        It starts anew after a break, and for another promise.
        """
        breaks: dict[str, Break] = {}
        tests: dict[tuple[str, float, str | None], ErrorEvidence] = {}
        groups = {check.group for period in self._periods.values() for check in period.checks}
        for period in self._periods.values():
            by_group: defaultdict[str | None, list[SpotCheck]] = defaultdict(list)
            for check in period.checks:
                by_group[check.group].append(check)
            for group, checks in by_group.items():
                key = period.setting, period.share, group
                test = tests.setdefault(key, ErrorEvidence(period.share))
                if found := _weigh(checks, test, period, _FALSE_BREAK / len(groups)):
                    breaks.setdefault(period.id, found)
            latest: dict[str | None, float] = {}
            for check in period.checks if len(by_group) > 1 else ():
                latest[check.group] = check.evidence
                check.evidence = max(latest.values())
            if period.id in breaks:
                tests.clear()
        return breaks


def _weigh(
    checks: list[SpotCheck], test: ErrorEvidence, period: _Period, false_alarms: float
) -> Break | None:
    """A check that waits counts as right, so picking the wrong ones can raise no false alarm."""
    wrong = np.array([bool(check.wrong) for check in checks], float)
    safe = np.array([check.safe_before for check in checks])
    levels = _levels(test.extend(wrong, safe), false_alarms)
    end = int(levels.argmax()) + 1 if levels.max() >= 1 else None
    if end:
        levels[end:] = 1
    for check, level in zip(checks, levels.tolist(), strict=True):
        check.evidence = level
    if end is None:
        return None
    start = test.onset(wrong[:end], safe[:end])
    first = checks[start]
    among = "" if first.group is None else f" for {first.group}"
    why = (
        f"spot checks{among} found {wrong[start:end].sum():.0f} wrong in a run of {end - start} "
        f"answers, more than {period.setting} {period.share:g} allows"
    )
    return Break(period.id, why, first.record, first.time)


def _levels(log_evidence: Floats, false_alarms: float) -> Floats:
    """From 0 for no evidence to 1 for enough, on a logarithmic scale."""
    levels: Floats = np.logaddexp(0, log_evidence) / math.log1p(1 / false_alarms)
    return levels.clip(max=1)


def _count(check: SpotCheck, counts: Counts) -> None:
    counts.waiting += check.wrong is None
    counts.checked += check.wrong is not None
    counts.wrong += bool(check.wrong)


def _series(marks: list[_Mark]) -> list[Moment]:
    counts, counted, moments = Counts(), dict[str, int](), []
    for time, period, rows, answered, checks, drift in marks:
        for check in period.checks[counted.get(period.id, 0) : checks]:
            _count(check, counts)
        counted[period.id] = checks
        evidence = period.checks[checks - 1].evidence if checks else 0.0
        state = rows, answered, counts.checked, counts.wrong, round(evidence, 3), round(drift, 3)
        moments.append(Moment(time, period.id, *state))
    return moments
