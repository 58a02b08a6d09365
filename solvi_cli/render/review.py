"""Corrections, and what waits for review as the person who answers it sees it."""

from collections.abc import Mapping
from typing import Any

from solvi_cli.render.console import STATUS_STYLES, Output, styled
from solvi_cli.review.corrections import Correction, ReviewItem
from solvi_cli.review.queue import ranked_options, reasons_to_review, shown_fields
from solvi_cli.values.display import as_text, shown

_LONGEST_FIELD = 2000
_MOST_OPTIONS = 12


def show_correction(item: ReviewItem, correction: Correction, output: Output) -> None:
    answer = correction["answer"]
    confirmed = answer is not None and answer == item.proposed
    if output.as_json:
        fields = {key: value for key, value in correction.items() if key not in ("kind", "hash")}
        output.json({"correction": correction["hash"], **fields, "confirmed": confirmed})
        return
    verb = "confirmed" if confirmed else "corrected"
    output.show(
        styled(f"{verb} {correction['record'][:12]}: {correction['question']} is ")
        + styled("wrong, and no option fits" if answer is None else as_text(answer), "bold")
    )


def show_item(item: ReviewItem) -> None:
    """On stderr, with the prompt, so that the summary can be piped."""
    from rich.console import Console
    from rich.panel import Panel
    from rich.table import Table

    decision, question, options = item.decision, item.question, ranked_options(item)
    answer: Any = decision["answers"][question.name]
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim")
    grid.add_column(overflow="fold")
    for name, value in shown_fields(item).items():
        text = as_text(value)
        grid.add_row(
            styled(name), styled(text[:_LONGEST_FIELD] + "…" * (len(text) > _LONGEST_FIELD))
        )
    given = "" if answer["answer"] is None else f"{as_text(answer['answer'])}: "
    grid.add_row()
    if reasons_to_review(decision).get(question.name) == "spot check":
        grid.add_row(styled("spot check", "cyan"), styled(f"{given}drawn at random, to be checked"))
    else:
        status = answer["status"]
        grid.add_row(styled(status, STATUS_STYLES[status]), styled(given + answer["why"]))
    if answer["answer"] is None and item.proposed is not None:
        grid.add_row("withheld", styled(as_text(item.proposed)))
    if (proposal := answer.get("memory", {}).get("proposal")) is not None:
        grid.add_row("memory", styled(f"proposes {as_text(proposal)}"))
    grid.add_row()
    grid.add_row("", styled(question.text or question.name, "bold"))
    # Numbers would be taken for the options themselves.
    numbered = not any(str(option).isdecimal() for option, _ in options)
    for number, (option, share) in enumerate(options[:_MOST_OPTIONS], 1):
        likelihood = styled("" if share is None else f"  {share:.0%}", "dim")
        grid.add_row(str(number) if numbered else "", styled(option) + likelihood)
    if (more := len(options) - _MOST_OPTIONS) > 0:
        grid.add_row("", styled(f"and {more} more, by name", "dim"))
    title = styled(f"row {as_text(shown(decision['id']))}, record {decision['hash'][:12]}", "cyan")
    several = "several with commas, - for none; " if question.multi else ""
    verdicts = "w: none fits" if item.proposed is None else "r: right, w: wrong"
    keys = styled(f"{several}{verdicts}; Enter skips, q stops", "dim")
    Console(stderr=True).print(Panel(grid, title=title, title_align="left", subtitle=keys))


def show_counts(counts: Mapping[str, int], output: Output) -> None:
    if output.as_json:
        output.json(dict(counts))
    elif not any(counts.values()):
        output.show("nothing waits for a person")
    else:
        said = (f"{count:,} {what.replace('_', ' ')}" for what, count in counts.items())
        output.show(", ".join(said))
