"""How a question's promise is faring, as `monitor`, the report and the inbox show it."""

import msgspec


class Moment(msgspec.Struct, frozen=True):
    """The state after some row. Counts run from the start of the trace."""

    time: str
    calibration: str
    rows: int
    answered: int
    checked: int
    wrong: int
    # Both from 0 to 1, at which the promise counts as broken, and the signal as having drifted.
    evidence: float
    drift: float


class Counts(msgspec.Struct):
    checked: int = 0  # spot checks that a person has done
    wrong: int = 0
    waiting: int = 0  # spot checks that nobody has done


class Break(msgspec.Struct, frozen=True):
    calibration: str
    why: str
    time: str  # from which answers were most likely wrong too often
    group: str | None


class Health(Counts, kw_only=True):
    """About one calibration, but for `series` and `last_break`, which cover all in the trace."""

    calibration: str | None = None
    promise: str | None = None  # in the words of its latest answer
    rows: int = 0
    answered: int = 0
    broken: bool = False
    why: str | None = None  # it is broken
    # Without the spec, an answer that its `correct:` accepts may have been counted as wrong.
    may_overcount: bool = False
    untested: str | None = None  # why nothing is going to show whether it holds
    problem: str | None = None  # why the question answers nothing
    drift: bool = False
    evidence: float = 0.0
    groups: dict[str, Counts] = {}
    series: list[Moment] = []  # at most 200 or so, evenly spaced in rows
    last_break: Break | None = None
