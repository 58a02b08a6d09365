"""Where a text holds personal data. A pattern proposes, and a library's check confirms."""

import re
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

from solvi_cli.errors import SolviError
from solvi_cli.masks.hiding import Span

# What people and their editors put between groups of digits, zero-width characters included.
_GAP = r"[\s._\-\u00ad\u200b-\u2015\u2060\u2212\uff0d]"

_DIGIT_GROUPS = re.compile(rf"\d(?:{_GAP}{{0,3}}\d){{11,}}")
# These also stand between the numbers of a list, so they join only four groups of four.
_IN_FOURS = re.compile(
    r"(?<!\d)(?=(\d{4}( {0,8}[ /|*+·•] {0,8}|,|%20|&nbsp;)\d{4}\2\d{4}\2\d{4})(?!\d))"
)
_FRACTION = re.compile(r"(?<![\d.])0\.\d+")
_DIGITS = re.compile(r"\d+")
_ISSUED = re.compile(
    r"""4(\d{12}|\d{15}|\d{18})         # Visa
      | (5[1-5]|2[2-7])\d{14}           # Mastercard, Mir
      | 3[47]\d{13}                     # American Express
      | 3[0689](\d{12}|\d{14})          # Diners Club
      | 35\d{14,17}                     # JCB
      | (5[06-8]|6\d)\d{10,17}          # Maestro, Discover, UnionPay
      | (8[12]|97)\d{14}                # RuPay, Troy""",
    re.VERBOSE,
)
_MOST_GROUPS = 5  # 19 digits in fours

_IBAN = re.compile(rf"(?=([A-Za-z]{{2}} ?\d\d(?:{_GAP}{{0,2}}[A-Za-z\d]){{11,31}}))")
_ALPHANUMERIC = re.compile(r"[A-Za-z\d]")

_AT = r"(?:[@\uff20]|%40| ?[\[(]at[\])] ?)"
_EMAIL = re.compile(
    rf"\w[\w.+'&-]{{0,63}}{_AT}(?:[\w-]{{1,63}}\.){{1,8}}(?!(?:png|jpe?g|gif|svg|webp)\b)"
    r"(?:xn--[a-z\d-]+|[a-z]{2,24}|[^\W\d_]{2,24})",
    re.IGNORECASE,
)
_HAS_AT = re.compile(_AT, re.IGNORECASE)

# The library is slow, so it is shown only stretches with enough digits.
_PHONE_LIKE = re.compile(
    r"(?:[+\uff0b(] ?){0,2}\d(?:[^\w\n,;:]{0,4}\d){6,}(?: ?(?:x|ext\.?) ?\d+)?"
)
# Written like this, it is a phone number even if it is mistyped or in no range that is in use.
_NORTH_AMERICAN = re.compile(
    r"(?<![\d.-])(?:(?:\+|00)?1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}(?:x\d+)?(?!\d)"
)
_YEAR_AND_SERIAL = re.compile(r"20\d\d[/-]\d+")  # as invoices are numbered
_NO_PHONE = re.compile(
    r"""(?<![\d./+])(?<!\d-)
      ( \d\d?([./-])\d\d?\2(19|20)?\d\d | (19|20)\d\d([./-])\d\d\5\d\d   # dates
      | ((0|[1-9]\d?|[12]\d\d)\.){3}\d{1,3}                              # IP addresses
      | [1-9]\d*\.\d\d?                                                  # amounts
      | [\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}                           # UUIDs
      )(?![./-]?\d)""",
    re.VERBOSE | re.IGNORECASE,
)


def cards(text: str) -> Iterator[Span]:
    text = _without(_FRACTION, text)
    for fours in _IN_FOURS.finditer(text):
        if _is_card(fours[1].split(fours[2])):
            yield fours.span(1)
    for run in _DIGIT_GROUPS.finditer(text):
        groups = list(_DIGITS.finditer(text, *run.span()))
        digits = [group[0] for group in groups]
        if _is_card(digits):
            yield groups[0].start(), groups[-1].end()
        # A date or another number may stand right beside it.
        for first, opening in enumerate(groups):
            if len(digits[first]) in (4, 8) or len(digits[first]) >= 12:
                for end in range(first + 1, min(first + _MOST_GROUPS, len(groups)) + 1):
                    if _is_card(digits[first:end]):
                        yield opening.start(), groups[end - 1].end()
                    if len(digits[end - 1]) not in (4, 6, 8):
                        break


def _is_card(groups: Sequence[str]) -> bool:
    from stdnum import luhn

    digits = "".join(groups)
    if not 12 <= len(digits) <= 19:
        return False
    digits = f"{int(digits):0{len(digits)}}"  # from any script's digits
    return bool(_ISSUED.fullmatch(digits) and luhn.is_valid(digits))


def ibans(text: str) -> Iterator[Span]:
    """Its country says where one ends, as the next word may follow without a space."""
    for candidate in _IBAN.finditer(text):
        from stdnum import iban

        length = _iban_length(candidate[1][:2].upper())
        characters = list(islice(_ALPHANUMERIC.finditer(text, *candidate.span(1)), length))
        if characters and iban.is_valid("".join(c[0] for c in characters), check_country=False):
            end = characters[-1].end()
            if not _DIGITS.match(text, end):
                yield candidate.start(), end


@cache
def _iban_length(country: str) -> int:
    """0 if it has none. The registry gives the lengths of the parts, as in `8!n10!n`."""
    from stdnum import numdb

    parts = numdb.get("iban").info(country)[0][1].get("bban")
    return 4 + sum(map(int, _DIGITS.findall(parts))) if parts else 0


def emails(text: str) -> Iterator[Span]:
    if _HAS_AT.search(text):
        yield from (address.span() for address in _EMAIL.finditer(text))


def phones(text: str, regions: Sequence[str]) -> Iterator[Span]:
    from phonenumbers import SUPPORTED_REGIONS, Leniency, PhoneNumberMatcher

    regions = [regions] if isinstance(regions, str) else regions
    if unknown := set(regions) - SUPPORTED_REGIONS:
        raise SolviError(f"regions: {min(unknown)!r} is not a country's code, such as US or GB")
    # A country code says enough. Without one, the number must be in a range that is in use.
    ways = [(None, Leniency.POSSIBLE), *((region, Leniency.VALID) for region in regions)]
    if not _PHONE_LIKE.search(text):
        return
    text = _without(_NO_PHONE, text)
    for stretch in _PHONE_LIKE.finditer(text):
        start = max(0, stretch.start() - 1)  # a letter or a currency beside it counts against it
        near = text[start : stretch.end() + 1]
        for region, leniency in ways:
            for found in PhoneNumberMatcher(near, region, leniency, max_tries=sys.maxsize):
                if _YEAR_AND_SERIAL.fullmatch(raw := found.raw_string):
                    continue
                unclosed = raw[0] == "(" and raw.count("(") > raw.count(")")
                yield start + found.start + unclosed, start + found.end
    yield from (number.span() for number in _NORTH_AMERICAN.finditer(text))


def _without(pattern: re.Pattern[str], text: str) -> str:
    """The text with letters in place of each match, so that offsets hold."""
    return pattern.sub(lambda match: "z" * len(match[0]), text)
