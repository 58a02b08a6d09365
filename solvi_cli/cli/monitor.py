"""`solvi monitor`."""

from contextlib import closing
from typing import Annotated

from solvi_cli.calibrate.guarantees import guaranteed
from solvi_cli.cli import learning_options as learn
from solvi_cli.cli import options as opt
from solvi_cli.cli.parameters import Option
from solvi_cli.cli.report_files import GateFiles, Markdown
from solvi_cli.errors import Exit, SolviError
from solvi_cli.models.gateway import Gateway
from solvi_cli.render.console import Output
from solvi_cli.render.monitor import health_gate, show_health
from solvi_cli.review.monitor import MAX_WAIT, Monitor, withdraw
from solvi_cli.spec.loader import load_spec
from solvi_cli.trace.times import read_time


def monitor(
    spec: opt.SpecPath = opt.DEFAULT_SPEC,
    trace: opt.TraceOption = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Report a broken promise, and leave it in force.")
    ] = False,
    max_wait: Annotated[
        str, Option(metavar="AGE", help="Exit 3 if spot checks this old are not done.")
    ] = MAX_WAIT,
    question: learn.Question = None,
    since: opt.Since = None,
    until: opt.Until = None,
    junit: opt.Junit = None,
    markdown: Markdown = None,
    as_json: opt.Json = False,
) -> Exit:
    """Test each promise against its spot checks, and withdraw one that is broken.

    It also warns when the signal drifts. Run it as often as you like.

    Example: solvi monitor spec.yaml --trace traces.jsonl
    """
    output = Output(as_json)
    with GateFiles("monitor", junit, markdown) as files, closing(Gateway(offline=True)) as gateway:
        loaded = load_spec(spec, gateway, learned=False)
        names = guaranteed(loaded, question, "add one, and run `solvi calibrate`")
        found = Monitor(opt.traces_of(trace, since, until), loaded, _age(max_wait)).update()
        health = {name: found[name] for name in names}
        withdrawn = [] if dry_run else withdraw(loaded, health)
        for name in names:
            files.add_case(name, name)
        files.write(lambda: health_gate(health))
    show_health(health, withdrawn, output)
    if any(found.broken for found in health.values()):
        return Exit.GATE_FAILED
    return Exit.DECIDED if health_gate(health).ok else Exit.NEEDS_PERSON


def _age(text: str) -> str:
    try:
        read_time(text)
    except ValueError:
        raise SolviError(f"--max-wait {text}: give an age, such as 7d, 12h or 0s") from None
    return text
