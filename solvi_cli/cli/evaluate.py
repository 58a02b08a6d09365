"""`solvi evaluate`."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from msgspec.structs import replace
from typer import Argument, Option

from solvi_cli.batch.tracking import Tracker, journal_for
from solvi_cli.binding.data_reads import DataReads
from solvi_cli.cli import options as opt
from solvi_cli.cli.option_groups import Models, with_groups
from solvi_cli.cli.report_files import GateFiles, Html, Markdown, open_report, refuse_data_file
from solvi_cli.errors import Exit, SolviError
from solvi_cli.evaluate.evaluation import Evaluation, Limit
from solvi_cli.evaluate.judge import judged_alike, with_row_fields
from solvi_cli.evaluate.scores import Scores
from solvi_cli.evaluate.scoring import EvaluationJob, Scorer
from solvi_cli.render.console import Output, say
from solvi_cli.render.evaluation import evaluation_gate, evaluation_json, gate_key
from solvi_cli.render.gate import show_gate
from solvi_cli.render.progress import Progress
from solvi_cli.render.results import Printer, usage_text
from solvi_cli.spec.data import spec_data
from solvi_cli.spec.loader import Spec, load_spec
from solvi_cli.tables.labelled import read_labelled
from solvi_cli.tables.reader import estimate_rows
from solvi_cli.tables.row import ReadOptions
from solvi_cli.tables.source import STDIN

_GATES = "Gates: exit 1 unless they hold for every question"


def _limit(help: str) -> Any:
    return Option(min=0, max=1, metavar="SHARE", help=help, rich_help_panel=_GATES)


@with_groups
def evaluate(
    spec: opt.OptionalSpec = None,
    labelled: Annotated[
        Path | None, Argument(metavar="LABELLED", help="Rows with their right answers.")
    ] = None,
    against: Annotated[
        Path | None, Option(metavar="OTHER_SPEC", help="Compare with this spec, row by row.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Also count by this field, or by this fact.")
    ] = None,
    label: opt.Label = None,
    question: Annotated[
        str | None, Option(metavar="Q", help="Evaluate only this question, which --label answers.")
    ] = None,
    trace: opt.TraceToWrite = opt.DEFAULT_TRACE,
    no_trace: opt.NoTrace = False,
    resume: opt.Resume = False,
    min_accuracy: Annotated[float | None, _limit("The least share of rows that is right.")] = None,
    max_error: Annotated[float | None, _limit("The most wrong answers, of those given.")] = None,
    max_risk: Annotated[float | None, _limit("The most wrong answers, of all rows.")] = None,
    max_escalated: Annotated[float | None, _limit("The most rows that go to a person.")] = None,
    not_worse: Annotated[
        bool,
        Option(
            "--not-worse", help="Not significantly worse than OTHER_SPEC.", rich_help_panel=_GATES
        ),
    ] = False,
    html: Html = None,
    markdown: Markdown = None,
    junit: opt.Junit = None,
    as_json: opt.Json = False,
    *,
    reading: ReadOptions,
    models: Models,
) -> Exit:
    """Decide labelled rows, and count the right, the wrong and the escalated, and what they cost.

    Example: solvi evaluate spec.yaml labelled.csv --label team --against old.yaml --by language
    """
    output = Output(as_json)
    spec, source = opt.spec_and_input(spec, labelled)
    given = (
        ("--min-accuracy", "accuracy", min_accuracy),
        ("--max-error", "error", max_error),
        ("--max-risk", "risk", max_risk),
        ("--max-escalated", "escalation", max_escalated),
    )
    limits = [Limit(option, share, value) for option, share, value in given if value is not None]
    kept_in = None if no_trace else trace
    opt.refuse_trace_clashes(source, kept_in, resume)
    if not_worse and against is None:
        raise SolviError("--not-worse compares two specs; add --against OTHER_SPEC")
    if against and (source == STDIN or source.is_fifo()):
        raise SolviError("--against reads LABELLED once for each spec, so give a file")
    if html:
        refuse_data_file(html)
    with (
        GateFiles("evaluate", junit, markdown) as files,
        closing(models.gateway()) as gateway,
        closing(DataReads()) as reads,
    ):

        def scorer(loaded: Spec, questions: list[str] | None, trace: Path | None) -> Scorer:
            job = EvaluationJob(loaded, questions=questions)
            tracker = None
            if trace:
                tracker = Tracker(job, spec_data(loaded, reads), journal_for(job, trace), resume)
            return Scorer(job, tracker, label, by)

        def scores_of(scorer: Scorer, trace: Path | None) -> Scores:
            # The labels are those of SPEC's questions, whichever spec's inputs the rows are.
            reader = replace(loaded, inputs=scorer.job.spec.inputs)
            rows = read_labelled(source, reader, reading, label, question)
            with Progress("rows", partial(estimate_rows, source)) as progress:
                complain = Printer(output.write, progress, None).complain
                scores = scorer.score(rows, trace, against is not None, progress.advance, complain)
            scores.add_overhead(gateway.governor.take_overhead())
            return scores

        loaded, theirs = load_spec(spec, gateway), None
        asked = [question] if question else None
        # Apart, so that a row's id names one decision in each.
        other_trace = against and kept_in and kept_in.with_stem(f"{kept_in.stem}.against")
        if against:
            loaded, other = judged_alike(loaded, load_spec(against, gateway))
            shared = [q for q in asked or loaded.catalog.questions if q in other.catalog.questions]
            if not shared:
                raise SolviError(f"{spec} and {against} have no question in common")
            theirs = scorer(other, shared, other_trace)
        else:
            loaded = with_row_fields(loaded, loaded.catalog.questions)
        scores = scores_of(scorer(loaded, asked, kept_in), kept_in)
        found = Evaluation(spec, kept_in, scores, by, limits, not_worse, against, other_trace)
        if theirs and scores.rows and not scores.halted:
            found.other = scores_of(theirs, other_trace)
        if gateway.has_costs:
            say(usage_text(gateway.usage))
        for gate in found.gates:
            files.add_case(gate_key(gate), gate_key(gate))
        files.write(lambda: evaluation_gate(found))
    if html:
        from solvi_cli.render.evaluation_page import evaluation_page

        with open_report(html) as file:
            file.writelines(evaluation_page(found, source.name))
    if output.as_json:
        output.json(evaluation_json(found))
    else:
        show_gate(evaluation_gate(found), output)
    return found.exit_code
