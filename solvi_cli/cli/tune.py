"""`solvi tune`."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from solvi_cli.cli import options as opt
from solvi_cli.cli.option_groups import Models, with_groups
from solvi_cli.cli.report_files import Html, open_report, refuse_data_file
from solvi_cli.errors import Exit, Outage, SolviError
from solvi_cli.evaluate.judge import Judge, with_row_fields
from solvi_cli.render.console import Output, say
from solvi_cli.render.progress import Progress
from solvi_cli.render.results import usage_text
from solvi_cli.render.tuning import show_tuning
from solvi_cli.runtime.job import Job
from solvi_cli.spec.loader import load_spec
from solvi_cli.tables.labelled import read_labelled
from solvi_cli.tables.row import ReadOptions
from solvi_cli.tune.cases import are_labelled, read_cases
from solvi_cli.tune.output import calibration_reminder, prepare_target, write_tuned
from solvi_cli.tune.parts import groups_to_tune
from solvi_cli.tune.promise import Promise
from solvi_cli.tune.report import heading_of, report_of
from solvi_cli.tune.tuning import Tuning


@with_groups
def tune(
    spec: opt.OptionalSpec = None,
    source: opt.InputPath = None,
    target: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="The spec to write; else none is written."),
    ] = None,
    within: Annotated[
        float, Option(metavar="SHARE", help="How much worse than the reference it may be.")
    ] = 0.02,
    confidence: Annotated[
        float, Option(metavar="SHARE", help="How sure that promise must be.")
    ] = 0.9,
    label: opt.Label = None,
    question: Annotated[
        str | None, Option(metavar="Q", help="Tune only for this question, which --label answers.")
    ] = None,
    no_labels: Annotated[
        bool, Option("--no-labels", help="Match the reference's answers, and ignore any labels.")
    ] = False,
    html: Html = None,
    as_json: opt.Json = False,
    *,
    reading: ReadOptions,
    models: Models,
) -> Exit:
    """Write the cheapest cascade or vote that is shown to be as good as the full one.

    Example: solvi tune spec.yaml labelled.jsonl --within 0.02 --cache replies -o tuned.yaml
    """
    output = Output(as_json)
    spec, source = opt.spec_and_input(spec, source)
    if not 0 < within < 1:
        raise SolviError("--within is a share above 0 and under 1, such as 0.02 for two points")
    if not 0.5 <= confidence < 1:
        raise SolviError("--confidence is a share from 0.5 to under 1, such as 0.9")
    if html:
        refuse_data_file(html)
    with closing(models.gateway()) as gateway:
        loaded = load_spec(spec, gateway)
        if target:
            prepare_target(target, loaded, source)
        names = list(Job(loaded, questions=[question] if question else None).plan.questions)
        groups = groups_to_tune(loaded, names)
        typed = with_row_fields(loaded, names)
        cases = read_cases(typed, read_labelled(source, typed, reading, label, question))
        judges: dict[str, Judge | None] = {}
        for name in (name for group in groups for name in group.questions):
            judge = Judge(typed, name, label, needs_value=True)
            judges[name] = judge if not no_labels and are_labelled(judge, cases) else None
        if label and not no_labels and not any(judges.values()):
            raise SolviError(f"--label {label}: no row of {source} has this field")
        promise = Promise(within, confidence)
        progress = Progress("rows", lambda: len(cases))
        tell_done = partial(setattr, progress, "done")
        tunings = [
            Tuning(typed, parts, cases, {q: judges[q] for q in own}, promise, tell_done)
            for parts, own in groups
        ]
        try:
            with progress:
                results = [tuning.run() for tuning in tunings]
        except Outage as error:
            kept = "the cache has the replies" if models.cache else "--cache DIR keeps the replies"
            raise Outage(f"{error}; nothing was written, and {kept} for a next try") from None
        reminder = calibration_reminder(loaded, target)
        report = report_of(results, reminder)
        if target:
            write_tuned(target, loaded, results, heading_of(report, reminder))
    if gateway.has_costs:
        say(usage_text(gateway.usage))
    if html:
        from solvi_cli.render.tuning_page import tuning_page

        with open_report(html) as file:
            file.writelines(tuning_page(report, spec.name, source.name))
    show_tuning(report, target, output)
    if reminder and output.as_json:
        say(f"solvi: {reminder}")
    return Exit.DECIDED
