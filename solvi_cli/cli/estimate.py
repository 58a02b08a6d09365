"""`solvi estimate`."""

from typing import Annotated

from solvi_cli.batch.estimate import estimate as estimate_batch
from solvi_cli.cli import options as opt
from solvi_cli.cli.option_groups import with_groups
from solvi_cli.cli.parameters import Option
from solvi_cli.errors import Exit
from solvi_cli.models.gateway import Gateway
from solvi_cli.render.console import Output
from solvi_cli.render.estimate import show_estimate
from solvi_cli.runtime.job import Job
from solvi_cli.spec.loader import load_spec
from solvi_cli.tables.reader import read_rows
from solvi_cli.tables.row import ReadOptions


@with_groups
def estimate(
    spec: opt.OptionalSpec = None,
    source: opt.InputPath = None,
    seconds_per_request: Annotated[
        float, Option(min=0, max=86_400, metavar="S", help="How long one request usually takes.")
    ] = 5.0,
    as_json: opt.Json = False,
    *,
    reading: ReadOptions,
) -> Exit:
    """Show the most requests, money and time that `run` could take. Sends no request.

    Example: solvi estimate spec.yaml rows.jsonl --seconds-per-request 2
    """
    output = Output(as_json)
    spec, source = opt.spec_and_input(spec, source)
    job = Job(load_spec(spec, Gateway(offline=True)))
    rows = read_rows(source, job.spec.inputs, reading)
    found = estimate_batch(job, rows, seconds_per_request)
    show_estimate(found, output)
    return Exit.BAD_INPUT if found["bad_rows"] else Exit.DECIDED
