"""Reaching a server through the proxy that the environment names, which httpx sees to."""

import httpx

from solvi_cli.errors import describe
from solvi_cli.models import wire
from solvi_cli.models.connection import Response
from solvi_cli.models.endpoint import Endpoint
from solvi_cli.models.faults import Fault, Remedy


class ProxiedConnections:
    """Keeps a client for each request in flight: one pool costs CPU by the square of its size."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._idle: list[httpx.AsyncClient] = []

    async def post(self, path: str, body: bytes) -> Response:
        url = f"{self._endpoint.scheme}://{self._endpoint.authority}{path}"
        client, content = self._idle.pop() if self._idle else self._new_client(), bytearray()
        try:
            async with client.stream("POST", url, content=body) as response:
                async for chunk in response.aiter_raw():
                    content += chunk
                    if len(content) > wire.MAX_REPLY_BYTES:
                        raise wire.too_large()
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise Fault.of_connecting(error) from error
        except httpx.HTTPError as error:
            raise Fault(describe(error), Remedy.RETRY, billed=True) from error
        finally:
            self._idle.append(client)
        return Response(response.status_code, dict(response.headers), bytes(content))

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()

    def _new_client(self) -> httpx.AsyncClient:
        endpoint = self._endpoint
        timeout = httpx.Timeout(None, connect=endpoint.connect_seconds)
        try:
            return httpx.AsyncClient(
                headers=endpoint.headers, verify=endpoint.tls or False, timeout=timeout
            )
        except (ImportError, ValueError, httpx.InvalidURL) as error:
            advice = (
                "check HTTPS_PROXY, HTTP_PROXY and ALL_PROXY; SOCKS needs `pip install socksio`"
            )
            raise Fault("the proxy cannot be used", Remedy.HALT, advice=advice) from error
