"""Where a model's requests go, and what each of them carries. Whatever is wrong raises Fault."""

import os
import re
import ssl
from base64 import b64encode
from contextlib import suppress
from urllib.parse import SplitResult, quote, unquote, urlsplit

from solvi_cli import __version__
from solvi_cli.models.faults import Fault, Remedy
from solvi_cli.models.secrets import api_key
from solvi_cli.models.settings import ModelSettings

_LOOPBACK = re.compile(r"(.+\.)?localhost|127(\.\d+){3}|::1|0\.0\.0\.0")
_HOST = re.compile(r"[\w.:%-]+", re.ASCII)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_KEPT_IN_URL = "/%:@!$&'()*+,;=?"
_CONNECT_SECONDS = 10


class Endpoint:
    def __init__(self, settings: ModelSettings) -> None:
        url, self.host = _parse(settings.url or "")
        self.scheme = url.scheme
        self.port = url.port or (443 if url.scheme == "https" else 80)
        self.is_loopback = bool(_LOOPBACK.fullmatch(self.host))
        name = f"[{self.host}]" if ":" in self.host else self.host
        self.authority = f"{name}:{url.port}" if url.port else name
        base = re.sub("/(chat/completions|embeddings)$", "", url.path.rstrip("/"))
        query = f"?{url.query}" if url.query else ""
        self.paths = {
            route: quote(f"{base}/{route}{query}", _KEPT_IN_URL)
            for route in ("chat/completions", "embeddings")
        }
        self.headers = _headers(settings, url)
        self.tls = _certificates() if url.scheme == "https" else None
        # Short of the whole attempt's limit, to tell a server that is not there from a slow one.
        self.connect_seconds = min(_CONNECT_SECONDS, 0.9 * settings.timeout)

    @property
    def may_need_proxy(self) -> bool:
        if self.is_loopback:  # a proxy must not see what is meant for this machine
            return False
        from urllib.request import getproxies

        return not getproxies().keys().isdisjoint(("all", self.scheme))


def _parse(text: str) -> tuple[SplitResult, str]:
    with suppress(ValueError):
        url = urlsplit(text.strip())
        host = (url.hostname or "").encode("idna").decode()
        if url.scheme in ("http", "https") and _HOST.fullmatch(host) and url.port != 0:
            return url, host
    problem = "is not an http:// or https:// address" if text else "is empty"
    raise Fault(f"its `url` {problem}", Remedy.HALT, advice="give one such as http://host:8080/v1")


def _headers(settings: ModelSettings, url: SplitResult) -> dict[str, str]:
    headers = {
        "content-type": "application/json",
        "accept": "*/*",
        "accept-encoding": "gzip",
        "user-agent": f"solvi-cli/{__version__}",
    }
    given = [(f"the header {name!r}", name, value) for name, value in settings.headers.items()]
    if key := api_key(settings):
        given.insert(0, (f"the key in {settings.api_key_env}", "authorization", f"Bearer {key}"))
    for what, name, value in given:
        value = value.strip()
        if not (value.isascii() and value.isprintable() and _HEADER_NAME.fullmatch(name)):
            raise Fault(f"{what} holds a character that HTTP does not allow", Remedy.HALT)
        headers[name.lower()] = value
    if url.username or url.password:
        credentials = unquote(f"{url.username}:{url.password or ''}").encode()
        headers["authorization"] = f"Basic {b64encode(credentials).decode()}"
    return headers


def _certificates() -> ssl.SSLContext:
    import certifi

    file, folder = os.getenv("SSL_CERT_FILE") or None, os.getenv("SSL_CERT_DIR") or None
    try:
        return ssl.create_default_context(
            cafile=file if file or folder else certifi.where(), capath=folder
        )
    except OSError as error:
        why = f"the trusted certificates cannot be read: {error.strerror}"
        raise Fault(why, Remedy.HALT, advice="SSL_CERT_FILE must name a PEM file") from error
