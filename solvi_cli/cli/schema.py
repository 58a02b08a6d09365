"""`solvi schema`."""

import json

from solvi_cli.audit.spec_schema import spec_schema
from solvi_cli.cli import options as opt
from solvi_cli.errors import Exit
from solvi_cli.render.console import Output


def schema(as_json: opt.Json = False) -> Exit:
    """Print the JSON Schema of a spec, for an editor's completion and checks.

    Example: solvi schema > spec.schema.json
    """
    output = Output(as_json)
    output.write(json.dumps(spec_schema(), indent=None if output.as_json else 2).encode() + b"\n")
    return Exit.DECIDED
