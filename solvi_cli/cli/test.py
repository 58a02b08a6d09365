"""`solvi test`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from solvi_cli.cli import options as opt
from solvi_cli.cli.option_groups import Models, with_groups
from solvi_cli.cli.parameters import Argument, Option
from solvi_cli.cli.report_files import GateFiles, Markdown
from solvi_cli.errors import Exit
from solvi_cli.evaluate.cases import judged_by_function, run_cases
from solvi_cli.evaluate.judge import with_row_fields
from solvi_cli.render.console import Output
from solvi_cli.render.findings import case_key, cases_gate
from solvi_cli.render.gate import show_gate
from solvi_cli.render.progress import Progress
from solvi_cli.runtime.job import Job
from solvi_cli.spec.loader import load_spec
from solvi_cli.tables.labelled import read_labelled
from solvi_cli.tables.row import ReadOptions
from solvi_cli.values.display import as_text

_DEFAULT_CASES = Path("cases.jsonl")


@with_groups
def test(
    spec: opt.OptionalSpec = None,
    cases: Annotated[
        Path | None,
        Argument(metavar="[CASES]", help="Rows with `expected`; cases.jsonl if left out."),
    ] = None,
    min_pass_rate: Annotated[
        float, Option(min=0, max=1, metavar="SHARE", help="The share of cases that must pass.")
    ] = 1.0,
    label: opt.Label = None,
    question: Annotated[
        str | None, Option(metavar="Q", help="The question that --label answers.")
    ] = None,
    junit: opt.Junit = None,
    markdown: Markdown = None,
    as_json: opt.Json = False,
    *,
    reading: ReadOptions,
    models: Models,
) -> Exit:
    """Check that each case gets its expected result. Writes no trace.

    Example: solvi test spec.yaml cases.jsonl --cache replies --offline --junit test.xml
    """
    output = Output(as_json)
    with (
        GateFiles("test", junit, markdown) as files,
        closing(models.gateway()) as gateway,
        Progress("cases") as progress,
    ):

        def seen(where: str, row_id: object) -> None:
            progress.done += 1
            files.add_case(case_key(where, row_id), as_text(row_id))

        if cases is None and spec in (None, opt.DEFAULT_SPEC):
            spec, cases = opt.DEFAULT_SPEC, _DEFAULT_CASES
        spec, cases = opt.spec_and_input(spec, cases)
        loaded = load_spec(spec, gateway)
        loaded = with_row_fields(loaded, judged_by_function(loaded))
        job = Job(loaded, questions=[question] if question and label else None)
        labelled = read_labelled(cases, job.spec, reading, label, question)
        report = run_cases(job, labelled, min_pass_rate, seen, label)
        files.write(lambda: cases_gate(report))
    if output.as_json:
        counts = {"passed": report.passed, "failed": len(report.failures)}
        ok = report.exit_code == Exit.DECIDED
        output.json({"ok": ok, **counts, "pass_rate": report.pass_rate, **vars(report)})
    else:
        show_gate(cases_gate(report), output)
    return report.exit_code
