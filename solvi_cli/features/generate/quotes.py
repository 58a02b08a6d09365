"""A value's quotes, and where each stands in the text that it was copied from."""

import json
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any, NotRequired, TypedDict

from solvi_cli.features.generate.quote_search import Span, find_quote
from solvi_cli.models.reply import Rejected
from solvi_cli.values.document import Document
from solvi_cli.values.objects import fields_of

_QUOTES_TOLD = 5


class Evidence(TypedDict):
    field: str
    quote: str  # as the text has it
    start: int  # in characters
    end: int
    page: NotRequired[int]


def locate_quotes(value: Any, paths: Sequence[str], text: str, nullable: bool) -> list[Evidence]:
    """Where each quote stands in `text`. Raises Rejected if one is absent or not there.

    A quote that the value repeats points at the next place where it stands.
    """
    evidence: list[Evidence] = []
    absent: list[str] = []
    places: dict[str, Iterator[Span]] = {}
    plain = str(text)  # slicing a Document works out the slice's pages
    for path in paths:
        for field, quote in _leaves(value, [step for step in path.split(".") if step], ()):
            if quote is None and nullable:
                continue
            if span := next(places.setdefault(repr(quote), cycle(find_quote(quote, plain))), None):
                evidence.append(_evidence(field, text, *span))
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


def _evidence(field: str, text: str, start: int, end: int) -> Evidence:
    evidence = Evidence(field=field, quote=str(text[start:end]), start=start, end=end)
    if isinstance(text, Document) and (page := text.page_at(start)) is not None:
        evidence["page"] = page
    return evidence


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
