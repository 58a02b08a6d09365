"""`solvi review`."""

import sys
from collections import Counter
from typing import Annotated, Any

from typer import Option

from solvi_cli.cli import learning_options as learn
from solvi_cli.cli import options as opt
from solvi_cli.engine.parts import Question
from solvi_cli.errors import Exit, Undecided
from solvi_cli.render.console import Output, say
from solvi_cli.render.review import ranked_options, show_escalation, show_reviewed
from solvi_cli.review.corrections import Corrector, awaiting_review


def review(
    paths: opt.TracePaths = None,
    question: learn.Question = None,
    everything: Annotated[
        bool, Option("--all", help="Also the answered decisions, to confirm or correct them.")
    ] = False,
    source: learn.Source = "human",
    by: learn.By = None,
    spec: opt.OtherSpec = None,
    since: opt.Since = None,
    until: opt.Until = None,
    as_json: opt.Json = False,
) -> Exit:
    """Step through the escalations that have no correction yet, and answer them.

    Each answer is recorded at once. Enter skips, and q stops.

    Example: solvi review traces.jsonl --by support
    """
    output = Output(as_json)
    traces = opt.traces_of(paths, since, until)
    corrector = Corrector(traces, spec, source, by)
    counts = Counter(corrected=0, skipped=0, left=0)
    stopped = False
    for header, decision, name in awaiting_review(traces, question, everything):
        if not stopped:
            asked = corrector.question(header, decision, name)
            options = ranked_options(asked, decision)
            show_escalation(decision, asked, options)
            try:
                answer = _prompt(asked, options)
            except EOFError:
                stopped = True
            else:
                if answer is not None:
                    corrector.record(header, decision, asked, answer)
                counts["skipped" if answer is None else "corrected"] += 1
        counts["left"] += stopped
    show_reviewed(counts, output)
    return Exit.DECIDED


def _prompt(question: Question, options: list[Any]) -> Any:
    """The answer, or None to skip. An option's own name wins over a number or a command."""
    spelled = {str(option).casefold() for option in options}
    numbered = {str(number): str(option) for number, option in enumerate(options, 1)}
    if any(map(str.isdecimal, spelled)):
        numbered = {}
    while True:
        print("answer> ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        typed = line.strip()
        command = None if typed.casefold() in spelled else typed.casefold()
        if not line or command in ("q", "quit"):
            raise EOFError
        if command in ("", "s", "skip"):
            return None
        if command == "-" and question.multi:
            return []
        words = typed.split(",") if question.multi else [typed]
        try:
            return question.typed_option(",".join(numbered.get(w.strip(), w) for w in words))
        except Undecided as error:
            say(error)
