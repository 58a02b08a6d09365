"""`solvi erase`."""

from pathlib import Path
from typing import Annotated

from solvi_cli.cli import options as opt
from solvi_cli.cli.parameters import Option
from solvi_cli.erasure.criteria import Criteria
from solvi_cli.erasure.erase import Erasure
from solvi_cli.erasure.scope import Scope
from solvi_cli.errors import Exit
from solvi_cli.render.console import Output
from solvi_cli.render.erasure import show_erasure


def erase(
    paths: opt.NamedTraces,
    where: Annotated[
        list[str] | None,
        Option(metavar="FIELD=VALUE", help="Rows with this value; may be repeated."),
    ] = None,
    ids: Annotated[
        list[str] | None,
        Option("--id", metavar="ID", help="A row's id, or a `record`; may be repeated."),
    ] = None,
    spec: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also search this spec's memories. Runs its Python."),
    ] = None,
    cache: Annotated[
        list[Path] | None,
        Option(exists=True, file_okay=False, metavar="DIR", help="Also search this cache."),
    ] = None,
    since: opt.Since = None,
    until: opt.Until = None,
    by: Annotated[str | None, Option(metavar="WHO", help="Who erased, for the record.")] = None,
    wait: Annotated[
        float, Option(min=0, metavar="SECONDS", help="How long to wait for rows in flight.")
    ] = 30,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show what matches, and change nothing.")
    ] = False,
    as_json: opt.Json = False,
) -> Exit:
    """Erase decisions for good, with their corrections, memory cases and cached replies.

    Example: solvi erase traces.jsonl* --where customer=c-1042 --dry-run
    """
    output = Output(as_json)
    traces = opt.traces_of(paths, since, until)
    criteria = Criteria(traces, where or [], ids or [])
    erasure = Erasure(Scope(traces, criteria, _memories_of(spec) if spec else [], cache or []))
    report = erasure.rehearse() if dry_run else erasure.run(by, wait)
    show_erasure(report, dry_run, output)
    return report.exit_code


def _memories_of(spec: Path) -> list[Path]:
    from solvi_cli.spec.loader import load_spec

    return load_spec(spec, recorded_env={}, learned=False).memory_files
