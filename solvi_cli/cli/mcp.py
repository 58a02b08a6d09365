"""`solvi mcp`."""

from solvi_cli.cli import options as opt
from solvi_cli.cli import serve_options as served
from solvi_cli.cli.option_groups import Models, with_groups
from solvi_cli.errors import Exit, import_extra
from solvi_cli.models.governor import Governor
from solvi_cli.render.console import Output
from solvi_cli.server.options import DEFAULT_MAX_BODY, DEFAULT_MAX_QUEUE


@with_groups
def mcp(
    spec: opt.SpecPath = opt.DEFAULT_SPEC,
    trace: opt.TraceToWrite = opt.DEFAULT_TRACE,
    question: opt.Questions = None,
    allow: served.Allow = None,
    timeout: served.Timeout = served.DEFAULT_TIMEOUT,
    max_body: served.MaxBody = DEFAULT_MAX_BODY,
    max_queue: served.MaxQueue = DEFAULT_MAX_QUEUE,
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
    from solvi_cli.server.mcp_stdio import Stdio
    from solvi_cli.server.mcp_tool import SpecTool

    stdio = Stdio(output.write, max_body)
    options = served.spec_options(spec, trace, question, timeout, allow, models)
    with log:
        live = LiveSpec(options, Governor(models.max_requests, models.max_cost))
        asyncio.run(SpecTool(live, stdio, max_queue).serve())
    return Exit.DECIDED
