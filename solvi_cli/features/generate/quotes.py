"""Finding a value's quotes in a text: as written, and as whole words and numbers."""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, TypedDict

from solvi_cli.models.reply import Rejected
from solvi_cli.values.objects import fields_of

# Scripts written without spaces (Thai, Lao, Myanmar, Khmer, kana, Han) show no word boundary.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
# The places inside a number, or inside a negated verb, that look like the edge of a word.
_INSIDE = re.compile(
    r"""
      (?<=\d) (?=[.,'’]\d | [\u00a0\u202f\u2009]\d{3})
    | (?<=\d[.,'’]) (?=\d) | (?<=\d[\u00a0\u202f\u2009]) (?=\d{3})
    | (?<=[-−.]) (?<![\w.%)-][-−.]) (?=\d)
    | (?<=[-−]) (?<![\w-][-−]) (?=[$€£¥.]\d) | (?<=[-−][$€£¥]) (?<![\w-][-−].) (?=\d)
    | (?<=n) (?=['’]t\b)
    """,
    re.VERBOSE,
)
_QUOTES_TOLD = 5


class Evidence(TypedDict):
    field: str
    quote: str
    start: int  # in characters
    end: int


def locate_quotes(value: Any, paths: Sequence[str], text: str, nullable: bool) -> list[Evidence]:
    """Where each quote first stands in `text`. Raises Rejected if one is absent or not there."""
    evidence: list[Evidence] = []
    absent: list[str] = []
    for path in paths:
        for field, quote in _leaves(value, [step for step in path.split(".") if step], ()):
            if quote is None and nullable:
                continue
            if span := find_quote(quote, text):
                start, end = span
                evidence.append(Evidence(field=field, quote=text[start:end], start=start, end=end))
            else:
                absent.append(
                    f"{json.dumps(quote, ensure_ascii=False, default=str)[:200]} ({field})"
                )
            if len(absent) == _QUOTES_TOLD:
                break
    if absent:
        listed = "; ".join(absent[:_QUOTES_TOLD])
        raise Rejected(f"a quote is not in the text, word for word: {listed}", "quotes")
    return evidence


def find_quote(quote: Any, text: str) -> tuple[int, int] | None:
    """A number may be written with thousands marks or trailing zeros; a line end with CR or not."""
    if type(quote) in (int, float, Decimal):
        pattern = _number_pattern(Decimal(str(quote)))
    elif isinstance(quote, str) and quote.strip() and len(quote) <= 2 * len(text):
        pattern = r"\r?\n".join(map(re.escape, re.split(r"\r?\n", quote)))
    else:
        return None
    search, position = re.compile(pattern).search, 0
    while found := search(text, position):
        if _is_edge(text, found.start()) and _is_edge(text, found.end()):
            return found.span()
        position = found.start() + 1
    return None


def _number_pattern(number: Decimal) -> str:
    whole, _, fraction = f"{number:,f}".partition(".")
    spellings = f"(?:{whole}|{whole.replace(',', '')})".replace("-", "[-−]")
    fraction = fraction.rstrip("0")
    return spellings + (rf"\.{fraction}0*" if fraction else r"(?:\.0+)?")


def _is_edge(text: str, at: int) -> bool:
    if at in (0, len(text)):
        return True
    before, after = text[at - 1], text[at]
    return not (_is_letter(before) and _is_letter(after)) and not _INSIDE.match(text, at)


def _is_letter(character: str) -> bool:
    in_word = character == "_" or unicodedata.category(character)[0] in "LNM"
    return in_word and not _UNSPACED.match(character)


def _leaves(value: Any, steps: list[str], walked: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    """Everything at or below a path, each with its own path."""
    children = _children(value)
    if value is None or (children is None and not steps):
        yield ".".join(walked) or "the value", value
    elif children is not None and (not steps or steps[0] == "*"):
        for name, child in children.items():
            yield from _leaves(child, steps[1:], (*walked, name))
    elif children and steps[0] in children:
        yield from _leaves(children[steps[0]], steps[1:], (*walked, steps[0]))
    else:
        raise Rejected(f"the reply has no {'.'.join([*walked, steps[0]])} to quote", "quotes")


def _children(value: Any) -> dict[str, Any] | None:
    if isinstance(value, dict):
        return {str(name): child for name, child in value.items()}
    if (fields := fields_of(value)) is not None:
        return fields
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple):
        return {str(position): child for position, child in enumerate(value)}
    return None
