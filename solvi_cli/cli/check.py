"""`solvi check`."""

from typing import Annotated

from solvi_cli.audit.lint import lint
from solvi_cli.cli import options as opt
from solvi_cli.cli.parameters import Option
from solvi_cli.errors import Exit
from solvi_cli.models.gateway import Gateway
from solvi_cli.render.console import Output, say, styled
from solvi_cli.render.graph import as_mermaid
from solvi_cli.spec.loader import load_spec
from solvi_cli.values.display import counted


def check(
    spec: opt.SpecPath = opt.DEFAULT_SPEC,
    strict: Annotated[bool, Option("--strict", help="Exit 1 if there is a warning.")] = False,
    graph: Annotated[bool, Option("--graph", help="Print a Mermaid flowchart.")] = False,
    as_json: opt.Json = False,
) -> Exit:
    """Find mistakes in a spec, and parts that are unused or out of date. Decides no row.

    Example: solvi check spec.yaml --graph > spec.mmd
    """
    output = Output(as_json)
    loaded = load_spec(spec, Gateway(offline=True))
    warnings = lint(loaded)
    lines = [f"{warning['where']}: {warning['why']}" for warning in warnings]
    ok = not (strict and warnings)
    if graph and not as_json:
        output.write(as_mermaid(loaded).encode())
        for line in lines:
            say(line)
    elif output.as_json:
        names = {"inputs": [*loaded.inputs.by_name], "questions": [*loaded.catalog.questions]}
        drawn = {"graph": as_mermaid(loaded)} if graph else {}
        output.json({"ok": ok, "warnings": warnings, **names, **drawn})
    else:
        output.show(*(styled("") + styled("warning ", "yellow") + styled(line) for line in lines))
        inputs = ", ".join(loaded.inputs.by_name) or "none"
        output.show(styled(f"{spec} loads, with {counted(len(lines), 'warning')}", "bold"))
        output.show(styled(f"inputs: {inputs}\nquestions: {', '.join(loaded.catalog.questions)}"))
    return Exit.DECIDED if ok else Exit.GATE_FAILED
