"""A value's quotes, and where each stands in the text that it was copied from."""

import json
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any, NotRequired, TypedDict

from solvi_cli.documents.content import PICTURE_NOTE
from solvi_cli.models.reply import Rejected
from solvi_cli.values.document import Document
from solvi_cli.values.objects import fields_of

Path = tuple[str, ...]  # from a value to one of its parts

_QUOTES_TOLD = 5
_ABSENT = object()


class Evidence(TypedDict):
    field: str
    quote: str  # as the text has it
    start: int  # in characters
    end: int
    page: NotRequired[int]


class Misquoted(Rejected):
    """A value is rejected for its quotes. Those outside `fields` are sound."""

    def __init__(self, message: str, value: Any, fields: set[str], evidence: list[Evidence]):
        super().__init__(message, "quotes")
        self.value, self.fields, self.evidence = value, fields, evidence


def locate_quotes(value: Any, paths: Sequence[str], text: str, nullable: bool) -> list[Evidence]:
    """Where each quote stands in `text`. Raises Misquoted if one is absent or not there.

    A quote that the value repeats points at the next place where it stands.
    """
    # Its patterns are slow to compile, and most generators quote nothing.
    from solvi_cli.features.generate.quote_search import Span, find_quote

    evidence: list[Evidence] = []
    faults: list[tuple[Path, Any]] = []
    places: dict[str, Iterator[Span]] = {}
    failed: set[str] = set()
    # What stands for a scanned page is not the document's own words.
    plain = str(text).replace(PICTURE_NOTE, "\0" * len(PICTURE_NOTE))
    for path in paths:
        for steps, quote in _leaves(value, [step for step in path.split(".") if step], ()):
            outermost = "".join(steps[:1])
            if (quote is None and nullable) or (len(faults) > _QUOTES_TOLD and outermost in failed):
                continue
            if span := next(places.setdefault(repr(quote), cycle(find_quote(quote, plain))), None):
                evidence.append(_evidence(_named(steps), text, *span))
            else:
                faults.append((steps, quote))
                failed.add(outermost)
    if faults:
        raise Misquoted(_worded(faults), value, failed, evidence)
    return evidence


def _worded(faults: list[tuple[Path, Any]]) -> str:
    for steps, quote in faults:
        if quote is _ABSENT:
            return f"the reply has no {_named(steps)} to quote"
    listed = "; ".join(
        f"{json.dumps(quote, ensure_ascii=False, default=str)[:200]} ({_named(steps)})"
        for steps, quote in faults[:_QUOTES_TOLD]
    )
    return f"a quote is not in the text, word for word: {listed}"


def _named(steps: Path) -> str:
    return ".".join(steps) or "the value"


def _evidence(field: str, text: str, start: int, end: int) -> Evidence:
    evidence = Evidence(field=field, quote=str(text[start:end]), start=start, end=end)
    if isinstance(text, Document) and (page := text.page_at(start)) is not None:
        evidence["page"] = page
    return evidence


def _leaves(value: Any, steps: list[str], walked: Path) -> Iterator[tuple[Path, Any]]:
    """Everything at or below a path, each with its own path."""
    children = _children(value)
    if value is None or (children is None and not steps):
        yield walked, value
    elif children is not None and (not steps or steps[0] == "*"):
        for name, child in children.items():
            yield from _leaves(child, steps[1:], (*walked, name))
    elif children and steps[0] in children:
        yield from _leaves(children[steps[0]], steps[1:], (*walked, steps[0]))
    else:
        yield (*walked, steps[0]), _ABSENT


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
