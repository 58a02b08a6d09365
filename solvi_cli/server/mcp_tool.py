"""A spec as one MCP tool, on standard input and output."""

import asyncio
import io
import os
import re
import signal
from collections.abc import AsyncIterator, Callable
from typing import Any, cast

import mcp_types as types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

from solvi_cli import __version__
from solvi_cli.errors import SolviError
from solvi_cli.server.background import in_background
from solvi_cli.server.live_spec import LiveSpec
from solvi_cli.server.monitoring import Monitoring
from solvi_cli.server.schemas import RowSchema, result_schema
from solvi_cli.trace.results import result_of
from solvi_cli.values.jsontext import dumps, loads
from solvi_cli.waiting.threads import Task

_HOW_TO_READ = (
    "Each answer has a `status` and a `why`. `ok`: every check passed. `forced`: a check was false "
    "and decided the answer. `abstain`: there is no answer, and a person must decide."
)
_SETTLING_SECONDS = 0.1


class SpecTool:
    def __init__(self, live: LiveSpec) -> None:
        self._live = live
        # It outlasts a reload, as clients remember it. Some of them allow no other characters.
        self._name = re.sub(r"[^A-Za-z0-9_-]+", "_", live.spec.name).strip("_")[:64] or "decide"
        self._in_progress = 0

    async def serve(self, requests: io.BufferedReader, write: Callable[[bytes], None]) -> None:
        """Until `requests` ends or a signal comes. Calls under way are answered first."""
        live = self._live
        assert live.options.trace
        server: Server[Any] = Server(
            "solvi", version=__version__, on_list_tools=self._list, on_call_tool=self._call
        )
        stdio = stdio_server(cast(Any, self._lines(requests)), cast(Any, _Writer(write)))
        try:
            with in_background(live.watch(), Monitoring(live, live.options.trace).run()):
                async with stdio as (incoming, outgoing):
                    await server.run(incoming, outgoing, server.create_initialization_options())
        finally:
            await live.close()

    async def _lines(self, requests: io.BufferedReader) -> AsyncIterator[str]:
        """The SDK's own reader cannot be stopped, and cancels the calls at the end of its input."""
        loop, lines = asyncio.get_running_loop(), asyncio.Queue[bytes]()
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, lines.put_nowait, b"")

        def read() -> None:
            for line in requests:
                loop.call_soon_threadsafe(lines.put_nowait, line)
            loop.call_soon_threadsafe(lines.put_nowait, b"")

        Task(read)
        while line := await lines.get():
            yield line.decode(errors="replace")
        was_busy = True
        while was_busy or self._in_progress:
            was_busy = self._in_progress > 0
            await asyncio.sleep(_SETTLING_SECONDS)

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
        self._in_progress += 1
        try:
            decision = await self._live.decide("run", dumps(call.arguments or {}))
        except SolviError as error:
            return _failure(str(error))
        finally:
            self._in_progress -= 1
        if "outage" in decision:
            return _failure(f"an outage, so nothing was decided: {decision['outage']}")
        text = dumps(result_of(decision))
        content = types.TextContent(type="text", text=text.decode())
        return types.CallToolResult(content=[content], structured_content=loads(text))


class _Writer:
    def __init__(self, write: Callable[[bytes], None]) -> None:
        self._write = write

    async def write(self, text: str) -> None:
        await Task(lambda: self._write(text.encode()))

    async def flush(self) -> None:
        """Nothing is buffered."""


def take_over_stdin() -> io.BufferedReader:
    """So that a spec's code, or a program that it starts, reads no request."""
    requests = open(os.dup(0), "rb")  # noqa: SIM115
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    return requests


def _failure(message: str) -> types.CallToolResult:
    content = types.TextContent(type="text", text=message)
    return types.CallToolResult(content=[content], is_error=True)
