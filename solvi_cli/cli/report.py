"""`solvi report`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from solvi_cli.cli import options as opt
from solvi_cli.cli.parameters import Option
from solvi_cli.cli.report_files import open_report, refuse_data_file
from solvi_cli.errors import Exit
from solvi_cli.render.console import Output, say, styled
from solvi_cli.values.display import counted

if TYPE_CHECKING:
    from solvi_cli.spec.loader import Spec


def report(
    paths: opt.TracePaths = None,
    path: Annotated[
        Path, Option("--output", "-o", metavar="FILE.html", help="The page to write.")
    ] = Path("report.html"),
    max_rows: Annotated[
        int, Option(min=0, metavar="N", help="The most decisions that the table lists.")
    ] = 100_000,
    max_explained: Annotated[
        int | None,
        Option(min=0, metavar="N", help="The most that open to their explanation, if not all."),
    ] = None,
    spec: Annotated[
        Path | None,
        Option(metavar="FILE", help="Judge promises with this spec's code, as `monitor` does."),
    ] = None,
    since: opt.Since = None,
    until: opt.Until = None,
    as_json: opt.Json = False,
) -> Exit:
    """Write a trace as one self-contained page. Without --spec, it runs none of your code.

    Example: solvi report traces.jsonl -o report.html
    """
    from solvi_cli.render.report import Report

    output = Output(as_json)
    refuse_data_file(path)
    traces = opt.traces_of(paths, since, until)
    with _loaded(spec) if spec else nullcontext() as loaded:
        page = Report(traces, max_rows, max_explained, loaded)
        with open_report(path) as file:
            file.writelines(page.html())
    survey = page.survey
    problems = survey.verification.problems
    if problems:
        say(f"solvi: {traces.describe(problems[0])}; see `solvi verify`")
    counts = {"decisions": survey.decisions, "listed": page.listed, "explained": page.explained}
    if output.as_json:
        ok = survey.exit_code == Exit.DECIDED
        output.json({"ok": ok, "file": str(path), **counts, "problems": problems})
    else:
        extent = f"{page.listed:,} listed, {page.explained:,} explained"
        output.show(styled(f"wrote {path}: {counted(survey.decisions, 'decision')}, {extent}"))
    return survey.exit_code


@contextmanager
def _loaded(spec: Path) -> Iterator["Spec"]:
    from solvi_cli.models.gateway import Gateway
    from solvi_cli.spec.loader import load_spec

    with closing(Gateway(offline=True)) as gateway:
        yield load_spec(spec, gateway, learned=False)
