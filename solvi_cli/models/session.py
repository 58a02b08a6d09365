"""Connections to one server: its address, headers, proxy and certificates."""

import os
import re
import ssl
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from solvi_cli import __version__
from solvi_cli.errors import SolviError, import_extra
from solvi_cli.models.faults import Fault, Remedy
from solvi_cli.models.secrets import api_key
from solvi_cli.models.settings import ModelSettings

Connector = Callable[..., aiohttp.TCPConnector]

_LOOPBACK = re.compile(r"(.+\.)?localhost|127(\.\d+){3}|::1|0\.0\.0\.0")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONNECT_SECONDS = 10
# Many servers hang up after five idle seconds, and a request could cross that on its way.
_IDLE_SECONDS = 4


def base_url(text: str) -> URL:
    with suppress(ValueError):
        url = URL(text.strip())
        if url.scheme in ("http", "https") and url.host:
            return url
    problem = "is not an http:// or https:// address" if text else "is empty"
    raise Fault(f"its `url` {problem}", Remedy.HALT, advice="give one such as http://host:8080/v1")


def open_session(settings: ModelSettings, url: URL) -> aiohttp.ClientSession:
    """Raises Fault. The environment is read here, once: `trust_env` does it for each request."""
    headers, proxy = _headers(settings, url), _proxy_for(url)
    tls = _certificates() if url.scheme == "https" else True
    connector: Connector = aiohttp.TCPConnector
    if proxy and proxy.scheme.startswith("socks"):
        connector, proxy = _socks_connector(proxy), None
    # Short of the whole attempt's limit, to tell a server that is not there from a slow one.
    connect_seconds = min(_CONNECT_SECONDS, 0.9 * settings.timeout)
    return aiohttp.ClientSession(
        connector=connector(limit=0, ssl=tls, keepalive_timeout=_IDLE_SECONDS),
        headers=headers,
        proxy=proxy,
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=connect_seconds),
    )


def _headers(settings: ModelSettings, url: URL) -> dict[str, str]:
    """Checked here, because a library might quote a bad value in its error, key and all."""
    headers = {"content-type": "application/json", "user-agent": f"solvi-cli/{__version__}"}
    given = [(f"the header {name!r}", name, value) for name, value in settings.headers.items()]
    if key := api_key(settings):
        given.insert(0, (f"the key in {settings.api_key_env}", "authorization", f"Bearer {key}"))
    for what, name, value in given:
        value = value.strip()
        if not (value.isascii() and value.isprintable() and _HEADER_NAME.fullmatch(name)):
            raise Fault(f"{what} holds a character that HTTP does not allow", Remedy.HALT)
        headers[name.lower()] = value
    if url.user or url.password:
        credentials = b64encode(f"{url.user or ''}:{url.password or ''}".encode()).decode()
        headers["authorization"] = f"Basic {credentials}"
    return headers


def _proxy_for(url: URL) -> URL | None:
    """A proxy must not see what is meant for this machine."""
    proxies = getproxies()
    address = proxies.get(url.scheme) or proxies.get("all")
    if not address or _LOOPBACK.fullmatch(url.host or "") or proxy_bypass(f"{url.host}:{url.port}"):
        return None
    with suppress(ValueError):
        proxy = URL(address if "://" in address else f"http://{address}")
        if proxy.host and proxy.scheme in ("http", "https", "socks5", "socks5h"):
            return proxy
    advice = "check HTTPS_PROXY, HTTP_PROXY and ALL_PROXY"
    raise Fault("the proxy cannot be used", Remedy.HALT, advice=advice)


def _socks_connector(proxy: URL) -> Connector:
    try:
        socks = import_extra("aiohttp_socks", extra="socks")
    except SolviError as error:
        raise Fault("the proxy is SOCKS", Remedy.HALT, advice=str(error)) from None
    address = proxy.with_scheme("socks5").with_port(proxy.port or 1080)
    return partial(socks.ProxyConnector.from_url, str(address))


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
