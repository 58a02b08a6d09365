"""`solvi calibrate-memory`."""

from typing import Annotated

from solvi_cli.calibrate.learning import Learner, memories_of
from solvi_cli.calibrate.memory import calibrate_memory as set_threshold
from solvi_cli.cli import learning_options as learn
from solvi_cli.cli import options as opt
from solvi_cli.cli.learning import spec_and_data
from solvi_cli.cli.option_groups import Models, with_groups
from solvi_cli.cli.parameters import Option
from solvi_cli.errors import Exit, Outage, SolviError
from solvi_cli.render.calibration import show_memory_calibrations
from solvi_cli.render.console import Output, say
from solvi_cli.render.progress import Progress


@with_groups
def calibrate_memory(
    spec: opt.SpecPath = opt.DEFAULT_SPEC,
    max_risk: Annotated[
        float | None,
        Option(metavar="R", help="The share of all inputs that may get a wrong proposal; 0.05."),
    ] = None,
    max_error: Annotated[
        float | None,
        Option(metavar="E", help="In its place: the share of its answers that may be wrong."),
    ] = None,
    tune: Annotated[
        bool | None,
        Option(
            "--tune/--no-tune",
            help="Also choose radius, k, text weight and agreement; or go back to the spec's.",
        ),
    ] = None,
    trace: opt.TraceOption = None,
    since: opt.Since = None,
    until: opt.Until = None,
    question: learn.Question = None,
    as_json: opt.Json = False,
    *,
    models: Models,
) -> Exit:
    """Learn a trace's corrections, then set each memory's abstain threshold.

    Tuned settings and a --max-error are kept from the last time, unless you say otherwise.

    Example: solvi calibrate-memory --max-risk 0.05 --tune
    """
    output = Output(as_json)
    if max_risk is not None and max_error is not None:
        raise SolviError("give --max-risk or --max-error, not both")
    for flag, share in ("--max-risk", max_risk), ("--max-error", max_error):
        if share is not None and not 0 < share < 1:
            raise SolviError(f"{flag} {share:g}: give a share between 0 and 1, such as 0.05")
    for absent in (path for path in trace or () if not path.exists()):
        say(f"{absent} does not exist, so no corrections are learned from it")
    present = [path for path in trace or [opt.DEFAULT_TRACE] if path.exists()]
    traces = opt.traces_of(present, since, until) if present else None
    results = {}
    with spec_and_data(spec, models) as (loaded, data):
        for memory in memories_of(loaded, question):
            with Progress("corrections") as progress:
                learner = Learner(loaded, memory, data, progress.advance)
                learned = learner.from_trace(traces) if traces else learner.store()
                if learned.outage:
                    raise Outage(f"{learned.outage}; no threshold was set, so run this again")
                progress.detail = f"calibrating on {learned.n:,} cases"
                results[memory.name] = set_threshold(memory, max_risk, max_error, tune), learned
    show_memory_calibrations(results, output)
    return Exit.DECIDED
