"""Corrections, and what waits for review as the person who answers it sees it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from solvi_cli.features.blocks import Block, Candidates, Entries, Entry, Section, answer_text
from solvi_cli.render.console import Output, say, styled
from solvi_cli.review.corrections import Correction, in_words
from solvi_cli.review.item import ReviewItem
from solvi_cli.review.options import numbered_options, offered_options
from solvi_cli.review.queue import is_blind, reasons_to_review
from solvi_cli.values.display import as_text, shown

if TYPE_CHECKING:
    from solvi_cli.render.review_item import ItemView

_MOST_OPTIONS = 12


def correction_result(item: ReviewItem, correction: Correction) -> dict[str, Any]:
    answer = correction["answer"]
    fields = {key: shown(value) for key, value in correction.items() if key not in ("kind", "hash")}
    confirmed = answer is not None and answer == item.proposed
    return {"correction": correction["hash"], **fields, "confirmed": confirmed}


def show_correction(item: ReviewItem, correction: Correction, output: Output) -> None:
    answer, result = correction["answer"], correction_result(item, correction)
    if output.as_json:
        output.json(result)
        return
    if "undoes" in correction:
        now = "it has no correction" if "undone" in correction else in_words(correction)
        output.show(styled(f"undone for {correction['record'][:12]}: {now}"))
        return
    verb = "confirmed" if result["confirmed"] else "corrected"
    output.show(
        styled(f"{verb} {correction['record'][:12]}: {correction['question']} is ")
        + styled("wrong, and no option fits" if answer is None else as_text(answer), "bold")
    )


def warn_of_replaced(earlier: Correction) -> None:
    say(f"warning: {earlier['record'][:12]}: {in_words(earlier)} before, and this replaces that")


def show_item(item: ReviewItem, view: "ItemView") -> None:
    """On stderr, with the prompt, so that the summary can be piped."""
    from rich.console import Console
    from rich.panel import Panel
    from rich.text import Text

    from solvi_cli.render.explanation import lines_of

    console, question = Console(stderr=True), item.question
    reason = reasons_to_review(item.decision).get(question.name, "answered")
    why = [Entry(reason, view.why)]
    if item.proposed is not None and reason == "escalated" and not item.asks_about_value:
        why.append(Entry("proposed", answer_text(item.proposed)))
    groups: list[Sequence[Block]] = [
        view.input,
        [Entries(why), *view.history],
        *([section] for section in view.help),
        [Candidates(view.proposals)] * bool(view.proposals),
        [Section(question.text or question.name, [_listed(offered_options(item), item)])],
    ]
    lines = [
        Text("\n").join(line for b in blocks for line in lines_of(b, 0, console.width - 4, console))
        for blocks in groups
        if blocks
    ]
    row = f"row {as_text(shown(item.decision['id']))}, record {item.decision['hash'][:12]}"
    verdicts = "w: none fits" if item.proposed is None or is_blind(item) else "r: right, w: wrong"
    keys = styled(f"{verdicts}; Enter skips, u undoes, q stops; ?: more", "dim")
    console.print(
        Panel(
            Text("\n\n").join(lines), title=styled(row, "cyan"), title_align="left", subtitle=keys
        )
    )


def show_matches(matches: Sequence[tuple[Any, float | None]], item: ReviewItem) -> None:
    for entry in _listed(matches, item).entries:
        say(f"{entry.name:>4}  {entry.text}")


def _listed(options: Sequence[tuple[Any, float | None]], item: ReviewItem) -> Entries:
    numbers = {option: number for number, option in numbered_options(item).items()}
    entries = [
        Entry(numbers.get(option, ""), str(option) + ("" if share is None else f"  {share:.0%}"))
        for option, share in options[:_MOST_OPTIONS]
    ]
    if (more := len(options) - _MOST_OPTIONS) > 0:
        entries.append(Entry("", f"and {more} more; type a part of the name to find one"))
    return Entries(entries)


def show_counts(counts: Mapping[str, int], output: Output) -> None:
    if output.as_json:
        output.json(dict(counts))
    elif not any(counts.values()):
        output.show("nothing waits for a person")
    else:
        said = (f"{count:,} {what.replace('_', ' ')}" for what, count in counts.items())
        output.show(", ".join(said))
