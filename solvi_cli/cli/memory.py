"""`solvi memory`: a memory's cases."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Typer

from solvi_cli.calibrate import cases
from solvi_cli.calibrate.learning import Learner, learn_rows, memories_of
from solvi_cli.cli import learning_options as learn
from solvi_cli.cli import options as opt
from solvi_cli.cli.learning import spec_and_data
from solvi_cli.cli.option_groups import Models, with_groups
from solvi_cli.cli.parameters import Argument, Option
from solvi_cli.errors import Exit
from solvi_cli.render import memory as render
from solvi_cli.render.console import Output
from solvi_cli.render.progress import Progress
from solvi_cli.spec.loader import load_spec
from solvi_cli.tables.labelled import read_labelled
from solvi_cli.tables.reader import estimate_rows, read_rows
from solvi_cli.tables.row import ReadOptions

memory = Typer(
    no_args_is_help=True,
    help="Add, list and remove a memory's cases, and see what it proposes.\n\n"
    "Example: solvi memory add spec.yaml labelled.csv --label team",
)


@memory.command()
@with_groups
def add(
    spec: opt.OptionalSpec = None,
    labelled: learn.Labelled = None,
    source: learn.Source = "human",
    by: learn.By = None,
    question: learn.Question = None,
    label: opt.Label = None,
    restore: Annotated[bool, Option("--restore", help="Also add cases that were removed.")] = False,
    as_json: opt.Json = False,
    *,
    reading: ReadOptions,
    models: Models,
) -> Exit:
    """Store labelled rows as cases. A case that is there already is not added twice.

    Example: solvi memory add spec.yaml labelled.jsonl --source human
    """
    output = Output(as_json)
    spec, labelled = opt.spec_and_input(spec, labelled)
    with spec_and_data(spec, models) as (loaded, data):
        memories = memories_of(loaded, question)
        names = {memory.question.name for memory in memories}
        only = names.pop() if len(names) == 1 else None
        rows = read_labelled(labelled, loaded, reading, label, only)
        with Progress("rows", partial(estimate_rows, labelled)) as progress:
            learners = [Learner(loaded, memory, data, progress.advance) for memory in memories]
            results = learn_rows(learners, list(rows), source, by, restore)
    render.show_learned(results, output)
    return Exit.worst(learned.exit_code for learned in results.values())


@memory.command("learn")
@with_groups
def learn_corrections(
    spec: opt.SpecPath = opt.DEFAULT_SPEC,
    trace: opt.TraceOption = None,
    since: opt.Since = None,
    until: opt.Until = None,
    question: learn.Question = None,
    as_json: opt.Json = False,
    *,
    models: Models,
) -> Exit:
    """Store a trace's corrections as cases, and leave the threshold as it is.

    Example: solvi memory learn spec.yaml --trace traces.jsonl
    """
    output = Output(as_json)
    with spec_and_data(spec, models) as (loaded, data), Progress("corrections") as progress:
        traces = opt.traces_of(trace, since, until)
        results = {
            memory.name: Learner(loaded, memory, data, progress.advance).from_trace(traces)
            for memory in memories_of(loaded, question)
        }
    render.show_learned(results, output)
    return Exit.worst(learned.exit_code for learned in results.values())


@memory.command("list")
def list_cases(
    spec: opt.SpecPath = opt.DEFAULT_SPEC,
    question: learn.Question = None,
    as_json: opt.Json = False,
) -> Exit:
    """Show the cases, and the promise in force.

    Example: solvi memory list | jq -r '.team.cases[].id'
    """
    output = Output(as_json)
    render.show_cases(memories_of(load_spec(spec, learned=False), question), output)
    return Exit.DECIDED


@memory.command()
def remove(
    names: Annotated[
        list[str],
        Argument(metavar="[SPEC] CASE...", help="Ids of cases, or of the records they correct."),
    ],
    question: learn.Question = None,
    as_json: opt.Json = False,
) -> Exit:
    """Forget cases. Learning from the same trace or file does not bring them back.

    Example: solvi memory remove spec.yaml 5be1c0de
    """
    output = Output(as_json)
    has_spec = len(names) > 1 and (Path(names[0]).exists() or Path(names[0]).suffix != "")
    loaded = load_spec(Path(names[0]) if has_spec else opt.DEFAULT_SPEC, learned=False)
    render.show_removed(cases.remove(memories_of(loaded, question), names[has_spec:]), output)
    return Exit.DECIDED


@memory.command()
@with_groups
def propose(
    spec: opt.OptionalSpec = None,
    source: opt.InputPath = None,
    question: learn.Question = None,
    as_json: opt.Json = False,
    *,
    reading: ReadOptions,
    models: Models,
) -> Exit:
    """Show what the memory proposes for each row, and the cases behind it. Nothing is recorded.

    Example: solvi memory propose spec.yaml rows.jsonl | jq .proposal
    """
    output = Output(as_json)
    spec, source = opt.spec_and_input(spec, source)
    codes = set()
    with closing(models.gateway()) as gateway:
        loaded = load_spec(spec, gateway)
        rows = read_rows(source, loaded.inputs, reading)
        for proposal, code in cases.proposals(loaded, memories_of(loaded, question), rows):
            render.show_proposal(proposal, output)
            codes.add(code)
    return Exit.worst(codes)


@memory.command()
@with_groups
def rebuild(
    spec: opt.SpecPath = opt.DEFAULT_SPEC,
    question: learn.Question = None,
    as_json: opt.Json = False,
    *,
    models: Models,
) -> Exit:
    """After the decider has changed, have it read every case anew. Calibrate again afterwards.

    Example: solvi memory rebuild spec.yaml && solvi calibrate-memory
    """
    output = Output(as_json)
    with (
        spec_and_data(spec, models, learned=False) as (loaded, data),
        Progress("cases") as progress,
    ):
        counts = {
            memory.name: cases.rebuild(loaded, memory, data, progress.advance)
            for memory in memories_of(loaded, question)
        }
    render.show_rebuilt(counts, output)
    return Exit.DECIDED
