"""One item as its reviewer sees it, in the inbox or on a terminal."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from solvi_cli.audit.explanation import correction_shown, explanation_of
from solvi_cli.features.blocks import (
    Block,
    Candidate,
    Candidates,
    Document,
    Picture,
    Section,
    Table,
    answer_text,
    block_of,
    entries_of,
    table_of,
    value_text,
)
from solvi_cli.render.outline import correction_entries, outline
from solvi_cli.render.review_reason import why_here
from solvi_cli.review.corrections import Correction, ReviewItem, standing
from solvi_cli.review.proposals import proposals_for
from solvi_cli.review.queue import input_fields, is_blind
from solvi_cli.review.quotes import Span, quotes_in
from solvi_cli.review.similar import SimilarCase
from solvi_cli.trace.records import Decision, Header
from solvi_cli.values.display import shortened, shown

_LONGEST_ENTRY = 40  # a longer text is set as a document


class ItemView(msgspec.Struct):
    input: list[Block]
    why: str
    proposals: list[Candidate]  # to pick from, if the question is about a value
    help: list[Section]
    history: list[Block]
    details: list[Section]  # as `explain` has them


def view_of(
    item: ReviewItem, history: Sequence[Correction], similar: Sequence[SimilarCase]
) -> ItemView:
    """Of a blind spot check, nothing that would give the automatic answer away."""
    decision, returns = item.decision, item.question.returns
    corrections = [correction_entries(correction_shown(c), c is standing(history)) for c in history]
    view = ItemView(list(_input(item.header, decision)), why_here(item), [], [], [*corrections], [])
    steps = outline(explanation_of(item.header, decision, ()))
    pictures = {b.digest: b for b in _leaves(steps) if isinstance(b, Picture)}
    view.input[:0] = [
        msgspec.structs.replace(each, note=each.note.partition(", kept as")[0])
        for each in pictures.values()
    ]
    is_hidden = is_blind(item) and not standing(history)
    if item.asks_about_value:
        view.proposals = [
            Candidate(f"Candidate {number}", value_text(each.value), each.note, each.share)
            for number, each in enumerate(proposals_for(item), 1)
        ]
    elif returns in decision["facts"]:
        view.help.append(
            Section("What it returns", [block_of(returns, shown(decision["facts"][returns]))])
        )
    if not is_hidden:
        view.details = steps
        view.help += [] if view.proposals else _votes(view.details)
        view.help += [Section("Similar cases that people decided", [_similar(similar)])] * bool(
            similar
        )
    return view


def _input(header: Header, decision: Decision) -> Iterator[Block]:
    """Texts first, with their quotes marked; then tables; then the short fields."""
    fields, quotes = input_fields(decision), quotes_in(header, decision)
    quoted = {name: shown(decision["facts"][name]) for name in quotes if name in decision["facts"]}
    short: dict[str, Any] = {}
    tables = []
    for name, value in (fields | quoted).items():
        is_text = isinstance(value, str)
        if is_text and (
            name in quotes
            or len(fields) == 1
            or len(value) > _LONGEST_ENTRY
            or value.count(" ") > 2
        ):
            yield Document(name, list(_pieces(value, quotes.get(name, []))))
        elif table := table_of(value, name):
            tables.append(table)
        else:
            short[name] = value
    yield from tables
    if short:
        yield entries_of(short)


def _leaves(blocks: Sequence[Block]) -> Iterator[Block]:
    for block in blocks:
        yield from _leaves(block.blocks) if isinstance(block, Section) else [block]


def _pieces(text: str, spans: list[Span]) -> Iterator[tuple[str, str]]:
    done = 0
    for start, end, field in sorted(spans):
        if end > done:
            yield text[done:start], ""
            yield text[max(start, done) : end], field
            done = end
    yield text[done:], ""


def _votes(sections: Sequence[Block]) -> list[Section]:
    """Those of the last try that has any."""
    found: list[Section] = []
    for section in sections:
        if isinstance(section, Section):
            if any(isinstance(block, Candidates) for block in section.blocks):
                found.append(section)
            elif inner := _votes(section.blocks):
                found = inner
    return found


def _similar(cases: Sequence[SimilarCase]) -> Table:
    rows = [
        [
            case.text,
            "none fits" if case.answer is None else shortened(answer_text(case.answer)),
            case.by or "",
        ]
        for case in cases
    ]
    return Table(["Case", "Answer", "By"], rows)
