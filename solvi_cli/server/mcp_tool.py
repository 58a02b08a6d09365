"""A spec as one MCP tool, on standard input and output."""

import asyncio
import re
from collections.abc import AsyncIterator
from typing import Any, cast

import mcp_types as types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

from solvi_cli import __version__
from solvi_cli.errors import SolviError
from solvi_cli.server.background import in_background
from solvi_cli.server.live_spec import LiveSpec
from solvi_cli.server.mcp_stdio import Stdio
from solvi_cli.server.monitoring import Monitoring
from solvi_cli.server.schemas import RowSchema, result_schema
from solvi_cli.trace.results import result_of
from solvi_cli.values.jsontext import dumps, loads

_HOW_TO_READ = (
    "Each answer has a `status` and a `why`. `ok`: every check passed. `forced`: a check was false "
    "and decided the answer. `abstain`: there is no answer, and a person must decide."
)
# A message takes some turns of the loop to pass through the SDK, however slow the machine is.
_SETTLING_TURNS, _TURN_SECONDS = 20, 0.005


class SpecTool:
    def __init__(self, live: LiveSpec, stdio: Stdio, max_queue: int) -> None:
        self._live, self._stdio, self._max_queue = live, stdio, max_queue
        # It outlasts a reload, as clients remember it. Some of them allow no other characters.
        self._name = re.sub(r"[^A-Za-z0-9_-]+", "_", live.spec.name).strip("_")[:64] or "decide"
        self._in_progress = 0

    async def serve(self) -> None:
        """Until the input ends or a signal comes. Calls under way are answered first."""
        live = self._live
        assert live.options.trace
        server: Server[Any] = Server(
            "solvi", version=__version__, on_list_tools=self._list, on_call_tool=self._call
        )
        stdio = stdio_server(cast(Any, self._lines()), cast(Any, self._stdio))
        try:
            with in_background(live.watch(), Monitoring(live, live.options.trace).run()):
                async with stdio as (incoming, outgoing):
                    await server.run(incoming, outgoing, server.create_initialization_options())
        finally:
            await live.close()

    async def _lines(self) -> AsyncIterator[str]:
        """The SDK cancels the calls at the end of its input, so that end waits for them."""
        async for line in self._stdio.lines():
            yield line
        idle_turns = 0
        while idle_turns < _SETTLING_TURNS:
            await asyncio.sleep(_TURN_SECONDS)
            idle_turns = 0 if self._in_progress or self._stdio.is_writing else idle_turns + 1

    async def _list(self, _: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
        spec, questions = self._live.spec, self._live.loaded.questions
        row = RowSchema(spec, "#/$defs/")
        asked = (f"{q.name}: {q.text}" for q in questions if q.text)
        tool = types.Tool(
            name=self._name,
            description="\n".join(filter(None, [spec.settings.description, *asked, _HOW_TO_READ])),
            input_schema=row.as_intended()
            | ({"$defs": row.definitions} if row.definitions else {}),
            output_schema=result_schema(questions),
        )
        return types.ListToolsResult(tools=[tool])

    async def _call(
        self, _: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        """A refusal or an abstention is a result. Only a bad row or an outage is an error."""
        if call.name != self._name:
            raise MCPError(types.INVALID_PARAMS, f"the only tool is '{self._name}'")
        if len(row := dumps(call.arguments or {})) > self._stdio.max_body:
            return _failure(self._stdio.too_large)
        if self._in_progress >= self._max_queue:
            return _failure(f"{self._max_queue:,} rows are being decided (--max-queue); try again")
        self._in_progress += 1
        try:
            decision = await self._live.decide("run", row)
        except SolviError as error:
            return _failure(str(error))
        finally:
            self._in_progress -= 1
        if "outage" in decision:
            return _failure(f"an outage, so nothing was decided: {decision['outage']}")
        text = dumps(result_of(decision))
        content = types.TextContent(type="text", text=text.decode())
        return types.CallToolResult(content=[content], structured_content=loads(text))


def _failure(message: str) -> types.CallToolResult:
    content = types.TextContent(type="text", text=message)
    return types.CallToolResult(content=[content], is_error=True)
