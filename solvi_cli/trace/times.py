"""Times as a trace spells them: UTC to the millisecond, so that they sort as text."""

import re
import time
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def now() -> str:
    return _spelled(time.time_ns() // 1_000_000)


@lru_cache(maxsize=1)
def _spelled(milliseconds: int) -> str:
    second = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(milliseconds // 1000))
    return f"{second}.{milliseconds % 1000:03}+00:00"


def read_time(text: str, end_of_day: bool = False) -> str:
    """An ISO date or time (UTC unless it says otherwise), or an age such as `12h`.

    Raises ValueError for anything else.
    """
    text = text.strip()
    try:
        if age := re.fullmatch(r"(\d+) ?([smhdw])", text):
            moment = datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])})
        elif len(text) <= len("2000-01-01") and end_of_day:
            moment = datetime.combine(date.fromisoformat(text), datetime.max.time())
        else:
            moment = datetime.fromisoformat(text)
        in_utc = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except OverflowError as error:
        raise ValueError(error) from None
    return in_utc.isoformat(timespec="milliseconds") + "+00:00"
