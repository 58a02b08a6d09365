"""One attempt at a request over HTTP."""

import asyncio
import errno
import json
import math
import os
import re
import socket
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

import aiohttp

from solvi_cli.models import wire
from solvi_cli.models.faults import KEY_ADVICE, Fault, Remedy
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.models.session import base_url, open_session
from solvi_cli.models.settings import ModelSettings

_NOT_CONNECTED = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
)


class HttpTransport:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        base = base_url(settings.url or "")
        path = re.sub("/(chat/completions|embeddings)$", "", base.raw_path.rstrip("/"))
        self._urls = {
            route: base.with_user(None).with_path(f"{path}/{route}", encoded=True, keep_query=True)
            for route in ("chat/completions", "embeddings")
        }
        self._session = open_session(settings, base)

    async def attempt(self, request: Request) -> list[Reply]:
        response, content = await self._post(request)
        try:
            body = json.loads(content)
        except (ValueError, RecursionError):
            body = content.decode(errors="replace")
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
        await self._session.close()

    async def _post(self, request: Request) -> tuple[aiohttp.ClientResponse, bytearray]:
        url, body, content = self._urls[request.route], json.dumps(request.body), bytearray()
        try:
            async with (
                asyncio.timeout(self._settings.timeout),
                self._session.post(url, data=body.encode(), allow_redirects=False) as response,
            ):
                while chunk := await response.content.readany():
                    content += chunk
                    if len(content) > wire.MAX_REPLY_BYTES:
                        raise wire.too_large()
        except _NOT_CONNECTED as error:
            raise _connecting_fault(error.__cause__ or error) from error
        except TimeoutError:
            raise Fault.timed_out(self._settings.timeout) from None
        except (aiohttp.ClientError, OSError) as error:
            # The error's own text would quote the URL and the headers.
            why = getattr(error, "message", None) or getattr(error, "strerror", None)
            why = f": {why}" if isinstance(why, str) else ""
            raise Fault(f"{type(error).__name__}{why}", Remedy.RETRY, billed=True) from error
        return response, content

    def _key_advice(self) -> str:
        variable = self._settings.api_key_env
        if not variable:
            return "check the credentials; `api_key_env` names the variable that holds a key"
        return f"check the key in {variable}" if os.getenv(variable) else f"{variable} is not set"


def _connecting_fault(error: BaseException) -> Fault:
    """Worded anew, since asyncio's and aiohttp's messages show the server's address."""
    if isinstance(error, ssl.SSLCertVerificationError):
        advice = "if a private authority signed it, set SSL_CERT_FILE to that authority's PEM file"
        why = f"its certificate is not trusted: {error.verify_message}"
        return Fault(why, Remedy.HALT, advice=advice)
    advice, number = "check `url`, and that the server is running", getattr(error, "errno", None)
    if isinstance(error, aiohttp.ClientHttpProxyError):
        why = f"the proxy answered HTTP {error.status}"
    elif isinstance(error, ssl.SSLError | socket.gaierror):
        why = str(error.strerror)
    else:
        why = os.strerror(number) if number else "none of its addresses answers"
    if number == errno.EMFILE:
        advice = "lower `concurrency`, or raise the limit with `ulimit -n`"
    return Fault(f"cannot connect: {why}", Remedy.RECONNECT, advice=advice)


def _wait_hint(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) * unit):
                return max(0, seconds)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return max(0, mktime_tz(date) - time.time())
    return None
