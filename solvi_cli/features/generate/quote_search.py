"""Finding a quote in a text. Typography may differ; words and numbers may not."""

import re
import unicodedata
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from functools import cache, lru_cache
from itertools import accumulate, chain
from typing import Any

from solvi_cli.features.generate.quote_edges import INVISIBLE, is_edge
from solvi_cli.values.numbers import decimal_mark, numbers_in_digits

Span = tuple[int, int]

_ALIKE = {"'": "‘’‚‛ʼ′", '"': "“”„‟«»″", "-": "‐‑‒–—―−", "": INVISIBLE}
_PLAIN = {other: plain for plain, others in _ALIKE.items() for other in others}
_JOINING_HYPHEN = re.compile(r"(?<=[^\W\d])[-‐‑‒–—―−]")
# Where a line's end may have split a word: at a hyphen, or in a script that has no spaces.
_SPLIT_WORD = re.compile(
    r"((?<=[^\W\d])[-‐‑–—\xad]\n(?=\w)|(?<=[^\0-\u0dff])\n|\n(?=[^\0-\u0dff]))"
)
_TEXTS_KEPT = 8  # a row's samples all search the same text


def find_quote(quote: Any, text: str) -> Iterator[Span]:
    """Each place where the quote stands: first those where it is written exactly so."""
    if type(quote) in (int, float, Decimal):
        spans = _numbers(text).get(Decimal(str(quote)), ())
        yield from (span for span in spans if all(is_edge(text, at) for at in span))
    elif isinstance(quote, str) and quote.strip() and len(quote) <= 4 * len(text):
        seen = set()
        for start, end in chain(_occurrences(quote, text), _typeset_otherwise(quote, text)):
            found = text[start:end]
            bare = end - len(found.lstrip()), start + len(found.rstrip())
            if bare not in seen and all(is_edge(text, at) for at in bare):
                seen.add(bare)
                yield start, end


def _occurrences(part: str, whole: str) -> Iterator[Span]:
    start = -1
    while part and (start := whole.find(part, start + 1)) >= 0:
        yield start, start + len(part)


def _typeset_otherwise(quote: str, text: str) -> Iterator[Span]:
    """Looks for the quote's letters alone, which is quick, and then compares the spacing."""
    letters, ends = _letters(text)
    words = _evened(quote)
    for first, last in _occurrences(_letters.__wrapped__(quote)[0], letters):
        start, end = bisect_right(ends, first), bisect_right(ends, last - 1) + 1
        if _evened(text[start:end]) == words or _is_split_over_lines(text[start:end], words):
            yield start, end


def _is_split_over_lines(written: str, words: str) -> bool:
    pieces = _SPLIT_WORD.split("\n".join(filter(None, map(str.strip, written.splitlines()))))
    position = 0
    for gap, piece in zip(["", *pieces[1::2]], map(_evened, pieces[::2]), strict=True):
        for optional in ("-" * bool(gap.strip()), " " * bool(gap)):
            position += len(optional) * words.startswith(optional, position)
        if not words.startswith(piece, position):
            return False
        position += len(piece)
    return position == len(words)


@lru_cache(_TEXTS_KEPT)
def _letters(text: str) -> tuple[str, "array[int]"]:
    """The text without spacing, and for each of its characters where that ends in the result."""
    spaced = _JOINING_HYPHEN.sub(" ", text)
    plain = {character: _plain(character).replace(" ", "") for character in set(spaced)}
    pieces = list(map(plain.__getitem__, spaced))
    return "".join(pieces), array("I", accumulate(map(len, pieces)))


def _evened(text: str) -> str:
    return " ".join("".join(map(_plain, text)).split())


@cache
def _plain(character: str) -> str:
    """Ligatures, accents and widths are taken apart. 10² and 3½ are not, or they would be 102."""
    if character.isspace():
        return " "
    if character in _PLAIN:
        return _PLAIN[character]
    if unicodedata.category(character) == "No":
        return character
    return unicodedata.normalize("NFKD", character)


@lru_cache(_TEXTS_KEPT)
def _numbers(text: str) -> dict[Decimal | Fraction, list[Span]]:
    """Where each value is written in digits."""
    numbers = list(numbers_in_digits(text))
    mark = decimal_mark(text) if any(number.is_ambiguous for number in numbers) else None
    places: dict[Decimal | Fraction, list[Span]] = {}
    for number in sorted(
        numbers, key=lambda number: not _is_usual(text[number.start : number.end])
    ):
        if number.may_be_thousands and not mark:
            continue
        with suppress(ValueError):
            # The model has read it too: if it says that 1,5 is 1.5, that is no list.
            usual = number.usual_mark() or "comma"
            value = number.value(mark if number.is_ambiguous and mark else usual)
            if loss := number.as_loss:
                places.setdefault(-value, []).append(loss)
            else:
                places.setdefault(value, []).append((number.start, number.end))
    return places


def _is_usual(written: str) -> bool:
    return bool(re.fullmatch(r"[-−]?(0|[1-9]\d*(,\d{3})*)(\.\d+)?", written, re.ASCII))
