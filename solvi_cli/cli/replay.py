"""`solvi replay`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from solvi_cli.audit.replay import replay as replay_trace
from solvi_cli.cli import options as opt
from solvi_cli.errors import Exit
from solvi_cli.render.audit import show_replay
from solvi_cli.render.console import Output, say


def replay(
    traces: opt.Traces = opt.DEFAULT_TRACE,
    spec: Annotated[
        Path | None, Option(metavar="FILE", help="Use this spec, not the one each run names.")
    ] = None,
    rerun: Annotated[
        bool, Option("--rerun", help="Ask the models again, in place of the recorded replies.")
    ] = False,
    as_json: opt.Json = False,
) -> Exit:
    """Verify a trace, then recompute every decision without calling a model.

    Example: solvi replay traces.jsonl --spec spec.yaml
    """
    output = Output(as_json)
    report = replay_trace(traces, spec, rerun)
    if output.as_json and report.specs:
        say(f"replayed with {', '.join(report.specs)}")
    show_replay(report, output)
    return report.exit_code
