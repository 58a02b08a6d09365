"""`solvi review`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from solvi_cli.cli import learning_options as learn
from solvi_cli.cli import options as opt
from solvi_cli.errors import Exit, SolviError
from solvi_cli.features.memory.case import require_trusted
from solvi_cli.render.console import Output, say
from solvi_cli.render.review import show_counts, show_item
from solvi_cli.review.corrections import Correction, ReviewItem, record_corrections
from solvi_cli.review.questions import RecordedQuestions
from solvi_cli.review.queue import awaiting_review, ranked_options

_VERDICTS = {"r": True, "right": True, "w": False, "wrong": False}


def review(
    paths: opt.TracePaths = None,
    question: learn.Question = None,
    everything: Annotated[
        bool, Option("--all", help="Also the answered decisions, to confirm or correct them.")
    ] = False,
    export: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write what waits as a table, for `solvi correct --from`."),
    ] = None,
    source: learn.Source = "human",
    by: learn.By = None,
    spec: opt.OtherSpec = None,
    since: opt.Since = None,
    until: opt.Until = None,
    as_json: opt.Json = False,
) -> Exit:
    """Step through the escalations and spot checks that have no correction yet.

    Each answer is recorded at once. r and w say right and wrong, Enter skips, and q stops.

    Example: solvi review traces.jsonl --by support
    """
    output = Output(as_json)
    traces = opt.traces_of(paths, since, until)
    require_trusted(source)
    waiting = awaiting_review(traces, RecordedQuestions(spec), question, everything)
    if export is not None:
        from solvi_cli.review import table

        reasons = table.export(waiting, export, traces)
        kinds = {"escalated": reasons["escalated"], "spot_checks": reasons["spot check"]}
        show_counts({"exported": reasons.total(), **kinds}, output)
        return Exit.DECIDED
    counts = Counter(corrected=0, skipped=0, left=0)
    for item in waiting:
        show_item(item)
        try:
            correction = _prompt(item, source, by)
        except EOFError:
            counts["left"] = 1 + sum(1 for _ in waiting)
            break
        if correction is not None:
            record_corrections(traces, [(item, correction)])
        counts["skipped" if correction is None else "corrected"] += 1
    show_counts(counts, output)
    return Exit.DECIDED


def _prompt(item: ReviewItem, source: str, by: str | None) -> Correction | None:
    """None to skip. An option's own name wins over a number or a command."""
    options, multi = [option for option, _ in ranked_options(item)], item.question.multi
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
        words = typed.split(",") if multi else [typed]
        answer: Any = ",".join(numbered.get(word.strip(), word) for word in words)
        try:
            if command in _VERDICTS:
                return item.correction(None, _VERDICTS[command], source, by)
            return item.correction([] if command == "-" and multi else answer, None, source, by)
        except SolviError as error:
            say(error)
