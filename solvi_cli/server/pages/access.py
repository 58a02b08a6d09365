"""Who a reviewer behind a proxy is, and refusing what another site sends through their browser."""

from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import NamedTuple, Self

from starlette.requests import Request

from solvi_cli.errors import SolviError
from solvi_cli.server.messages import HttpError
from solvi_cli.server.tokens import Caller


class Proxy(NamedTuple):
    """It signs people in, and names each in a header."""

    header: str
    networks: Sequence[IPv4Network | IPv6Network]

    @classmethod
    def of(cls, header: str | None, addresses: Sequence[str] | None) -> Self | None:
        if not (header and addresses):
            if header or addresses:
                raise SolviError("give both --proxy-header NAME and --trusted-proxy ADDRESS")
            return None
        try:
            return cls(header, [ip_network(address, strict=False) for address in addresses])
        except ValueError as error:
            raise SolviError(
                f"--trusted-proxy: {error}, such as 127.0.0.1 or 10.0.0.0/24"
            ) from None

    def caller_of(self, request: Request) -> Caller | None:
        """Two such headers mean that the proxy passed on one that its client had set."""
        names = request.headers.getlist(self.header)
        if len(names) != 1 or not names[0].strip() or request.client is None:
            return None
        peer = ip_address(request.client.host)
        peer = (isinstance(peer, IPv6Address) and peer.ipv4_mapped) or peer
        if not any(peer in network for network in self.networks):
            return None
        name = names[0].encode("latin-1").decode(errors="replace").strip()
        return Caller(frozenset(["review"]), name)


def refuse_other_sites(request: Request) -> None:
    """A proxy signs in whatever a browser sends, so the browser is asked where it came from."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    if site is not None:
        is_ours = site in ("same-origin", "none")
    else:  # a program, or a browser on plain HTTP
        is_ours = origin is None or origin.partition("://")[2] == request.headers.get("host")
    if not is_ours:
        raise HttpError(403, "this request comes from another site")
