"""The arithmetic of a leave request. Each parameter names the fact that it reads."""

from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal

from solvi_cli import Fail


def working_days(first_day: date, last_day: date, holidays: list[str]) -> int:
    """Weekdays in the period, both ends included, less holidays given as MM-DD."""
    days = (first_day + timedelta(offset) for offset in range((last_day - first_day).days + 1))
    return sum(day.weekday() < 5 and day.isoformat()[5:] not in holidays for day in days)


def pay(working_days: int, daily_rate: Decimal) -> Decimal:
    return (working_days * daily_rate).quantize(Decimal("0.01"), ROUND_HALF_UP)


def enough_balance(working_days: int, balance: Decimal) -> bool | Fail:
    return working_days <= balance or Fail(f"{working_days} days asked for, {balance} left")
