"""`solvi correct`."""

from pathlib import Path
from typing import Annotated

from solvi_cli.cli import learning_options as learn
from solvi_cli.cli import options as opt
from solvi_cli.cli.option_groups import with_groups
from solvi_cli.cli.parameters import Argument, Option
from solvi_cli.errors import Exit, SolviError
from solvi_cli.features.memory.case import require_trusted
from solvi_cli.render.console import Output, say
from solvi_cli.render.review import show_correction, show_counts, warn_of_replaced
from solvi_cli.review.corrections import disagree, standing, undoing
from solvi_cli.review.item import ReviewItem
from solvi_cli.review.questions import RecordedQuestions
from solvi_cli.review.recording import recording
from solvi_cli.tables.row import ReadOptions
from solvi_cli.trace.lookup import find_corrections, find_decision
from solvi_cli.trace.opening import is_trace


@with_groups
def correct(
    names: Annotated[
        list[str] | None,
        Argument(
            metavar="[TRACES...] [ID]",
            help="Traces, if not traces.jsonl; then a row's id, or the start of a `record`.",
        ),
    ] = None,
    question: learn.Question = None,
    answer: Annotated[
        str | None, Option(metavar="A", help="The right answer; for a set, with commas.")
    ] = None,
    right: Annotated[
        bool, Option("--right", help="The answer that was given, or withheld, is right.")
    ] = False,
    wrong: Annotated[
        bool, Option("--wrong", help="The answer or returned value is wrong, and no option fits.")
    ] = False,
    undo: Annotated[bool, Option("--undo", help="Take back the last correction.")] = False,
    table: Annotated[
        Path | None,
        Option(
            "--from",
            metavar="FILE",
            help="In place of ID: rows of record, question, by, and answer or right.",
        ),
    ] = None,
    note: Annotated[
        str | None, Option(metavar="TEXT", help="Keep this with the correction.")
    ] = None,
    source: learn.Source = "human",
    by: learn.By = None,
    spec: opt.OtherSpec = None,
    since: opt.Since = None,
    until: opt.Until = None,
    as_json: opt.Json = False,
    *,
    reading: ReadOptions,
) -> Exit:
    """Record what a decision's answer should have been, or that it was right.

    Example: solvi correct traces.jsonl 9f2c --question team --answer billing --by support
    """
    output, names = Output(as_json), names or []
    if [answer is not None, right, wrong, undo, table is not None].count(True) != 1:
        raise SolviError("give one of --answer ANSWER, --right, --wrong, --undo and --from FILE")
    if note and (undo or table):
        raise SolviError("--note goes with --answer, --right or --wrong")
    require_trusted(source)
    questions = RecordedQuestions(spec)
    if table is not None:
        from solvi_cli.review.table import import_corrections, read_corrections

        traces = opt.traces_of(list(map(Path, names)), since, until)
        rows = read_corrections(table, reading)
        counts = vars(import_corrections(rows, traces, questions, source, question, by))
        for earlier in counts.pop("replaced"):
            warn_of_replaced(earlier)
        if counts["skipped"] and not counts["recorded"] + counts["unchanged"]:
            say(f"warning: no row of {table} has an `answer` or a `right`, so nothing was recorded")
        show_counts(counts, output)
        return Exit.DECIDED
    if not names or (len(names) == 1 and is_trace(Path(names[0]))):
        raise SolviError("give a decision's ID, as in: solvi correct traces.jsonl 9f2c")
    traces = opt.traces_of(list(map(Path, names[:-1])), since, until)
    with recording(traces) as record:
        header, decision = find_decision(traces, names[-1])
        item = ReviewItem(header, decision, questions.of(header, decision, question))
        name, made = item.question.name, find_corrections(traces, decision["hash"])
        history = [each for each in made if each["question"] == name]
        earlier = standing(history)
        if not undo:
            correction = item.correction(answer, right if answer is None else None, source, by)
        elif earlier:
            correction = undoing(history, by)
        else:
            raise SolviError(f"that decision has no correction of '{name}' to undo")
        if note:
            correction["note"] = note
        record([(item, correction)])
    if earlier and not undo and disagree(earlier, correction):
        warn_of_replaced(earlier)
    show_correction(item, correction, output)
    return Exit.DECIDED
