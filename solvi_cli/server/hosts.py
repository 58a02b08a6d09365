"""The names that a request's Host header may give.

A web page can point its own domain at this machine, and then read the server's responses as its
own. Its requests still name that domain.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import ip_address

_PORT = re.compile(r"(?<!:):\d*$")


class Hosts:
    def __init__(self, listening_on: str, names: Iterable[str]) -> None:
        """Beyond loopback a server goes by names that we cannot know, so by default any will do."""
        self._names = {_without_port(name) for name in names}
        self._any = not self._names and not is_loopback(listening_on)
        self._names |= {"localhost", listening_on.lower()}
        self.allow = lru_cache(64)(self._allow)

    def _allow(self, host: bytes) -> bool:
        name = _without_port(host.decode("latin-1"))
        return self._any or name in self._names or _is_address(name.strip("[]"))


def is_loopback(host: str) -> bool:
    return ip_address(host).is_loopback if _is_address(host) else host.lower() == "localhost"


def _without_port(host: str) -> str:
    return _PORT.sub("", host).lower().removesuffix(".")


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
