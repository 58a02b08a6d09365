"""The key `number`: one amount, as people write it. When in doubt it casts no vote."""

import re
from decimal import Context, Decimal, Inexact
from fractions import Fraction
from typing import Any

from solvi_cli.errors import Undecided
from solvi_cli.keys.spelled import SCALES, VALUES, read_words
from solvi_cli.keys.units import CURRENCIES, CURRENCY_SIGNS, SHARED_SIGNS, unit_words
from solvi_cli.values.numerals import shortest

MAX_LENGTH = 500

_WORD = rf"\b(?:{'|'.join([*VALUES, *SCALES])})\b"
_CURRENCY = "|".join(map(re.escape, sorted([*CURRENCY_SIGNS, *CURRENCIES])))
_SIGN = r"(?:[-+]|minus\ |negative\ )"
_AMOUNT = re.compile(
    rf"""
    (?<!\w) (?P<sign>{_SIGN}\ ?)?
    (?: (?P<currency>{_CURRENCY})\ ? (?P<late_sign>[-+])? )?
    (?: (?P<above>\d+) \ ?/\ ? (?P<below>\d+)
      | (?P<digits> \.?\d (?: \d | [.,'_]\d | \ \d{{3}}(?!\d) )* ) (?P<exponent>e[-+]?\d{{1,3}})?
      | (?P<words> (?:a\ (?={"|".join(SCALES)}))? {_WORD} (?: [ -] (?:and\ |point\ )? {_WORD} )* )
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SCALE = re.compile(rf"[ -]?({'|'.join(SCALES)})s?\b", re.IGNORECASE | re.ASCII)
_SHORT_SCALE = re.compile(r" ?(k|m|mm|mn|mln|mil|b|bn|t|tn)\b\.?", re.IGNORECASE)
_POWERS = {"k": 3, "m": 6, "b": 9, "t": 12}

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
_SECOND_NUMBER = re.compile(
    rf"{_WORD}|(?<![a-z])(?<![a-z]\^)\d|[^\D23]|\d\d|^[-+.,]|\band\b", re.IGNORECASE
)

_TEX = re.compile(r"\$(.+)\$|\\boxed\{(.+)\}")

# Each way of grouping digits, with its decimal mark. "1,5" fits none: it may be a list.
_NOTATIONS = [
    (re.compile(pattern), mark)
    for pattern, mark in (
        (r"\d*\.?\d+", "."),
        (r"(?!0)\d{1,3}([, '_])\d{3}(\1\d{3})*(\.\d+)?", "."),
        (r"(?!0)\d{1,2}(,\d\d)+,\d{3}(\.\d+)?", "."),
        (r"(?!0)\d{1,3}([. ])\d{3}(\1\d{3})*(,\d+)?", ","),
    )
]
_PLAIN = str.maketrans(
    {"−": "-", "–": "-", "‑": "-", "－": "-", "’": "'", "％": "%", "＄": "$", "￥": "¥"}
)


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
    except (ValueError, ZeroDivisionError):
        raise Undecided(f"not one number: {written[:60]!r}") from None
    named = named or " ".join(unit_words(unit or ""))
    return (_exactly(value), named) if named else _exactly(value)


def _read(written: str) -> tuple[Fraction, str]:
    text = " ".join(written.translate(_PLAIN).replace("**", " ").replace("US $", "US$").split())
    text = text.strip("\"'`“” ").removesuffix(".").rstrip()
    while tex := _TEX.fullmatch(text):
        text = tex[1] or tex[2]
    # Accounts write a loss in brackets; around a bare number they could mean anything.
    bracketed = text.startswith("(") and text.endswith(")")
    text = text[1:-1] if bracketed else text
    if (found := _AMOUNT.search(text)) is None:
        raise ValueError("no number")
    before, after = text[: found.start()], text[found.end() :]
    if (
        not _LEAD_IN.search(before)
        or re.search(r"\d", before)
        or _HEDGE.search(f"{before} {after}")
    ):
        raise ValueError("the text says more than the number")
    magnitude = _magnitude(found)
    if found["words"]:  # contracts repeat it: "thirty (30) days"
        after = after.removeprefix(f" ({magnitude})")
    scale, after = _scale(re.sub("^-(?=[a-z])", " ", after), is_money=bool(found["currency"]))
    if _SECOND_NUMBER.search(after.strip()):
        raise ValueError("a second number")
    unit = _unit(found["currency"], unit_words(after))
    signs = [sign.strip() for sign in found.group("sign", "late_sign") if sign]
    if len(signs) + bracketed > 1 or (bracketed and unit not in CURRENCIES):
        raise ValueError("the sign is unclear")
    if found["sign"] == "- ":
        raise ValueError("a minus or a bullet")
    negative = bracketed or signs not in ([], ["+"])
    return magnitude * scale * (-1 if negative else 1), unit


def _magnitude(found: re.Match[str]) -> Fraction:
    if found["words"]:
        return read_words(re.split("[ -]", found["words"].lower()))
    if found["above"]:
        return Fraction(int(found["above"]), int(found["below"]))
    for notation, mark in _NOTATIONS:
        if notation.fullmatch(found["digits"]):
            digits = re.sub(rf"[^\d{mark}]", "", found["digits"]).replace(",", ".")
            return Fraction(Decimal(digits + (found["exponent"] or "")))
    raise ValueError("the digits are grouped in no known way")


def _scale(after: str, *, is_money: bool) -> tuple[int, str]:
    """The multiplier that follows the digits, and the text after it."""
    scale = 1
    while (word := _SCALE.match(after)) and SCALES[word[1].lower()] > scale:
        scale, after = scale * SCALES[word[1].lower()], after[word.end() :]
    if scale == 1 and (short := _SHORT_SCALE.match(after)):
        rest = after[short.end() :]
        # "5m" is five metres, unless it is money.
        is_money = is_money or not CURRENCIES.isdisjoint(unit_words(rest)[:1])
        if is_money or short[0] in ("k", "K", "M", "B", "bn", " bn"):
            return 10 ** _POWERS[short[1].lower()[0]], rest
    return scale, after


def _unit(sign: str | None, words: list[str]) -> str:
    if sign:
        currency = CURRENCY_SIGNS.get(sign.upper(), sign.upper())
        if not words or words[0] not in CURRENCIES:
            words = [currency, *words]
        elif words[0] != currency and words[0] not in SHARED_SIGNS.get(sign, ()):
            raise ValueError("two currencies")
    return " ".join(words)


def _exactly(value: Fraction) -> Decimal | str:
    try:
        context = Context(prec=4 * MAX_LENGTH, traps=[Inexact])
        return shortest(context.divide(value.numerator, value.denominator))
    except Inexact:
        return str(value)
