"""The key `number`: one amount, as people write it. When in doubt it casts no vote."""

import re
from decimal import Decimal
from fractions import Fraction
from typing import Any

from solvi_cli.errors import Undecided
from solvi_cli.values.digits import plain_signs
from solvi_cli.values.numbers import numbers_in
from solvi_cli.values.numerals import exact_decimal
from solvi_cli.values.units import CURRENCIES, CURRENCY_SIGNS, SHARED_SIGNS, unit_words

MAX_LENGTH = 500

# What may stand just before an amount, and what makes it a bound, a guess or a denial.
_LEAD_IN = re.compile(
    r"(^|[:=~≈]|\b(is|are|was|be|it's|of|has|had|get|pay|total|answer|about|around|exactly"
    r"|roughly|approx(\.|imately)?|(?-i:[a-z]{4,}))) ?$",
    re.IGNORECASE,
)
_HEDGE = re.compile(
    r"[<>≤≥≠±]|!=|n't\b|\b(not|no|never|or|than|least|most|under|over|above|below|between|either"
    r"|half|quarter of|third of|twice|double|root|square of|excess|upwards|unknown"
    r"|cannot|unable|sqrt|within|maybe)\b",
    re.IGNORECASE,
)
# After an amount, only the 2 of m2 or m^2 is no second number.
_GOES_ON = re.compile(r"(?<![a-z])(?<![a-z]\^)\d|[^\D23]|\d\d|^[-+.,]|\band\b", re.IGNORECASE)
_TEX = re.compile(r"\$(.+)\$|\\boxed\{(.+)\}")


def number(candidate: Any, *, unit: str | None = None) -> Decimal | str | tuple[Decimal | str, str]:
    """The amount as an exact Decimal, paired with its currency or unit if it names one.

    `unit` is assumed where none is named. A fraction with no exact Decimal stays as "1/3".
    """
    if not isinstance(candidate, str | int | float | Decimal):
        raise Undecided(f"a {type(candidate).__name__} is not a number")
    written = str(candidate)
    if len(written) > MAX_LENGTH:
        raise Undecided(f"over {MAX_LENGTH} characters is too long for one amount")
    try:
        value, named = _read(written)
    except ValueError:
        raise Undecided(f"not one number: {written[:60]!r}") from None
    named = named or " ".join(unit_words(unit or ""))
    amount = str(value) if (exact := exact_decimal(value)) is None else exact
    return (amount, named) if named else amount


def _read(written: str) -> tuple[Fraction, str]:
    if re.search(r"\d(\s{2,}|[\t\r\n])\d", written):
        raise ValueError("two numbers, which evening out the spaces would join")
    text = " ".join(plain_signs(written).replace("**", " ").replace("US $", "US$").split())
    text = text.strip("\"'`“” ").removesuffix(".").rstrip()
    while tex := _TEX.fullmatch(text):
        text = tex[1] or tex[2]
    # Accounts write a loss in brackets; around a bare number they could mean anything.
    bracketed = text.startswith("(") and text.endswith(")")
    text = text[1:-1] if bracketed else text
    numbers = numbers_in(text)
    if (first := next(numbers, None)) is None or any(not other.in_digits for other in numbers):
        raise ValueError("not one number")
    before, after = text[: first.found.start()], text[first.end :]
    if (
        not _LEAD_IN.search(before)
        or re.search(r"\d|\w$", before)
        or _HEDGE.search(f"{before} {after}")
    ):
        raise ValueError("the text says more than the number")
    value = first.value()
    if not first.in_digits:  # contracts repeat it: "thirty (30) days"
        after = after.removeprefix(f" ({abs(value)})")
    after = re.sub(r"^-(?=[a-z])|^\.(?= )" if first.scale > 1 else "^-(?=[a-z])", " ", after)
    if _GOES_ON.search(after.strip()):
        raise ValueError("a second number")
    unit = _unit(first.found["currency"], unit_words(after))
    if bracketed and (first.signs or unit not in CURRENCIES):
        raise ValueError("the sign is unclear")
    return -value if bracketed else value, unit


def _unit(sign: str | None, words: list[str]) -> str:
    if sign:
        currency = CURRENCY_SIGNS.get(sign.upper(), sign.upper())
        if not words or words[0] not in CURRENCIES:
            words = [currency, *words]
        elif words[0] != currency and words[0] not in SHARED_SIGNS.get(sign, ()):
            raise ValueError("two currencies")
    return " ".join(words)
