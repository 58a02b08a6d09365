"""Exact arithmetic on numbers as they were written."""

from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal, Inexact
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fractions import Fraction

# Sums, products and whole quotients never round in this context. Do not divide in it.
EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)


def shortest(number: Decimal) -> Decimal:
    """One spelling for equal numbers: 5.0 and 0.5E1 are 5, 5E6 is 5000000, and -0 is 0."""
    if not number.is_finite():
        return number
    number = EXACT.plus(EXACT.normalize(number))
    is_whole = number == EXACT.to_integral_value(number)
    return EXACT.quantize(number, Decimal(1)) if is_whole and number.adjusted() < 40 else number


def exact_decimal(fraction: "Fraction") -> Decimal | None:
    """None for a fraction such as 1/3, whose decimals never end."""
    above, below = fraction.as_integer_ratio()
    context = Context(prec=above.bit_length() + below.bit_length(), traps=[Inexact])
    try:
        return shortest(context.divide(above, below))
    except Inexact:
        return None


def exact_float(written: str) -> float | Decimal:
    """A JSON number as a float, or as a Decimal if a float would lose some of its digits."""
    number = float(written)
    if repr(number) == written:
        return number
    exact = Decimal(written)
    # 0.10000000000000001 is how C prints the float 0.1.
    return number if exact in (Decimal(repr(number)), Decimal(f"{number:.17g}")) else exact
