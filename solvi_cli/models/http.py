"""One attempt at a request over HTTP."""

import json
import math
import os
import re
import time
from collections import deque
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx

from solvi_cli.errors import describe
from solvi_cli.models import wire
from solvi_cli.models.faults import KEY_ADVICE, Fault, Remedy
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.models.secrets import api_key
from solvi_cli.models.settings import ModelSettings

_LOOPBACK = re.compile(r"(.+\.)?localhost|127(\.\d+){3}|::1|0\.0\.0\.0")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONNECT_SECONDS = 10


class HttpTransport:
    """Keeps a client for each request in flight: one pool costs CPU by the square of its size."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        base = _base_url(settings.url or "")
        path = re.sub("/(chat/completions|embeddings)$", "", base.path.rstrip("/"))
        self._urls = {
            route: base.copy_with(path=f"{path}/{route}")
            for route in ("chat/completions", "embeddings")
        }
        self._options: dict[str, Any] = {
            "headers": _headers(settings),
            # Loading certificates is slow, so it is done once, and not for plain HTTP.
            "verify": httpx.create_ssl_context() if base.scheme == "https" else False,
            # A proxy from the environment must not see what is meant for this machine.
            "trust_env": not _LOOPBACK.fullmatch(base.host),
            "timeout": httpx.Timeout(
                settings.timeout, connect=min(_CONNECT_SECONDS, settings.timeout)
            ),
        }
        self._idle = deque([self._new_client()])

    def attempt(self, request: Request) -> Reply:
        response, content = self._post(request)
        try:
            body = json.loads(content)
        except (ValueError, RecursionError):
            body = content.decode(errors="replace")
        try:
            if not response.is_success:
                message = wire.error_message(body)
                raise Fault.of_status(response.status_code, message, _wait_hint(response.headers))
            return wire.read_body(body, request)
        except Fault as fault:
            if fault.advice == KEY_ADVICE:
                fault.advice = self._key_advice()
            if fault.remedy is Remedy.RETRY and response.headers.get("x-should-retry") == "false":
                fault.remedy = Remedy.NONE
            raise

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _new_client(self) -> httpx.Client:
        try:
            return httpx.Client(**self._options)
        except (ImportError, ValueError, httpx.InvalidURL) as error:
            advice = (
                "check HTTPS_PROXY, HTTP_PROXY and ALL_PROXY; SOCKS needs `pip install socksio`"
            )
            raise Fault("the proxy cannot be used", Remedy.HALT, advice=advice) from error

    def _post(self, request: Request) -> tuple[httpx.Response, bytearray]:
        try:
            client = self._idle.pop()
        except IndexError:
            client = self._new_client()
        content, deadline = bytearray(), time.monotonic() + self._settings.timeout
        try:
            url, body = self._urls[request.route], json.dumps(request.body)
            with client.stream("POST", url, content=body) as response:
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > wire.MAX_REPLY_BYTES:
                        raise wire.too_large()
                    if time.monotonic() > deadline:  # hang up, or the server would write on
                        raise Fault.timed_out(self._settings.timeout)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            advice = "check `url`, and that the server is running"
            raise Fault(f"cannot connect: {error}", Remedy.RECONNECT, advice=advice) from error
        except httpx.TimeoutException as error:
            raise Fault.timed_out(self._settings.timeout) from error
        except httpx.HTTPError as error:
            raise Fault(describe(error), Remedy.RETRY, billed=True) from error
        self._idle.append(client)  # after a fault its connection is closed, and it is dropped
        return response, content

    def _key_advice(self) -> str:
        variable = self._settings.api_key_env
        if not variable:
            return "check the credentials; `api_key_env` names the variable that holds a key"
        return f"check the key in {variable}" if os.getenv(variable) else f"{variable} is not set"


def _base_url(text: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(text.strip())
        if url.scheme in ("http", "https") and url.host:
            return url
    problem = "is not an http:// or https:// address" if text else "is empty"
    raise Fault(f"its `url` {problem}", Remedy.HALT, advice="give one such as http://host:8080/v1")


def _headers(settings: ModelSettings) -> httpx.Headers:
    """Checked here, because httpx would quote a bad value in its error, key and all."""
    headers = httpx.Headers({"content-type": "application/json"})
    given = [(f"the header {name!r}", name, value) for name, value in settings.headers.items()]
    if key := api_key(settings):
        given.insert(0, (f"the key in {settings.api_key_env}", "authorization", f"Bearer {key}"))
    for what, name, value in given:
        value = value.strip()
        if not (value.isascii() and value.isprintable() and _HEADER_NAME.fullmatch(name)):
            raise Fault(f"{what} holds a character that HTTP does not allow", Remedy.HALT)
        headers[name] = value
    return headers


def _wait_hint(headers: httpx.Headers) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) * unit):
                return max(0, seconds)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return max(0, mktime_tz(date) - time.time())
    return None
