"""Running a query so that its time limit counts its own work, and not that of other rows."""

import atexit
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from solvi_cli.sql.connection import Connection, Cursor, Limits
from solvi_cli.sql.databases import Address
from solvi_cli.sql.pool import Pool
from solvi_cli.sql.statement import as_query

T = TypeVar("T")


class _Queries:
    """The running queries whose limit is in elapsed time. Any of them may ask to run alone."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._running = self._started = self._want_to_be_alone = 0

    @contextmanager
    def beside_others(self) -> Iterator[Callable[[], bool]]:
        """Gives a test of whether any other query has run at the same time."""
        with self._changed:
            self._changed.wait_for(lambda: not self._want_to_be_alone)
            self._running += 1
            self._started += 1
            was_first, number = self._running == 1, self._started
        try:
            yield lambda: not was_first or self._started > number
        finally:
            self._end()

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._changed:
            self._want_to_be_alone += 1
            self._changed.wait_for(lambda: not self._running)
            self._running += 1
        try:
            yield
        finally:
            self._end(was_alone=True)

    def _end(self, was_alone: bool = False) -> None:
        with self._changed:
            self._running -= 1
            self._want_to_be_alone -= was_alone
            self._changed.notify_all()


class _Crowded(Exception):
    """A query timed out while others ran."""


pool, _queries = Pool(), _Queries()
atexit.register(pool.close)


def run(candidate: Any, address: Address, read: Callable[[Cursor, str], T], limits: Limits) -> T:
    """What `read` makes of the rows and their dialect. It starts over if the query has to."""
    query = as_query(candidate)

    def attempt(connection: Connection) -> T:
        return connection.run(query, lambda cursor: read(cursor, connection.dialect), limits)

    def first_try(connection: Connection) -> T:
        if connection.counts_cpu_time:
            return attempt(connection)
        with _queries.beside_others() as had_company:
            try:
                return attempt(connection)
            except TimeoutError:
                if had_company():
                    raise _Crowded from None
                raise

    try:
        return pool.use(address, first_try)
    except _Crowded:
        with _queries.alone():
            return pool.use(address, attempt)
