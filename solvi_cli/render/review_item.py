"""One item as its reviewer sees it, in the inbox or on a terminal."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any

import msgspec

from solvi_cli.audit.explanation import Explanation, correction_shown, explanation_of
from solvi_cli.features.blocks import (
    Block,
    Candidate,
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
from solvi_cli.features.guarantee.record import is_spot_check
from solvi_cli.render.outline import correction_entries, outline
from solvi_cli.render.review_reason import why_here
from solvi_cli.review.corrections import Correction, standing
from solvi_cli.review.item import ReviewItem
from solvi_cli.review.proposals import proposals_for
from solvi_cli.review.queue import input_fields, is_blind
from solvi_cli.review.quotes import Span, quotes_in
from solvi_cli.review.similar import SimilarCase
from solvi_cli.spec.sections import explainers
from solvi_cli.trace.records import Decision, Header
from solvi_cli.values.display import shortened

_LONGEST_ENTRY = 40  # a longer text is set as a document


class ItemView(msgspec.Struct):
    input: list[Block]
    why: str
    proposals: list[Candidate]  # values to pick from
    help: list[Section]
    history: list[Block]
    details: list[Section]  # as `explain` has them


def view_of(
    item: ReviewItem,
    history: Sequence[Correction],
    similar: Sequence[SimilarCase],
    is_revealed: bool = False,
) -> ItemView:
    """Of a blind spot check, nothing that would give the automatic answer away."""
    found = explanation_of(item.header, _without_other_spot_checks(item), ())
    steps, last = outline(found), standing(history)
    is_hidden = is_blind(item) and not is_revealed
    pictures = {block.digest: block for block in _leaves(steps) if isinstance(block, Picture)}
    was_returned = "value" in found["answers"][item.question.name] and not is_hidden
    proposals = [
        Candidate(
            f"Choice {at + 1}",
            value_text(each.value),
            each.note,
            each.share,
            was_returned and not at,
        )
        for at, each in enumerate(proposals_for(item))
    ]
    helps = []
    if item.question.returns and item.value is not None and not proposals:
        helps.append(Section("What it returns", [block_of(item.question.returns, item.value)]))
    if not is_hidden:
        helps += _votes(found, besides=item.question.returns if proposals else None)
        helps += [Section("Similar cases that people decided", [_similar(similar)])] * bool(similar)
    return ItemView(
        input=[*map(copy, pictures.values()), *_input(item.header, item.decision)],
        why=why_here(item, is_hidden),
        proposals=proposals,
        help=helps,
        history=[correction_entries(correction_shown(made), made is last) for made in history],
        details=[] if is_hidden else steps,
    )


def _without_other_spot_checks(item: ReviewItem) -> Decision:
    """The same reviewer may be asked those next."""
    decision, own = item.decision, item.question.name
    answers = {
        name: answer
        for name, answer in decision["answers"].items()
        if name == own or not is_spot_check(decision, name)
    }
    return {**decision, "answers": answers}


def _input(header: Header, decision: Decision) -> Iterator[Block]:
    """Texts first, with their quotes marked; then tables; then the short fields."""
    fields, quotes = input_fields(decision), quotes_in(header, decision)
    for name, quoted in quotes.items():
        yield Document(name, list(_pieces(*quoted)))
    short: dict[str, Any] = {}
    tables = []
    for name, value in fields.items():
        if name in quotes:
            continue
        if isinstance(value, str) and (len(fields) == 1 or _is_long(value)):
            yield Document(name, [(value, "")])
        elif table := table_of(value, name):
            tables.append(table)
        elif type(value) is list and _are_passages(value):
            # Not numbered, since the number of a candidate would be taken for the key of a choice.
            short[name] = "\n".join(f"• {text}" for text in value)
        else:
            short[name] = value
    yield from tables
    if short:
        yield entries_of(short)


def _is_long(text: str) -> bool:
    return len(text) > _LONGEST_ENTRY or text.count(" ") > 2


def _are_passages(values: list[Any]) -> bool:
    return all(type(value) is str for value in values) and any(map(_is_long, values))


def _leaves(blocks: Sequence[Block]) -> Iterator[Block]:
    for block in blocks:
        yield from _leaves(block.blocks) if isinstance(block, Section) else [block]


def _pieces(text: str, spans: list[Span]) -> Iterator[tuple[str, str]]:
    done = 0
    for start, end, about in sorted(spans, key=lambda span: (span.start, -span.end)):
        if end > done:
            yield text[done:start], ""
            yield text[max(start, done) : end], about
            done = end
    yield text[done:], ""


def _votes(found: Explanation, besides: str | None) -> Iterator[Section]:
    """The last try's votes and ensembles."""
    ask = (found.get("rounds") or [found])[-1]
    for explainer in explainers().values():
        for record in ask[explainer.listed_as] if explainer.listed_as else ():
            if record["name"] != besides or not record.get("leaders"):
                yield from explainer.of_record(record["name"], record)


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
