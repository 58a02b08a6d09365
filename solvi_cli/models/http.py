"""One attempt at a request over HTTP."""

import asyncio
import json
import math
import os
import time
import zlib
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import TYPE_CHECKING, Any

from solvi_cli.models import wire
from solvi_cli.models.connection import Connections, Response
from solvi_cli.models.endpoint import Endpoint
from solvi_cli.models.faults import KEY_ADVICE, Fault, Remedy
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.models.settings import ModelSettings
from solvi_cli.waiting.open_files import allow_open_files

if TYPE_CHECKING:
    from solvi_cli.models.proxied import ProxiedConnections


class HttpTransport:
    server = ""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        endpoint = Endpoint(settings)
        self._paths = endpoint.paths
        allow_open_files(settings.slots)
        self._connections: Connections | ProxiedConnections = Connections(endpoint)
        if endpoint.may_need_proxy:
            from solvi_cli.models import proxied

            self._connections = proxied.ProxiedConnections(endpoint)

    async def attempt(self, request: Request) -> list[Reply]:
        path, content = self._paths[request.route], json.dumps(request.body).encode()
        try:
            async with asyncio.timeout(self._settings.timeout):
                response = await self._connections.post(path, content)
        except TimeoutError:
            raise Fault.timed_out(self._settings.timeout) from None
        body, self.server = _parse(response), response.headers.get("server", "")
        try:
            if not 200 <= response.status < 300:
                message = wire.error_message(body)
                raise Fault.of_status(response.status, message, _wait_hint(response.headers))
            return wire.read_body(body, request)
        except Fault as fault:
            if fault.advice == KEY_ADVICE:
                fault.advice = self._key_advice()
            if fault.remedy is Remedy.RETRY and response.headers.get("x-should-retry") == "false":
                fault.remedy = Remedy.NONE
            raise

    async def close(self) -> None:
        await self._connections.close()

    def _key_advice(self) -> str:
        variable = self._settings.api_key_env
        if not variable:
            return "check the credentials; `api_key_env` names the variable that holds a key"
        return f"check the key in {variable}" if os.getenv(variable) else f"{variable} is not set"


def _parse(response: Response) -> Any:
    """Its JSON, or else its text."""
    content = response.content
    if response.headers.get("content-encoding", "").lower().strip() in ("gzip", "x-gzip"):
        with suppress(zlib.error):
            content = zlib.decompressobj(wbits=31).decompress(content, wire.MAX_REPLY_BYTES + 1)
        if len(content) > wire.MAX_REPLY_BYTES:
            raise wire.too_large()
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return content.decode(errors="replace")


def _wait_hint(headers: dict[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) * unit):
                return max(0, seconds)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return max(0, mktime_tz(date) - time.time())
    return None
