"""`solvi export-cache`."""

from itertools import chain
from pathlib import Path
from typing import Annotated

from solvi_cli.cli.parameters import Argument
from solvi_cli.errors import Exit, SolviError
from solvi_cli.models.cache_export import recording_lines
from solvi_cli.render.console import Output


def export_cache(
    cache: Annotated[
        Path,
        Argument(
            metavar="DIR", exists=True, file_okay=False, help="The folder that --cache named."
        ),
    ],
) -> Exit:
    """Print a cache's replies as a recording, which a model can use in place of its server.

    Example: solvi export-cache replies > replies.jsonl
    """
    output, lines = Output(as_json=True), recording_lines(cache)
    if (first := next(lines, None)) is None:
        raise SolviError(f"{cache} holds no reply from a server; fill it with `run --cache`")
    for line in chain([first], lines):
        output.write(line)
    return Exit.DECIDED
