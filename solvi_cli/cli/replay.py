"""`solvi replay`."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Annotated

from solvi_cli.audit.replay import Checker, Replayer, check_here
from solvi_cli.audit.replay import replay as replay_trace
from solvi_cli.audit.replay_in_pool import check_in_pool
from solvi_cli.batch.remote.opening import open_pool
from solvi_cli.cli import options as opt
from solvi_cli.cli.parameters import Option
from solvi_cli.cli.report_files import GateFiles, Markdown
from solvi_cli.errors import Exit
from solvi_cli.render.audit import show_replay
from solvi_cli.render.console import Output, say
from solvi_cli.render.findings import replay_gate
from solvi_cli.trace.line import Line
from solvi_cli.values.display import as_text, shown


def replay(
    paths: opt.TracePaths = None,
    spec: opt.OtherSpec = None,
    rerun: Annotated[
        bool, Option("--rerun", help="Ask the models again, in place of the recorded replies.")
    ] = False,
    junit: opt.Junit = None,
    markdown: Markdown = None,
    since: opt.Since = None,
    until: opt.Until = None,
    as_json: opt.Json = False,
    jobs: opt.Jobs = 1,
    cluster: opt.Cluster = None,
) -> Exit:
    """Verify a trace, then recompute every decision without calling a model.

    Example: solvi replay traces.jsonl --spec spec.yaml --junit replay.xml
    """
    output = Output(as_json)
    with GateFiles("replay", junit, markdown) as files:
        traces = opt.traces_of(paths, since, until)
        with open_pool(jobs, cluster) as pool:
            checker: Checker = partial(check_in_pool, pool, rerun) if pool else check_here
            report = replay_trace(
                traces, spec, rerun, _listing(checker, files) if junit else checker
            )
        files.write(lambda: replay_gate(report))
    if output.as_json and report.specs:
        say(f"replayed with {', '.join(report.specs)}")
    show_replay(report, output)
    return report.exit_code


def _listing(checker: Checker, files: GateFiles) -> Checker:
    def listed(lines: Iterable[tuple[Replayer, Line]]) -> Iterator[tuple[Replayer, Line]]:
        for replayer, line in lines:
            name = line.hash
            with suppress(KeyError, ValueError):  # an edited line is named by its hash
                name = as_text(shown(line.record()["id"]))
            files.add_case(line.hash, name)
            yield replayer, line

    return lambda lines: checker(listed(lines))
