"""Where a stored decision's quotes stand in the texts that a reviewer is shown."""

from collections.abc import Iterator
from typing import Any

from solvi_cli.trace.records import Decision, Header
from solvi_cli.values.display import shown

Span = tuple[int, int, str]  # a quote's start, its end and its field


def quotes_in(header: Header, decision: Decision) -> dict[str, list[Span]]:
    """Those of the last try that has any, by the input or the fact that they are from."""
    found: dict[str, list[Span]] = {}
    for ask in [decision, *reversed(decision.get("rounds", ()))]:
        for part, note in ask.get("notes", {}).items():
            if part in header.get("inner", ()):
                for name, span in _of_inner(header["inner"][part], note, decision):
                    found.setdefault(name, []).append(span)
            elif isinstance(note, dict) and "quoted" in note:
                quotes = (quote for sample in note["samples"] for quote in sample.get("quotes", ()))
                spans = found.setdefault(note["quoted"], [])
                spans += ((quote["start"], quote["end"], quote["field"]) for quote in quotes)
        if ask is not decision and any(found.values()):
            break
    return found


def _of_inner(header: Any, note: Any, outer: Decision) -> Iterator[tuple[str, Span]]:
    """An inner decision quotes its own text, which is often a piece of one of the row's."""
    texts = {name: text for name, text in shown(outer["input"]).items() if isinstance(text, str)}
    for item in note["items"]:
        inner = item | {"input": note["input"] | item["input"]}
        for quoted, spans in quotes_in(header, inner).items():
            piece = shown(inner["input"].get(quoted) or inner["facts"].get(quoted))
            for name, text in texts.items() if isinstance(piece, str) else ():
                if (at := text.find(piece)) >= 0:
                    yield from (
                        (name, (at + start, at + end, field)) for start, end, field in spans
                    )
