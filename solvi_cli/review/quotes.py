"""Where a stored decision's quotes stand in the texts that a reviewer is shown."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from solvi_cli.trace.records import Decision, InnerDecisions, Outline
from solvi_cli.values.display import shown


class Span(NamedTuple):
    start: int
    end: int
    about: str  # the field that quotes it, and its page


class Quoted(NamedTuple):
    text: str
    spans: list[Span]


def quotes_in(outline: Outline, decision: Decision) -> dict[str, Quoted]:
    """Those of the last try that has any, by the input or the fact that they are from."""
    found: dict[str, Quoted] = {}
    for ask in [decision, *reversed(decision.get("rounds", ()))]:
        for name, (text, spans) in _of_ask(outline, ask, decision):
            if spans:
                found.setdefault(name, Quoted(text, [])).spans.extend(spans)
        if found:
            break
    return found


def _of_ask(outline: Outline, ask: Decision, decision: Decision) -> Iterator[tuple[str, Quoted]]:
    values = decision["input"] | decision["facts"] | ask.get("facts", {})
    for part, note in ask.get("notes", {}).items():
        if part in outline.get("inner", ()):
            yield from _of_inner(part, outline["inner"][part], note, decision)
        elif isinstance(note, dict) and isinstance(
            text := shown(values.get(note.get("quoted"))), str
        ):
            quotes = (quote for sample in note["samples"] for quote in sample.get("quotes", ()))
            yield note["quoted"], Quoted(text, list(map(_span, quotes)))


def _span(quote: dict[str, Any]) -> Span:
    page = f", page {quote['page']}" if quote.get("page") else ""
    return Span(quote["start"], quote["end"], quote["field"] + page)


def _of_inner(
    entry: str, outline: Outline, note: InnerDecisions, outer: Decision
) -> Iterator[tuple[str, Quoted]]:
    """An inner decision's text is often a piece of one of the row's, and is then marked there."""
    wholes = {name: text for name, text in shown(outer["input"]).items() if isinstance(text, str)}
    for index, item in enumerate(note["items"]):
        inner: Decision = {**item, "input": note["input"] | item["input"]}
        for quoted, (piece, spans) in quotes_in(outline, inner).items():
            if name := next((name for name, text in wholes.items() if piece in text), None):
                at = wholes[name].index(piece)
                moved = [Span(at + start, at + end, about) for start, end, about in spans]
                yield name, Quoted(wholes[name], moved)
            else:
                place = f"{entry}[{index}]" if note["each"] else entry
                yield f"{place}.{quoted}", Quoted(piece, spans)
