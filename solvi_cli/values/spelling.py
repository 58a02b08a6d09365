"""Dates and numbers as people write them. What could mean two things is refused, not guessed."""

import re
from datetime import date, datetime
from typing import Literal

from solvi_cli.values.digits import LONGEST, MARKS, plain_signs, read_digits
from solvi_cli.values.digits import DecimalMark as DecimalMark
from solvi_cli.values.units import CURRENCY

DateOrder = Literal["dmy", "mdy"]


class Ambiguous(ValueError):
    """The text has two readings. The message names the option that settles it."""


_MONTHS = "january february march april may june july august september october november december"
_MONTH = {name[:size]: n for n, name in enumerate(_MONTHS.split(), 1) for size in (3, 4, 9)}
_CLOCK = re.compile(
    r"(?:[T ]|, )\s*(\d{1,2}):(\d\d)(?::(\d\d)(\.\d+)?)?\s?([ap]m)?\s?(Z|UTC|[+-]\d\d:?\d\d)?$",
    re.I,
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", re.I)
_DAY_AND_MONTH = re.compile(r"\s*(\d{1,2})[./-] ?(\d{1,2})[./-] ?(?:\d{4}|\d\d)\b")


def read_moment(text: str, order: DateOrder | None = None) -> datetime:
    """Raises ValueError if `text` is no date."""
    text = text.strip()
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        clock = _CLOCK.search(text[:100])
    day = _read_day(text[: clock.start()] if clock else text, order)
    if clock is None:
        return datetime(day.year, day.month, day.day)
    hour, minute, second, fraction, half, zone = clock.groups("")
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half and int(hour) <= 12 else int(hour)
    zone = zone.upper().replace("UTC", "Z")
    return datetime.fromisoformat(f"{day}T{hours:02}:{minute}:{second or '00'}{fraction}{zone}")


def order_shown_by(text: str) -> DateOrder | None:
    """The order of day and month, if this date can be read in only one."""
    if not (match := _DAY_AND_MONTH.match(text)):
        return None
    first, second = map(int, match.groups())
    return "dmy" if first > 12 >= second else "mdy" if second > 12 >= first else None


def _read_day(text: str, order: DateOrder | None) -> date:
    bare = re.sub(r"(?<=\d)(st|nd|rd|th)\b| of\b", "", _WEEKDAY.sub("", text[:100]).lower())
    words = re.split(r"[\s,./-]+", bare.strip(" ."))
    numbers = [word for word in words if word.isascii() and word.isdigit()]
    months = [_MONTH[word] for word in words if word in _MONTH]
    if len(words) != 3 or len(numbers) + len(months) != 3 or len(months) > 1:
        raise ValueError(text)
    if len(numbers[0]) == 4:
        return date(int(numbers[0]), months[0] if months else int(numbers[1]), int(numbers[-1]))
    if len(numbers[-1]) != 4:
        raise Ambiguous(f"'{text}' does not say its century; write the year with four digits")
    year, first = int(numbers[-1]), int(numbers[0])
    if months:
        return date(year, months[0], first)
    second = int(numbers[1])
    order = order or order_shown_by(bare) or ("dmy" if first == second else None)
    if order is None and max(first, second) <= 12:
        raise Ambiguous(
            f"'{text}' is ambiguous: day first or month first? "
            "Pass --dates dmy or --dates mdy, or write it as YYYY-MM-DD"
        )
    return date(year, second, first) if order == "dmy" else date(year, first, second)


# Three decimals could be a group of thousands.
_WITH_POINT_ALONE = re.compile(r"-?[0-9]{1,99}\.([0-9]{1,2}|[0-9]{4,99})").fullmatch
_CELL = rf"""(?x) (?P<sign>[-+]?) (?: {CURRENCY} \s? (?P<late_sign>[-+]?) )?
    (?P<digits> [\d.,] (?: \s? [\d.,'_] )*+ ) (?P<exponent> [eE][-+]?\d{{1,4}} )?
    (?: \s? {CURRENCY} )?"""


def read_number(text: str, mark: DecimalMark | None = None) -> str:
    """The number as Python writes it. Raises ValueError if `text` is none."""
    if mark != "comma" and _WITH_POINT_ALONE(text):
        return text
    readings = {reading for m, reading in _readings(text).items() if mark in (m, None)}
    if len(readings) > 1:
        raise Ambiguous(
            f"'{text}' is ambiguous: thousands or decimals? Pass --decimal point or --decimal comma"
        )
    if not readings:
        raise ValueError(text)
    return readings.pop()


def mark_shown_by(text: str) -> DecimalMark | None:
    """The decimal mark, if this number can be read with only one."""
    readings = _readings(text)
    return next(iter(readings)) if len(readings) == 1 else None


def _readings(text: str) -> dict[DecimalMark, str]:
    """A cell holds digits, a sign and a currency. Not a fraction: 1/2 may be a date."""
    text = plain_signs(text.strip())
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = f"-{text[1:-1]}"
    if len(text) >= LONGEST or not (cell := re.fullmatch(_CELL, text)):
        return {}
    sign, late_sign, digits, exponent = cell.groups("")
    return {
        mark: f"{(sign + late_sign).strip('+')}{reading}{exponent}"
        for mark in MARKS
        if (reading := read_digits(digits, mark))
        and not (sign and late_sign)
        and not (exponent and len(reading) < len(digits.rstrip(".,")))  # 1.725E+01 has no thousands
    }
