"""`solvi diff`."""

from pathlib import Path
from typing import Annotated

from solvi_cli.audit.diff import diff as diff_trace
from solvi_cli.audit.flips import Approvals
from solvi_cli.cli import options as opt
from solvi_cli.cli.parameters import Argument, Option
from solvi_cli.cli.report_files import GateFiles, Markdown
from solvi_cli.errors import Exit
from solvi_cli.render.console import Output
from solvi_cli.render.findings import diff_gate
from solvi_cli.render.gate import show_gate
from solvi_cli.render.progress import Progress
from solvi_cli.trace.opening import is_trace
from solvi_cli.trace.records import Decision
from solvi_cli.trace.sidecars import is_sidecar
from solvi_cli.values.display import as_text, shown


def diff(
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="[TRACES...] [SPEC]", help="If left out, traces.jsonl and spec.yaml."),
    ] = None,
    allow: Annotated[
        Path | None,
        Option(metavar="FILE", help="Approved flips: rows of `id`, `question` and `now`."),
    ] = None,
    junit: opt.Junit = None,
    markdown: Markdown = None,
    since: opt.Since = None,
    until: opt.Until = None,
    as_json: opt.Json = False,
) -> Exit:
    """Show which stored decisions a spec would make differently. Calls no model.

    Example: solvi diff traces.jsonl spec.yaml --allow approved.jsonl
    """
    output = Output(as_json)
    with GateFiles("diff", junit, markdown) as files, Progress("decisions") as progress:

        def seen(stored: Decision) -> None:
            progress.done += 1
            if junit:
                files.add_case(stored["hash"], as_text(shown(stored["id"])))

        named, spec = _traces_and_spec(paths or [])
        report = diff_trace(opt.traces_of(named, since, until), spec, Approvals(allow), seen)
        files.write(lambda: diff_gate(report))
    if output.as_json:
        output.json({"ok": report.ok, **vars(report), "summary": report.summary})
    else:
        show_gate(diff_gate(report), output)
    return report.exit_code


def _traces_and_spec(paths: list[Path]) -> tuple[list[Path], Path]:
    if len(paths) < 2 or is_trace(paths[-1]) or is_sidecar(paths[-1]):
        return paths, opt.DEFAULT_SPEC
    return paths[:-1], paths[-1]
