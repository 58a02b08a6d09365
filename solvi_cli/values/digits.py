"""The digits of one number, with their groups and decimal mark. Every reader of numbers uses it."""

import re
import unicodedata
from functools import cache
from typing import Literal

DecimalMark = Literal["point", "comma"]
MARKS: tuple[DecimalMark, ...] = ("point", "comma")
LONGEST = 4000  # characters; Python refuses to convert many more digits

NO_BREAK = "\u202f"
_ALIKE = {
    "-": "‐‑‒–−﹣－",
    "+": "＋",
    ".": "．٫",
    ",": "，٬",
    "'": "’ʼ",
    "/": "⁄∕／",
    ":": "：",
    "%": "％",
    "$": "＄",
    "¥": "￥",
    NO_BREAK: "\u00a0\u2007\u2009\u200a",
}
_PLAIN = {other: plain for plain, others in _ALIKE.items() for other in others}
_NOTATIONS = {
    "point": r"""( \d* | (?!0) \d{1,3} (?P<gap>[,'_\ ]) \d{3} (?:(?P=gap)\d{3})*
                       | (?!0) \d\d? (?:,\d\d)+ ,\d{3} )  # lakhs and crores
                 (?: \. (?P<fraction>\d*) )?""",
    "comma": r"""( \d* | (?!0) \d{1,3} (?P<gap>[.'_\ ]) \d{3} (?:(?P=gap)\d{3})* )
                 (?: , (?P<fraction>\d*) )?""",
}


def plain_signs(text: str) -> str:
    """The text with ASCII for the digits and signs of any script. No character moves."""
    if text.isascii():
        return text
    return re.sub(rf"[^\D0-9]|[{''.join(_PLAIN)}]", lambda found: _plain(found[0]), text)


def read_digits(digits: str, mark: DecimalMark) -> str | None:
    """`1.234,5` as `1234.5`, or None if the digits are not grouped so under this decimal mark."""
    found = len(digits) < LONGEST and _notation(mark).fullmatch(digits.replace(NO_BREAK, " "))
    if not found or not (found[1] or found["fraction"]):
        return None
    whole = found[1].replace(found["gap"] or ",", "") or "0"
    return f"{whole}.{found['fraction']}" if found["fraction"] else whole


def _plain(character: str) -> str:
    return _PLAIN.get(character) or str(unicodedata.decimal(character))


@cache
def _notation(mark: DecimalMark) -> re.Pattern[str]:
    return re.compile(_NOTATIONS[mark], re.VERBOSE | re.ASCII)
