"""The parser `last_number`."""

import re
from decimal import Context, Decimal

from solvi_cli.values.digits import MARKS, DecimalMark
from solvi_cli.values.numbers import Number, decimal_mark, numbers_in_digits
from solvi_cli.values.numerals import exact_decimal, shortest

_CONTEXT = 40  # characters to look at on each side of a number
# What stands before the 2 of m^2 or \text{cm}^2, which is part of a unit.
_UNIT = re.compile(
    r"""(?: (?: \\(?:text|mathrm|mbox)\{[^{}]*\} | (?<![A-Za-z])(?:m|s|in) | met[er]{2}s? | units? )
            \^\{?
          | (?<![A-Za-z]) (?: [cdkm]m | ft | yd | mi | feet | inch(?:es)? ) (?:\^\{?)?
          | (?<=[\d\ /]) m ) \Z""",
    re.VERBOSE,
)
# What makes a number one term of an expression, or one part of a date.
_BEFORE_A_TERM = re.compile(
    r"""(?: (?: [/^√∛÷±] | [^\W_]_ | \}\{ | [\d)]\ ?\* | (?:[\d)}]|\b[a-z]|\d[a-z]|\\pi)\ ?[+×·]
              | \b(?:sqrt|log|ln|sin|cos|tan)(?=\ ?\() | \\(?:sqrt|log|ln|sin|cos|tan)
              | \\(?:[dtc]?frac|binom|pm|times|cdot|div|over|overline|bar|dot)
            ) \ ?[{(\[]?\ ?
          | (?<![A-Za-z']) [a-z]\ ?-\ ? | \\[a-z]+- | \bis\ -\ | \d-\d\d?- | \d\.\(
          | -(?:\\left)?\( | \dh ) \Z""",
    re.VERBOSE,
)
_AFTER_A_TERM = re.compile(
    r"""\ ? (?: [π√] | \\(?:pi|sqrt|[dtc]?frac|over)\b | /\ ?(?:[(π]|\\pi) | \^\{?[a-z(] )""",
    re.VERBOSE,
)
_OTHER_BASE = re.compile(r"\b0(?:[xX][0-9a-fA-F]+|b[01]+|o[0-7]+)\b")
_MAY_BE_A_SCALE = re.compile(r"\ ?(?:mn|mil)\b")  # as "mn" may be millions or minutes


def last_number(text: str, *, decimal: DecimalMark | None = None) -> Decimal:
    """The last number written in digits, whole: "so she owes -$1,250.50." is -1250.5.

    `decimal` is `point` or `comma`, and says what 1.200 and 1,200 mean.
    """
    if decimal not in (None, *MARKS):
        raise ValueError("`decimal` must be point or comma")
    numbers = list(numbers_in_digits(text))
    last = next((number for number in reversed(numbers) if not _is_in_a_name(number)), None)
    if last is None:
        raise ValueError("the reply has no number")
    _require_alone(last)
    if decimal is None and last.is_ambiguous:
        decimal = _mark_of(last, text)
    try:
        value = last.value(decimal)
    except ValueError as error:
        raise ValueError(f"the last number {error}") from None
    if (exact := exact_decimal(value)) is not None:
        return exact
    return shortest(Context(prec=28).divide(value.numerator, value.denominator))


def _mark_of(number: Number, text: str) -> DecimalMark | None:
    """For 1.200 or 1,200, by the text's other numbers."""
    mark, digits = decimal_mark(text), number.found["digits"]
    # A few decimal commas do not prove that 1,200 is 1.2.
    if (mark == "comma" and "," in digits) or (mark is None and number.may_be_thousands):
        raise ValueError(
            f"the last number has two readings: the mark in {digits} may group thousands"
        )
    return "comma" if mark == "comma" else None


def _before(number: Number) -> str:
    return number.found.string[max(0, number.start - _CONTEXT) : number.start]


def _is_in_a_name(number: Number) -> bool:
    """As in CO2 or m^2."""
    written, before = number.found.string[number.start : number.end], _before(number)
    if len(written) == 1 and not number.found["currency"] and re.search(r"[A-Z]\Z", before):
        return True
    return bool(re.fullmatch(r"-?[1-4]", written) and _UNIT.search(before))


def _require_alone(number: Number) -> None:
    text, digits = number.found.string, number.found["digits"] or ""
    if _BEFORE_A_TERM.search(_before(number)) or _AFTER_A_TERM.match(text, number.end):
        raise ValueError("the last number is only a part of an expression or a date")
    nearby = _OTHER_BASE.finditer(text, max(0, number.start - _CONTEXT))
    if any(found.start() <= number.start < found.end() for found in nearby):
        raise ValueError("the last number is not in base ten")
    if number.brackets or number.as_loss:
        raise ValueError("the last number has two readings: accounts write a loss that way")
    # 300K may be kelvins, and 2 138.00 a quantity and a price.
    is_unit = text[number.found.end() : number.end] in ("K", "M", "B")
    is_in_doubt = _MAY_BE_A_SCALE.match(text, number.end) or re.search(r"\d \d+\.", digits)
    if (is_unit and not number.found["currency"]) or is_in_doubt:
        raise ValueError("the last number has two readings")
