"""`solvi calibrate`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from solvi_cli.calibrate.guarantees import guaranteed, save
from solvi_cli.calibrate.labelled_file import from_labelled
from solvi_cli.cli import learning_options as learn
from solvi_cli.cli import options as opt
from solvi_cli.cli.learning import spec_and_data
from solvi_cli.cli.option_groups import Models, with_groups
from solvi_cli.cli.parameters import Option
from solvi_cli.errors import Exit, SolviError
from solvi_cli.render.calibration import show_guarantees
from solvi_cli.render.console import Output
from solvi_cli.render.progress import Progress
from solvi_cli.tables.reader import estimate_rows
from solvi_cli.tables.row import ReadOptions


@with_groups
def calibrate(
    spec: opt.OptionalSpec = None,
    labelled: learn.Labelled = None,
    trace: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="In place of LABELLED: a trace with reviews; may be repeated."),
    ] = None,
    since: opt.Since = None,
    until: opt.Until = None,
    question: learn.Question = None,
    label: opt.Label = None,
    as_json: opt.Json = False,
    *,
    reading: ReadOptions,
    models: Models,
) -> Exit:
    """Set each guarantee's threshold from labelled rows, or from a trace's reviews.

    Example: solvi calibrate spec.yaml labelled.csv --label team
    """
    output = Output(as_json)
    if trace and (
        labelled or label or (spec and spec.suffix not in ("", ".yaml", ".yml", ".json"))
    ):
        raise SolviError("give labelled rows or --trace, not both")
    if not trace:
        if since or until:
            raise SolviError("--since and --until choose among the rows of a --trace")
        if spec is None:
            raise SolviError("give a file of labelled rows, or --trace and a trace with reviews")
        spec, labelled = opt.spec_and_input(spec, labelled)
    with spec_and_data(spec or opt.DEFAULT_SPEC, models) as (loaded, data):
        names = guaranteed(loaded, question, "for a memory, use `solvi calibrate-memory`")
        if labelled:
            with Progress("rows", partial(estimate_rows, labelled)) as progress:
                results = from_labelled(loaded, names, labelled, reading, label, progress.advance)
        else:
            from solvi_cli.calibrate.reviewed_trace import from_trace

            traces = opt.traces_of(trace, since, until)
            with Progress("rows") as progress:
                results = from_trace(loaded, names, traces, progress.advance)
        save(loaded, results, data)
    show_guarantees(results, output)
    return Exit.DECIDED
