"""Corrections, and an escalation as the person who answers it sees it."""

from collections.abc import Mapping
from typing import Any

from solvi_cli.engine.parts import Question
from solvi_cli.render.console import STATUS_STYLES, Output, styled
from solvi_cli.trace.records import Decision
from solvi_cli.values.display import as_text, shown

_LONGEST_FIELD = 2000
_MOST_OPTIONS = 12


def show_correction(correction: Mapping[str, Any], output: Output) -> None:
    keys = ("record", "question", "answer", "was", "source", "by", "time")
    confirmed = correction["answer"] == correction["was"]
    if output.as_json:
        fields = {key: correction[key] for key in keys}
        output.json({"correction": correction["hash"], **fields, "confirmed": confirmed})
        return
    verb = "confirmed" if confirmed else "corrected"
    output.show(
        styled(f"{verb} {correction['record'][:12]}: {correction['question']} is ")
        + styled(as_text(correction["answer"]), "bold")
    )


def ranked_options(question: Question, decision: Decision) -> list[Any]:
    """The likeliest first, if a decider answered."""
    probabilities = _probabilities(question, decision)
    return sorted(question.options, key=lambda option: -probabilities.get(str(option), 0))


def show_escalation(decision: Decision, question: Question, options: list[Any]) -> None:
    """On stderr, with the prompt, so that the summary can be piped."""
    from rich.console import Console
    from rich.panel import Panel
    from rich.table import Table

    answer: Any = decision["answers"][question.name]
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim")
    grid.add_column(overflow="fold")
    fields = {name: value for name, value in shown(decision["input"]).items() if name != "id"}
    if question.returns in decision["facts"]:
        fields[question.returns] = shown(decision["facts"][question.returns])
    for name, value in fields.items():
        text = as_text(value)
        grid.add_row(
            styled(name), styled(text[:_LONGEST_FIELD] + "…" * (len(text) > _LONGEST_FIELD))
        )
    given = "" if answer["answer"] is None else f"{as_text(answer['answer'])}: "
    grid.add_row()
    grid.add_row(
        styled(answer["status"], STATUS_STYLES[answer["status"]]), styled(given + answer["why"])
    )
    if (proposal := answer.get("memory", {}).get("proposal")) is not None:
        grid.add_row("memory", styled(f"proposes {as_text(proposal)}"))
    grid.add_row()
    grid.add_row("", styled(question.text or question.name, "bold"))
    probabilities = _probabilities(question, decision)
    # Numbers would be taken for the options themselves.
    numbered = not any(str(option).isdecimal() for option in options)
    for number, option in enumerate(options[:_MOST_OPTIONS], 1):
        share = probabilities.get(str(option))
        likelihood = styled("" if share is None else f"  {share:.0%}", "dim")
        grid.add_row(str(number) if numbered else "", styled(option) + likelihood)
    if (more := len(options) - _MOST_OPTIONS) > 0:
        grid.add_row("", styled(f"and {more} more, by name", "dim"))
    title = styled(f"row {as_text(shown(decision['id']))}, record {decision['hash'][:12]}", "cyan")
    several = "several with commas, - for none; " if question.multi else ""
    keys = styled(f"{several}Enter skips, q stops", "dim")
    Console(stderr=True).print(Panel(grid, title=title, title_align="left", subtitle=keys))


def show_reviewed(counts: Mapping[str, int], output: Output) -> None:
    if output.as_json:
        output.json(dict(counts))
    elif not any(counts.values()):
        output.show("nothing waits for a person")
    else:
        output.show(", ".join(f"{count:,} {what}" for what, count in counts.items()))


def _probabilities(question: Question, decision: Decision) -> dict[str, float]:
    answer: Any = decision["answers"][question.name]
    return dict(shown(answer.get("probabilities", {})))
