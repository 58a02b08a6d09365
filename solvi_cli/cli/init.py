"""`solvi init`."""

import os
from pathlib import Path
from typing import Annotated

from solvi_cli.cli import options as opt
from solvi_cli.cli.parameters import Argument, Option
from solvi_cli.errors import Exit, SolviError, suggest
from solvi_cli.render.console import Output, styled

_PACKAGE = Path(__file__).parent.parent
_WORKFLOW = Path(".github/workflows/solvi.yml")


def _templates() -> dict[str, Path]:
    """The ready specs. A wheel holds them inside the package, a checkout beside it."""
    packaged = _PACKAGE / "templates" / "specs"
    folder = packaged if packaged.is_dir() else _PACKAGE.parent / "specs"
    return {spec.parent.name: spec.parent for spec in sorted(folder.glob("*/spec.yaml"))}


def init(
    template: Annotated[
        str,
        Argument(
            metavar="[TEMPLATE]",
            help=f"A ready spec: {', '.join(_templates())}.",
            autocompletion=lambda: list(_templates()),
        ),
    ] = "leave",
    into: Annotated[Path, Option(metavar="DIR", help="The folder to write into.")] = Path(),
    as_json: opt.Json = False,
) -> Exit:
    """Write a working spec, its Python, its cases and a CI workflow. Overwrites nothing.

    Example: solvi init sql --into text-to-sql
    """
    output = Output(as_json)
    templates = _templates()
    if template not in templates:
        raise SolviError(f"there is no template '{template}'{suggest(template, templates)}")
    files = {
        into / source.name: source
        for source in sorted(templates[template].iterdir())
        if source.is_file() and not source.name.startswith("traces.jsonl")
    }
    files[into / _WORKFLOW] = _PACKAGE / "templates" / "workflow.yml"
    if taken := [str(path) for path in files if os.path.lexists(path)]:
        raise SolviError(
            f"nothing was written, as this would replace {', '.join(taken)}; "
            "name another folder with --into"
        )
    (into / _WORKFLOW).parent.mkdir(parents=True, exist_ok=True)
    for path, source in files.items():
        with path.open("xb") as file:
            file.write(source.read_bytes())
    if output.as_json:
        output.json({"ok": True, "template": template, "files": list(map(str, files))})
    else:
        output.show(*(styled("wrote ", "dim") + styled(path) for path in files))
        output.show(styled(f"\nNext: solvi run {into / 'spec.yaml'} {into / 'cases.jsonl'}"))
    return Exit.DECIDED
