"""Finding the numbers in a text. Each is found whole, so that it is read whole or not at all."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from solvi_cli.values.digits import MARKS, NO_BREAK, DecimalMark, plain_signs, read_digits
from solvi_cli.values.number_words import (
    FRACTION_WORDS,
    HAN_NUMBER,
    NUMBER_WORDS,
    read_scale,
    read_words,
)
from solvi_cli.values.units import CURRENCY, unit_words

_GAP = rf"[\ {NO_BREAK}]"
_TEX_GAP = r"\\[,;:\ ] | \\thinspace\ ? | ~(?=\d{3})"
_DIGITS = rf"""(?>
    (?: (?! (?<=\b[A-Za-z]) \d\ [1-9] )  # A4 100 is a name and a number
        [1-9]\d{{0,2}} (?:{_GAP}\d{{3}}(?!\d))+ | (?<![\w.]) \.\d | \d )
    (?: \d | (?: [.,'_] | \{{[.,]\}} | ,\\! | {_TEX_GAP} ) \d
           | (?: {NO_BREAK} | (?<=\.\d{{3}})\ ) \d{{3}}(?!\d) )*
)"""
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_POWER = rf"""(?: (?:\ ?\^\ ?|\*\*) (?: [-+]?\d+ | \{{\ ?[-+]?\d+\ ?\}} | \([-+]?\d+\) )
                | [⁻⁺]?[{_SUPERSCRIPTS}]+ )"""
_TIMES = r"[\s$]* (?:\\[,;])? (?: [×xX*·⋅] | \\times | \\cdot ) (?:\\[,;])? [\s$]*"
_TEX_ARGUMENT = rf"\d | \{{\ ?-?{_DIGITS}\ ?\}}"
_NUMBER = re.compile(
    rf"""
    (?! \s | (?<=[A-Za-z])[A-Za-z] )  # rules out most places at once
    (?P<sign> (?<![0-9A-Za-zÀ-ԯ)\]}}%-]) (?<!\d[\w$€£°]) [-+]  # not in 10-15, 5€-9€ or INV-7
            | (?: (?<=[=({{$]) | (?<=[=({{$]\ ) ) -(?:\s|\\[,;!]) | (?<!\S) —
            | (?<!\d\ ) \b (?i:minus|negative)\  | [负負] | マイナス )?
    (?: \\? (?P<currency>{CURRENCY}) {_GAP}? (?P<late_sign>[-+])? )?
    (?P<body>
        (?: (?P<whole>{_DIGITS}) (?P<joint> {_GAP}and{_GAP} | {_GAP} | - | \\, )? )?
        (?: \\[dtc]?frac \ ? (?P<tex_above>{_TEX_ARGUMENT}) \ ? (?P<tex_below>{_TEX_ARGUMENT})
          | (?P<vulgar> [¼-¾⅐-⅞] | [{_SUPERSCRIPTS}]+/[₀-₉]+ )
          | (?<!\d/) (?P<above>{_DIGITS}) \ ?/\ ? (?P<below>{_DIGITS}) (?!/\d)  # not a date
        )
      | (?P<digits>{_DIGITS})
        (?: (?: [eE](?=[-+]?\d) | {_TIMES} 10 (?={_POWER}) | (?<=10)(?<![\d.,]10)(?P<ten>) )
            (?P<exponent> {_POWER} | (?<=[eE]) [-+]?\d+ ) )?
      | (?P<words> {NUMBER_WORDS} | {HAN_NUMBER} )
    )
    """,
    re.VERBOSE,
)
# What makes a number go on in a way that is not read: 5:30, 2^10, 1万5000, two and a half.
_TAIL = re.compile(
    rf"""(?<=\d) [.:] {_DIGITS} | {_POWER} | {FRACTION_WORDS}
       | (?<=[十百千万萬億亿백천만억조]) (?: \ ?{_DIGITS} | {HAN_NUMBER} )
       | (?<=[a-z]) \ \d{{1,3}} (?=\ (?:hundred|thousand|lakh))""",
    re.VERBOSE,
)
_LIST = re.compile(r"[1-9]?\d(,[1-9]?\d){2,}")
_BRACKET_BEFORE = re.compile(rf"\(\ ?(?:\\?(?:{CURRENCY}){_GAP}?)?\Z", re.VERBOSE)
_BRACKET_AFTER = re.compile(rf"{_GAP}?(?:%|{CURRENCY})?\ ?\)", re.VERBOSE)
_LEDGERS_MINUS = re.compile(r"(?<=[.,]\d\d)-(?!\S)")
_END_OF_CELL = re.compile(r"\t|\ \ |\ ?(?:[|\r\n\f]|\Z)|\ [-($€£]*\d")
_ANY_DIGIT = re.compile(rf"[\d¼-¾⅐-⅞{_SUPERSCRIPTS}]")
_LONGEST_LEAD = len(r"negative US$ \dfrac { -")  # before a number's first digit
_LONGEST_WORDS = 80
_PADDED = re.compile(r"\d+\.\d\d0").fullmatch
_LARGEST_EXPONENT = 999


@dataclass(frozen=True, slots=True)
class Number:
    found: re.Match[str]
    end: int
    scale: int = 1
    has_tail: bool = False

    @property
    def start(self) -> int:
        """Where its value starts: a currency or a plus in front is not part of that."""
        return self.found.start() if self.is_negative else self.found.start("body")

    @property
    def signs(self) -> list[str]:
        return [sign for sign in self.found.group("sign", "late_sign") if sign]

    @property
    def is_negative(self) -> bool:
        return any(sign != "+" for sign in self.signs)

    @property
    def in_digits(self) -> bool:
        return not self.found["words"]

    @property
    def readings(self) -> dict[DecimalMark, str]:
        """What its digits say under each decimal mark that they fit."""
        return _readings(self.found["digits"] or "")

    @property
    def is_ambiguous(self) -> bool:
        return len(set(self.readings.values())) > 1

    @property
    def may_be_thousands(self) -> bool:
        """As 1.200 may. Decimals are seldom padded with zeros to three places."""
        return self.is_ambiguous and self.scale == 1 and bool(_PADDED(self.found["digits"]))

    @property
    def brackets(self) -> tuple[int, int] | None:
        """Where they are, if it is alone in them and does not repeat words, as in "ten (10)"."""
        text, body = self.found.string, self.found.start("body")
        opening = _BRACKET_BEFORE.search(text, max(0, body - _LONGEST_LEAD), body)
        if not opening or not (closing := _BRACKET_AFTER.match(text, self.end)):
            return None
        before = text[max(0, opening.start() - _LONGEST_WORDS) : opening.start()]
        for words in numbers_in(before):
            with suppress(ValueError):
                if not words.in_digits and words.value() == self.value():
                    return None
        return opening.start(), closing.end()

    @property
    def as_loss(self) -> tuple[int, int] | None:
        """Where it stands, if a ledger makes it negative: 40.00-, or (40) at a cell's end."""
        text = self.found.string
        if minus := _LEDGERS_MINUS.match(text, self.end):
            return None if self.signs else (self.start, minus.end())
        span = self.brackets
        return span if span and _END_OF_CELL.match(text, span[1]) else None

    def value(self, mark: DecimalMark | None = None) -> Fraction:
        """Raises ValueError unless all of it can be read. `mark` settles 1.200 and 1,200."""
        if self.has_tail or len(self.signs) > 1:
            raise ValueError("is not one plain number")
        found = self.found
        if found["words"]:
            magnitude = read_words(found["words"])
        elif found["digits"]:
            magnitude = self._decimal(mark)
        else:
            magnitude = _mixed_fraction(found)
        return magnitude * self.scale * (-1 if self.is_negative else 1)

    def usual_mark(self) -> DecimalMark | None:
        """The decimal mark to read it with if nothing else tells; None if that is a guess."""
        digits, text = self.found["digits"] or "", self.found.string
        currency = unit_words(self.found["currency"] or text[self.end : self.end + 8].strip(" ."))
        if "point" in self.readings:  # but 12.000 € is no twelve euros
            in_doubt = "." in digits and self.is_ambiguous and self.scale == 1
            return None if in_doubt and currency[:1] == ["EUR"] else "point"
        if not re.fullmatch(r"\d+,\d+", digits):
            return "comma" if self.readings else None
        # 1,5 and (10,15) may be two numbers.
        in_brackets = text[self.start - 1 : self.start] in ("(", "[")
        return (
            "comma" if currency[:1] == ["EUR"] or (digits[-3] == "," and not in_brackets) else None
        )

    def _decimal(self, mark: DecimalMark | None) -> Fraction:
        readings = self.readings
        chosen = mark if mark in readings else self.usual_mark()
        if chosen is None:
            raise ValueError("has two readings" if readings else "is grouped in no known way")
        power = unicodedata.normalize("NFKC", self.found["exponent"] or "0").replace("−", "-")
        exponent = int(power.strip("^*{}() ")[:10])
        if abs(exponent) > _LARGEST_EXPONENT:
            raise ValueError("has too large an exponent")
        factor = "1" if self.found["ten"] is not None else readings[chosen]
        return Fraction(Decimal(f"{factor}e{exponent}"))


def numbers_in(text: str) -> Iterator[Number]:
    """In digits or in words."""
    return _scan(plain_signs(text), _NUMBER.search)


def numbers_in_digits(text: str) -> Iterator[Number]:
    """Many times quicker on prose, since it looks only near digits."""
    return (number for number in _scan(plain_signs(text), _near_a_digit) if number.in_digits)


def _near_a_digit(text: str, position: int) -> re.Match[str] | None:
    digit = _ANY_DIGIT.search(text, position)
    return digit and _NUMBER.search(text, max(position, digit.start() - _LONGEST_LEAD))


def _scan(text: str, search: Callable[[str, int], re.Match[str] | None]) -> Iterator[Number]:
    position = 0
    while found := search(text, position):
        if found["digits"] and _LIST.fullmatch(found["digits"]):
            yield from _listed(found)
            position = found.end("digits")
            continue
        scale, position = read_scale(text, found.end(), is_money=bool(found["currency"]))
        has_tail = False
        while tail := _TAIL.match(text, position):
            has_tail, position = True, read_scale(text, tail.end(), is_money=False)[1]
        yield Number(found, position, scale, has_tail)


def decimal_mark(text: str) -> DecimalMark | None:
    """The decimal mark that most of the text's numbers show, of those that fit only one."""
    shown = Counter(n.usual_mark() for n in numbers_in_digits(text) if len(n.readings) == 1)
    lead = shown["point"] - shown["comma"]
    return None if lead == 0 else "point" if lead > 0 else "comma"


def _listed(found: re.Match[str]) -> Iterator[Number]:
    """The items of 1,2,3."""
    text, start = found.string, found.start()
    for item in text[start : found.end("digits")].split(","):
        if each := _NUMBER.search(text, start, start + len(item)):
            yield Number(each, each.end())
        start += len(item) + 1


def _readings(digits: str) -> dict[DecimalMark, str]:
    if not digits.isdecimal():
        digits = re.sub(r"\\!|[{}]", "", re.sub(f"(?x){_TEX_GAP}", " ", digits))
    return {mark: reading for mark in MARKS if (reading := read_digits(digits, mark))}


def _mixed_fraction(found: re.Match[str]) -> Fraction:
    if found["vulgar"]:
        terms = unicodedata.normalize("NFKC", found["vulgar"]).replace("⁄", "/").split("/")
    else:
        terms = [found[name] or found[f"tex_{name}"] for name in ("above", "below")]
    above, below = map(_term, terms)
    if not below:
        raise ValueError("divides by zero")
    if not found["whole"]:
        return above / below
    whole = _term(found["whole"])
    # 3-1/2 may be a subtraction.
    if found["joint"] == "-" or whole.denominator > 1 or not 0 < above < below:
        raise ValueError("is no mixed number")
    return whole + above / below


def _term(written: str) -> Fraction:
    bare = written.removeprefix("{").removesuffix("}").strip()
    if reading := _readings(bare.removeprefix("-")).get("point"):
        return Fraction(reading) * (-1 if bare.startswith("-") else 1)
    raise ValueError("is grouped in no known way")
