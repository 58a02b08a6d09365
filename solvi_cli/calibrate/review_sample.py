"""Which of a trace's reviewed rows can stand for all of its traffic, and with what weight."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from solvi_cli.errors import SolviError
from solvi_cli.features.guarantee.record import guarantee_of, is_spot_check
from solvi_cli.review.corrections import Correction
from solvi_cli.review.spot_checks import MOST_UNDONE
from solvi_cli.runtime.outcome import questions_for_a_person
from solvi_cli.trace.records import Decision


class Reviewable(NamedTuple):
    """A row of the trace. An answer that nobody was asked about, or spoke of, keeps no decision."""

    record: str
    time: str
    key: bytes  # the same for copies of a row
    has_id: bool  # without one, equal inputs may be different rows
    answered: bool
    in_queue: bool  # escalated, or drawn for a spot check
    is_withheld: bool
    has_threshold: bool  # so that other rows like it were answered
    correction: Correction | None
    decision: Decision | None


class Sampled(NamedTuple):
    decision: Decision
    correction: Correction | None
    period: int
    chance: float  # that it was reviewed
    least_chance: float  # that any row under its threshold was


@dataclass
class _Period:
    """The rows under one calibration and one rate of spot checks."""

    rate: float
    rows: list[Reviewable] = field(default_factory=list)


class ReviewSample:
    """Give it one question's decisions in order."""

    def __init__(self, question: str) -> None:
        self.question = question
        self.notes: list[str] = []
        self.spot_checks: int | None = None  # those done; None if every answer was reviewed
        self._periods: dict[object, _Period] = {}
        self._last: _Period | None = None
        self._calibration: str | None = None
        self._last_copies: dict[bytes, str] = {}

    def add(self, decision: Decision, time: str, key: bytes, correction: Correction | None) -> None:
        record = guarantee_of(decision, self.question)
        status = decision["answers"][self.question]["status"]
        escalated = self.question in questions_for_a_person(decision)
        answered = status == "ok" and not escalated
        if record or answered or self._last is None:
            calibration = record.get("calibration") if record else None
            rate = record.get("spot_check_rate", 0.0) if record else 0.0
            self._calibration = calibration or self._calibration
            name = calibration is None, self._calibration, rate
            self._last = self._periods.setdefault(name, _Period(rate))
        in_queue = escalated or is_spot_check(decision, self.question)
        self._last_copies[key] = decision["hash"]
        row = Reviewable(
            decision["hash"],
            time,
            key,
            "id" in decision["input"],
            answered,
            in_queue,
            is_withheld=record is not None and "withheld" in record,
            has_threshold=record is None or record["threshold"] is not None,
            correction=correction,
            decision=decision if correction or in_queue or not answered else None,
        )
        self._last.rows.append(row)

    def rows(self, since: str) -> Iterator[Sampled]:
        """From that time on. Raises SolviError if spot checks were picked from."""
        seen, left_out = set[bytes](), 0
        for number, period in reversed(list(enumerate(self._periods.values()))):
            rows = [
                row for row in period.rows if row.time >= since and not self._is_superseded(row)
            ]
            reviewed = _reviewed_part(rows, period.rate)
            rate = self._rate_of(reviewed, period.rate)
            left_out += len(rows) - len(reviewed) * bool(rate)
            for row in reversed(reviewed) if rate else ():
                if row.key in seen:
                    continue
                if row.has_id:
                    seen.add(row.key)
                # A correction that somebody volunteered is no random sample.
                if row.decision and (rate == 1 or row.in_queue or not row.answered):
                    chances = rate if row.answered else 1, rate if row.has_threshold else 1
                    yield Sampled(row.decision, row.correction, number, *chances)
        if left_out:
            self.notes.append(
                f"{left_out:,} rows were left out, as review has not reached them, or as no "
                "answers among them were drawn for a spot check"
            )

    def _is_superseded(self, row: Reviewable) -> bool:
        """An escalation no longer waits for a person once its row was decided again."""
        waits = row.in_queue and not row.answered and row.correction is None
        return waits and self._last_copies[row.key] != row.record

    def _rate_of(self, rows: list[Reviewable], rate: float) -> float:
        """The chance that an answer among these rows was reviewed."""
        answered = [row for row in rows if row.answered]
        drawn = [row for row in answered if row.in_queue]
        if not drawn or len(drawn) < len(answered):
            needed = answered or [row for row in rows if row.is_withheld]
            if _are_done(needed):
                return 1.0
        if drawn and not _are_done(drawn):
            done = sum(row.correction is not None for row in drawn)
            raise SolviError(
                f"{self.question}: only {done:,} of {len(drawn):,} spot checks were done, though "
                "later rows were reviewed; a part that was picked is no random sample, so "
                "nothing was saved. `solvi review` shows the rest"
            )
        if answered and 0 < rate < 1:
            self.spot_checks = (self.spot_checks or 0) + len(drawn)
        return rate if answered else 0.0


def _reviewed_part(rows: list[Reviewable], rate: float) -> list[Reviewable]:
    """Up to the last row that was reviewed in its turn, since reviews lag behind."""
    if all(row.correction for row in rows if row.in_queue) and rate:
        return rows
    done = (at for at, row in enumerate(rows, 1) if row.correction and (row.in_queue or not rate))
    return rows[: max(done, default=0)]


def _are_done(rows: list[Reviewable]) -> bool:
    """The few that are not count as wrong."""
    undone = sum(row.correction is None for row in rows)
    return bool(rows) and undone <= MOST_UNDONE * len(rows)
