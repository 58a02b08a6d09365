"""`solvi mcp`."""

from solvi_cli.cli import options as opt
from solvi_cli.cli import serve_options as served
from solvi_cli.cli.option_groups import Models, with_groups
from solvi_cli.errors import Exit, import_extra
from solvi_cli.models.governor import Governor
from solvi_cli.render.console import Output


@with_groups
def mcp(
    spec: opt.SpecPath = opt.DEFAULT_SPEC,
    trace: opt.TraceToWrite = opt.DEFAULT_TRACE,
    question: opt.Questions = None,
    allow: served.Allow = None,
    timeout: served.Timeout = served.DEFAULT_TIMEOUT,
    *,
    models: Models,
) -> Exit:
    """Offer the spec to an agent as an MCP tool, on standard input and output.

    Example: solvi mcp spec.yaml --trace traces.jsonl
    """
    output = Output()
    output.used = True  # it carries MCP alone, so a failure prints no object there
    import_extra("mcp", extra="mcp")
    import asyncio

    from solvi_cli.server.live_spec import LiveSpec
    from solvi_cli.server.logs import log
    from solvi_cli.server.mcp_tool import SpecTool, take_over_stdin

    requests = take_over_stdin()
    options = served.spec_options(spec, trace, question, timeout, allow, models)
    with log:
        live = LiveSpec(options, Governor(models.max_requests, models.max_cost))
        asyncio.run(SpecTool(live).serve(requests, output.write))
    return Exit.DECIDED
