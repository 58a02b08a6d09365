"""`solvi calibrate`."""

from contextlib import closing
from functools import partial

from solvi_cli.calibrate.guarantees import calibrate_guarantees, guaranteed, with_row_fields
from solvi_cli.cli import learning_options as learn
from solvi_cli.cli import options as opt
from solvi_cli.cli.option_groups import Models, with_groups
from solvi_cli.errors import Exit
from solvi_cli.render.calibration import show_guarantees
from solvi_cli.render.console import Output
from solvi_cli.render.progress import Progress
from solvi_cli.spec.loader import load_spec
from solvi_cli.tables.labelled import read_labelled
from solvi_cli.tables.reader import estimate_rows
from solvi_cli.tables.row import ReadOptions


@with_groups
def calibrate(
    spec: opt.OptionalSpec = None,
    labelled: learn.Labelled = None,
    question: learn.Question = None,
    label: opt.Label = None,
    as_json: opt.Json = False,
    *,
    reading: ReadOptions,
    models: Models,
) -> Exit:
    """Set each guarantee's threshold from labelled rows, and save it beside the spec.

    Example: solvi calibrate spec.yaml labelled.csv --label team
    """
    output = Output(as_json)
    spec, labelled = opt.spec_and_input(spec, labelled)
    with closing(models.gateway()) as gateway:
        loaded = load_spec(spec, gateway)
        names = guaranteed(loaded, question)
        loaded = with_row_fields(loaded, names)
        only = names[0] if len(names) == 1 else None
        rows = read_labelled(labelled, loaded, reading, label, only)
        with Progress("rows", partial(estimate_rows, labelled)) as progress:
            results = calibrate_guarantees(loaded, names, rows, label, progress.advance)
    show_guarantees(results, output)
    return Exit.DECIDED
