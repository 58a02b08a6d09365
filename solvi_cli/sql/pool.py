"""Connections that are kept open between queries."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeVar

from solvi_cli.errors import Outage, Undecided
from solvi_cli.sql.connection import Connection
from solvi_cli.sql.databases import Address, connect

T = TypeVar("T")

_MOST_IDLE = 32


class _Idle(NamedTuple):
    address: Address
    connection: Connection
    expires: float


class Pool:
    _is_watched: bool  # a thread is there to close the connections that expire

    def __init__(self) -> None:
        self._idle: list[_Idle] = []  # the most recently used last
        self._inherited: list[_Idle] = []
        self._start_anew()
        os.register_at_fork(after_in_child=self._start_anew)

    def use(self, address: Address, work: Callable[[Connection], T]) -> T:
        """Do `work` on a connection that nothing else is using."""
        if connection := self._take(address):
            with suppress(Outage):  # the server may have ended the session while it was idle
                return self._work(address, connection, work)
        return self._work(address, connect(address), work)

    def _work(self, address: Address, connection: Connection, work: Callable[[Connection], T]) -> T:
        try:
            outcome = work(connection)
        except BaseException as error:
            # After a limit or an outage, the query may still be running.
            self._keep(address, connection) if type(error) is Undecided else connection.close()
            raise
        self._keep(address, connection)
        return outcome

    def _take(self, address: Address) -> Connection | None:
        with self._lock:
            for at in reversed(range(len(self._idle))):
                if self._idle[at].address == address:
                    return self._idle.pop(at).connection
        return None

    def _keep(self, address: Address, connection: Connection) -> None:
        with self._lock:
            expires = time.monotonic() + connection.idle_seconds
            self._idle.append(_Idle(address, connection, expires))
            if len(self._idle) > _MOST_IDLE:
                self._idle.pop(0).connection.close()
            if not self._is_watched:
                self._is_watched = True
                threading.Thread(target=self._close_expired, daemon=True).start()

    def _close_expired(self) -> None:
        while True:
            time.sleep(0.5)
            with self._lock:
                for idle in [idle for idle in self._idle if idle.expires < time.monotonic()]:
                    self._idle.remove(idle)
                    idle.connection.close()
                if not self._idle:
                    self._is_watched = False
                    return

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().connection.close()

    def _start_anew(self) -> None:
        # A forked worker must neither use its parent's connections nor close them.
        self._inherited += self._idle
        self._idle, self._lock, self._is_watched = [], threading.Lock(), False
