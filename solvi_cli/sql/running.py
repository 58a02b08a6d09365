"""Running a query so that its time limit counts its own work, and not that of other rows."""

import atexit
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from solvi_cli.sql.connection import Connection, Cursor, Limits, Row
from solvi_cli.sql.databases import Address
from solvi_cli.sql.pool import Pool
from solvi_cli.sql.statement import as_query

T = TypeVar("T")
Reader = Callable[[Cursor, str], T]

_SECONDS_A_ROW = 50e-6  # allowed beyond the limit, for a server to send a row and us to read it
_MANY_ROWS = 256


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


class _Attempts:
    """Runs of one query whose limit is in elapsed time."""

    def __init__(self, query: str, read: Reader[Any], limits: Limits) -> None:
        self._query, self._read, self._limits = query, read, limits
        self._rows, self._seconds = 0, 0.0

    @property
    def was_sending(self) -> bool:
        """Whether the last attempt ended while rows came as fast as we could take them."""
        return self._rows >= _MANY_ROWS and not self._is_late()

    def attempt(self, connection: Connection) -> Any:
        limits = self._limits
        if self.was_sending:  # a server's own limit also counts the time that we take to read
            limits = limits._replace(seconds=limits.seconds + limits.max_rows * _SECONDS_A_ROW)
        self._rows, started = 0, time.monotonic()

        def read(cursor: Cursor) -> Any:
            self._seconds = time.monotonic() - started
            return self._read(
                Cursor(cursor.columns, partial(self._fetch, cursor)), connection.dialect
            )

        try:
            return connection.run(self._query, read, limits)
        except TimeoutError:
            raise self._limits.timeout() from None

    def _fetch(self, cursor: Cursor, count: int) -> Sequence[Row]:
        started = time.monotonic()
        rows = cursor.fetch(count)
        self._seconds += time.monotonic() - started
        if self._is_late():  # MySQL ends SLEEP at its limit with a value, not with an error
            raise TimeoutError
        self._rows += len(rows)
        return rows

    def _is_late(self) -> bool:
        return self._seconds > self._limits.seconds + self._rows * _SECONDS_A_ROW


class _TryAlone(Exception):
    """A query timed out, perhaps through no fault of its own."""


pool, _queries = Pool(), _Queries()
atexit.register(pool.close)


def run(candidate: Any, address: Address, read: Reader[T], limits: Limits) -> T:
    """What `read` makes of the rows and their dialect. It starts over if the query has to."""
    query = as_query(candidate)
    attempts = _Attempts(query, read, limits)
    attempt: Callable[[Connection], T] = attempts.attempt

    def first_try(connection: Connection) -> T:
        if connection.counts_cpu_time:
            return connection.run(query, lambda cursor: read(cursor, connection.dialect), limits)
        with _queries.beside_others() as had_company:
            try:
                return attempt(connection)
            except TimeoutError:
                if had_company() or attempts.was_sending:
                    raise _TryAlone from None
                raise

    with suppress(_TryAlone):
        return pool.use(address, first_try)
    with _queries.alone():
        had_time_to_send = attempts.was_sending
        try:
            return pool.use(address, attempt)
        except TimeoutError:
            if had_time_to_send or not attempts.was_sending:
                raise
        return pool.use(address, attempt)
