"""`solvi explain`."""

from pathlib import Path
from typing import Annotated

from solvi_cli.audit.explanation import explanation_of
from solvi_cli.cli import options as opt
from solvi_cli.cli.parameters import Argument, Option
from solvi_cli.errors import Exit
from solvi_cli.render.console import Output
from solvi_cli.trace.lookup import find_corrections, find_decision


def explain(
    names: Annotated[
        list[str],
        Argument(
            metavar="[TRACES...] ID",
            help="Traces, if not traces.jsonl; then a row's id, or the start of a `record`.",
        ),
    ],
    as_text: Annotated[
        bool, Option("--text", help="Print what a terminal would show, even into a pipe.")
    ] = False,
    since: opt.Since = None,
    until: opt.Until = None,
    as_json: opt.Json = False,
) -> Exit:
    """Show one decision whole, from its input to its cost. Runs none of your code.

    Example: solvi explain traces.jsonl 9f2c41
    """
    output = Output(as_json)
    *paths, decision_id = names
    traces = opt.traces_of(list(map(Path, paths)), since, until)
    header, decision = find_decision(traces, decision_id)
    found = explanation_of(header, decision, find_corrections(traces, decision["hash"]))
    if as_json or (output.as_json and not as_text):
        output.json(found)
    else:
        from solvi_cli.render.explanation import in_terminal

        output.show(in_terminal(found, output.console), laid_out=True)
    return Exit.DECIDED
