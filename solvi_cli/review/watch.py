"""One question's spot checks and signals, weighed against the promises that they were under."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from solvi_cli.features.guarantee.file import Calibration
from solvi_cli.features.guarantee.record import GuaranteeRecord, guarantee_of, is_spot_check
from solvi_cli.review.health import Break, Counts, Health, Moment
from solvi_cli.review.spot_checks import PromiseTest, SpotCheck, overdue
from solvi_cli.runtime.outcome import questions_for_a_person
from solvi_cli.stats.evidence import DriftEvidence
from solvi_cli.stats.histogram import Histogram, histogram_of
from solvi_cli.trace.records import Decision

_MOST_MOMENTS = 200
_OWN_REFERENCE = 200  # rows, for a calibration that has not kept its signals


@dataclass
class _Period:
    """The rows under one calibration."""

    id: str
    setting: str
    share: float
    detector: DriftEvidence | None
    started: str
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
            levels = self.detector.extend(self.signals)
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
        self._has_decisions = False
        self._problem: str | None = None

    def add(self, decision: Decision, time: str) -> SpotCheck | None:
        """Gives the decision's spot check, whose `wrong` the caller sets once it is known."""
        if "outage" in decision:
            return None
        record, self._has_decisions = guarantee_of(decision, self.question), True
        if record and ("calibration" in record or "withheld" in record):
            has_threshold = record["threshold"] is not None or "calibration" in record
            self._problem = None if has_threshold else decision["answers"][self.question]["why"]
        # A row that a hard check stopped has no record, and belongs with the row before it.
        period = self._last = self._last if record is None else self._period_of(record, time)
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
                safe = self._safe.pop(group, 0.0)
                check = SpotCheck(time, period.id, group, record["value"], period.rate, safe)
                period.checks.append(check)
        period.rows += 1
        self._rows += 1
        self._latest = time, period
        if self._rows % self._stride == 0:
            self._marks.append(self._mark(time, period))
            if len(self._marks) == _MOST_MOMENTS:
                self._marks, self._stride = self._marks[1::2], 2 * self._stride
        return check

    def health(self, calibration: str | None, due: str) -> Health:
        """Of that calibration, or else of the last one seen. Checks up to `due` should be done."""
        breaks = self._weigh_checks()
        now = [self._mark(*self._latest)] if self._latest and self._rows % self._stride else []
        health = Health(
            calibration=calibration or (self._latest[1].id if self._latest else None),
            series=_series([*self._marks, *now]),
            last_break=next(reversed(breaks.values()), None),
            untested=self._why_untested(due),
            problem=self._problem,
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

    def applies_to(self, broken: Break, calibration: Calibration) -> bool:
        """Whether a later calibration gives the answers that broke the promise too.

        Checks under any third one cannot clear it: a stricter threshold hid those answers.
        """
        period, own = self._periods[broken.calibration], (broken.calibration, calibration.id)
        since = [
            check
            for check in self._checks()
            if check.time >= broken.time and check.group == broken.group
            if check.calibration in own
        ]
        return PromiseTest(period.setting, period.share).fails(calibration, since)

    def _checks(self) -> list[SpotCheck]:
        return [check for period in self._periods.values() for check in period.checks]

    def _why_untested(self, due: str) -> str | None:
        if not self._has_decisions:
            return "the traces hold no decision of this question"
        if (last := self._last) and last.answered and not last.rate and last.started <= due:
            return "its `spot_check` is 0, so no answer is drawn for a check"
        return overdue(self._checks(), due)

    def _period_of(self, record: GuaranteeRecord, time: str) -> _Period | None:
        if (name := record.get("calibration")) is None:
            return None
        if name not in self._periods:
            setting = "max_risk" if "max_risk" in record else "max_error"
            share = record.get("max_risk") or record["max_error"]
            reference = self._references.get(name)
            detector = DriftEvidence(reference) if reference else None
            self._periods[name] = _Period(name, setting, share, detector, time)
        self._periods[name].rate = record["spot_check_rate"]
        if promise := record["promise"]:
            whose = f"for {record['group']}: " if "group" in record else ""
            self._periods[name].promise = whose + promise
        return self._periods[name]

    def _mark(self, time: str, period: _Period) -> _Mark:
        period.weigh_signals()
        return _Mark(time, period, self._rows, self._answered, len(period.checks), period.drift)

    def _weigh_checks(self) -> dict[str, Break]:
        """By calibration."""
        breaks: dict[str, Break] = {}
        tests: dict[tuple[str, float], PromiseTest] = {}
        for period in self._periods.values():
            limit = period.setting, period.share
            if broken := tests.setdefault(limit, PromiseTest(*limit)).weigh(period.checks):
                breaks[period.id] = broken
        return breaks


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
