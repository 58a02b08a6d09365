"""The key `math`: final answers in TeX or plain text, compared by their value."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

from solvi_cli.errors import Outage, SolviError, Undecided, import_extra
from solvi_cli.values.digits import plain_signs
from solvi_cli.values.numbers import numbers_in
from solvi_cli.values.units import unit_words

MAX_LENGTH = 500

_TEXT = r"\\(?:text(?:bf|rm|it|normal)?|math(?:rm|bf)|mbox|operatorname)\s*\{([^{}]*)\}"
_UNIT = re.compile(rf"(?<=[\d}}i])\s*(?:\\[,; ]\s*)?(?:{_TEXT}(\^\{{?\d\}}?)?|\\?(%))$")
# In order, what changes how an answer looks and not what it says.
_DECORATION = [
    (r"\\(?:left|right|[bB]igg?[lr]?|displaystyle)(?![a-z])|\\?\$|\\[()]|(?<!\\)\\[][]", ""),
    (r"^\s*\*\*(.*)\*\*\s*$", r"\1"),
    (r"(?<!\.)\.\s*$", ""),
    (r"^\s*\\(?:boxed|fbox)\{(.*)\}\s*$", r"\1"),
    (r"\\[dtc](frac|binom)", r"\\\1"),
    (r"_\{(\w)\}", r"_\1"),
    (r",\\! ", r",\\!"),
    # The name of what was asked for. But y = 5 is a line.
    (r"^\s*(?:[a-x]|[A-Z]{1,3}|\\[a-z]+)(?:_\w)?\s*(?:=|\\in(?![a-z]))(?!.*=)", ""),
    (r"^(?!.*(?:sin|cos|tan|cot|sec|csc))(.*)(?:\^\s*\{?\s*\\circ\s*\}?|°|\\degree)\s*$", r"\1"),
]


def math(candidate: Any) -> str:
    r"""`\frac{\sqrt2}{2}` agrees with `1/\sqrt{2}`, and `(x+1)^2` with `x^2+2x+1`.

    What cannot be worked out, or is too large to be, agrees only with the same spelling.
    """
    if isinstance(candidate, bool | list | tuple | dict):
        raise Undecided(f"a {type(candidate).__name__} is not a written answer")
    if len(written := str(candidate)) > MAX_LENGTH:
        raise Undecided(f"over {MAX_LENGTH} characters is too long for one answer")
    return _key(written)


@lru_cache(4096)
def _key(written: str) -> str:
    text = plain_signs(written).replace("\n", " ")
    for pattern, plain in _DECORATION:
        text = re.sub(pattern, plain, text).strip()
    if (value := _number(text)) is not None:
        return value
    if (unit := _UNIT.search(text)) and (unit[1] or "").strip() not in ("e", "i", "x", "y"):
        name = " ".join(unit_words(unit[1] or unit[3] or "")) + (unit[2] or "").strip("^{}")
        return f"{_value(text[: unit.start()])} {name}".removesuffix(" °").rstrip()
    return _value(text)


def _value(text: str) -> str:
    text = re.sub(_TEXT, r" \1 ", text).strip()
    if (value := _number(text)) is not None:
        return value
    text = re.sub(r"(?<!\\)(?:\\[,;:! ]|\\q?quad|~)", " ", text).strip()
    if not text:
        raise Undecided("the answer is empty")
    if re.fullmatch(r"[^\W\d_π]{2,}(?: +[^\W\d_]+)*", text) and text != "pi":
        return f"text: {' '.join(text.casefold().split())}"
    try:
        for library in ("lark", "mpmath"):
            import_extra(library, extra="math")
    except SolviError as error:  # no fault of the candidate's, so it must not just lose its vote
        raise Outage(str(error)) from None
    from solvi_cli.keys.math_value import value_of

    return value_of(text) or "text: " + re.sub(r"(?<!\d)\s+|\s+(?![\s\d])", "", text)


def _number(text: str) -> str | None:
    number = next(numbers_in(text), None)
    if number and (number.found.start(), number.end) == (0, len(text)):
        # Here 2k is a product, and 12,50 a list.
        is_algebra = 0 < len(text[number.found.end() :].strip()) < 3
        if not (is_algebra or number.found["currency"] or list(number.readings) == ["comma"]):
            with suppress(ValueError):
                return str(number.value("point"))
    return None
