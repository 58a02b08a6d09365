"""The code behind a stored trace. Neither it nor the trace may change."""

import datetime
import enum
import time
from dataclasses import dataclass
from decimal import Decimal

from solvi_cli import Fail


class Size(enum.Enum):
    SMALL = 1


@dataclass
class Stamp:
    at: datetime.datetime
    size: Size


def now():
    return Stamp(datetime.datetime.now(datetime.UTC), Size.SMALL)


def values(amount, now):
    return [amount, now, float("nan"), 2**70, (1, b"x"), {"b", "a"}, {1: "\ud800"}, {"$set": 1}]


def prompt_enough(amount):
    time.sleep(5 * (amount == 13))
    return True


def affordable(amount):
    return amount < Decimal(100) or Fail(f"{amount} is too much")


def reply(body):
    return "fine" if body.get("seed") != 2 else "odd"
