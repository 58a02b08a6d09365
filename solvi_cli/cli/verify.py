"""`solvi verify`."""

from typing import Annotated

from solvi_cli.cli import options as opt
from solvi_cli.cli.parameters import Option
from solvi_cli.cli.report_files import GateFiles
from solvi_cli.errors import Exit
from solvi_cli.render.audit import show_verification
from solvi_cli.render.console import Output
from solvi_cli.render.gate import Finding, Gate
from solvi_cli.trace.reader import TraceReader


def verify(
    paths: opt.TracePaths = None,
    head: Annotated[
        str | None, Option(metavar="HASH", help="A `head` that an earlier verify printed.")
    ] = None,
    junit: opt.Junit = None,
    since: opt.Since = None,
    until: opt.Until = None,
    as_json: opt.Json = False,
) -> Exit:
    """Check that no line of a trace was edited, moved or removed. Runs none of your code.

    Example: solvi verify traces.jsonl --head "$(cat head-kept-elsewhere)"
    """
    output = Output(as_json)
    with GateFiles("verify", junit, None) as files:
        traces = opt.traces_of(paths, since, until)
        found = TraceReader(traces, None if head is None else head.strip().lower()).verify()
        files.add_case("chain", "chain")
        findings = [Finding("chain", "", "line {line}: {why}".format(**p)) for p in found.problems]
        files.write(lambda: Gate(found.ok, "", findings))
    show_verification(found, output)
    return found.exit_code
