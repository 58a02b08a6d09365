"""`solvi prompts`."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated

from typer import Option

from solvi_cli.audit.prompts import Previews, RowPrompts
from solvi_cli.cli import options as opt
from solvi_cli.cli.option_groups import with_groups
from solvi_cli.errors import BadRow, Exit
from solvi_cli.models.gateway import Gateway
from solvi_cli.render.console import Output, say
from solvi_cli.render.prompts import show_prompts
from solvi_cli.runtime.job import Job
from solvi_cli.spec.loader import load_spec
from solvi_cli.tables.reader import read_rows
from solvi_cli.tables.row import ReadOptions

_ROWS_ON_A_TERMINAL = 3


@with_groups
def prompts(
    spec: opt.OptionalSpec = None,
    source: opt.InputPath = None,
    most: Annotated[
        int | None,
        Option("--rows", min=1, metavar="N", help="Only the first N rows. On a terminal, 3."),
    ] = None,
    as_json: opt.Json = False,
    *,
    reading: ReadOptions,
) -> Exit:
    """Show the messages that `run` would send. Sends no request.

    Example: solvi prompts spec.yaml rows.jsonl --rows 1
    """
    output = Output(as_json)
    spec, source = opt.spec_and_input(spec, source)
    job = Job(load_spec(spec, Gateway(offline=True)))
    rows, previews = read_rows(source, job.spec.inputs, reading), Previews(job)
    limit = most or (None if output.as_json else _ROWS_ON_A_TERMINAL)
    problems: list[str] = []

    def previewed() -> Iterator[RowPrompts]:
        for row in islice(rows, limit):
            try:
                if row.problem:
                    raise BadRow(row.problem)
                yield previews.of(row)
            except BadRow as error:
                problems.append(f"{row.where}: {error}")
                say(f"solvi: {problems[-1]}")

    show_prompts(previewed(), problems, output)
    if limit and not most and next(rows, None):
        say(f"These are the first {limit} rows; --rows N shows more.")
    return Exit.BAD_INPUT if problems else Exit.DECIDED
