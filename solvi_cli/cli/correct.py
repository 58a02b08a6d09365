"""`solvi correct`."""

from typing import Annotated

from typer import Option

from solvi_cli.cli import learning_options as learn
from solvi_cli.cli import options as opt
from solvi_cli.errors import Exit, SolviError
from solvi_cli.render.console import Output
from solvi_cli.render.review import show_correction
from solvi_cli.review.corrections import Corrector
from solvi_cli.trace.lookup import find_decision


def correct(
    paths: opt.NamedTraces,
    decision_id: opt.DecisionId,
    question: learn.Question = None,
    answer: Annotated[
        str | None, Option(metavar="A", help="The right answer; for a set, with commas.")
    ] = None,
    right: Annotated[
        bool, Option("--right", help="Record that the answer that was given is right.")
    ] = False,
    source: learn.Source = "human",
    by: learn.By = None,
    spec: opt.OtherSpec = None,
    since: opt.Since = None,
    until: opt.Until = None,
    as_json: opt.Json = False,
) -> Exit:
    """Record what a decision's answer should have been, or that it was right.

    Example: solvi correct traces.jsonl 9f2c --question team --answer billing --by support
    """
    output = Output(as_json)
    if right == (answer is not None):
        raise SolviError("give either --answer ANSWER, or --right to confirm the answer given")
    traces = opt.traces_of(paths, since, until)
    corrector = Corrector(traces, spec, source, by)
    header, decision = find_decision(traces, decision_id)
    asked = corrector.question(header, decision, question)
    label = decision["answers"][asked.name]["answer"] if right else answer
    if label is None:
        raise SolviError(f"'{asked.name}' abstained, so there is nothing to confirm; give --answer")
    show_correction(corrector.record(header, decision, asked, label), output)
    return Exit.DECIDED
