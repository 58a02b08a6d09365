"""SQLite files, opened read-only."""

import sqlite3
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from solvi_cli.errors import Outage, OverLimit, Undecided
from solvi_cli.sql.connection import Cursor, Limits, Table, query_failed, quoted
from solvi_cli.sql.embedded import Embedded

T = TypeVar("T")

_UNSAFE_FUNCTIONS = {"load_extension", "fts3_tokenizer"}
_FAULTS_OF_THE_FILE = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_NOTADB,
}
_TABLES = """
    SELECT name, sql FROM sqlite_master
    WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name
"""
# The driver lets go of Python's lock for every row. Threads that fetch many rows at once would
# spend most of their processor time on handing it over, so they take turns.
_MANY_ROWS = 200
_fetching_many = threading.Lock()


class NotSQLite(Exception):
    """The file is of some other kind."""


class SQLite(Embedded):
    name, dialect = "SQLite", "sqlite"

    def __init__(self, path: Path) -> None:
        self._file = path.name
        try:
            self._driver = sqlite3.connect(
                f"{path.as_uri()}?mode=ro", uri=True, isolation_level=None, check_same_thread=False
            )
        except sqlite3.Error as error:
            raise self._unreadable(error) from None
        self._driver.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        self._driver.set_authorizer(_authorize)
        self._cursor = self._driver.cursor()
        try:
            self._cursor.execute("SELECT count(*) FROM sqlite_master").fetchall()
        except sqlite3.Error as error:
            self.close()
            is_other = _code(error) == sqlite3.SQLITE_NOTADB
            raise (NotSQLite() if is_other else self._unreadable(error)) from None

    def run(self, query: str, read: Callable[[Cursor], T], limits: Limits) -> T:
        # SQLite builds a whole row before we can count it, so each value gets a part of the cap.
        longest = min(max(limits.max_bytes // 16, 100_000), 10**9)
        self._driver.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, longest)
        self._cursor = self._driver.cursor()
        try:
            return self._run_in_time(query, read, limits)
        except sqlite3.Error as error:
            if self._driver.text_factory is str and str(error).startswith("Could not decode"):
                self._driver.text_factory = _lenient_text  # slower, so only where it is needed
                return self.run(query, read, limits)
            raise self._meaning(error) from None
        finally:
            if self._unfinished is None:
                self._cursor.close()  # unread rows would keep writers out of the file

    def tables(self) -> list[Table]:
        try:
            found = self._driver.execute(_TABLES).fetchall()
        except sqlite3.Error as error:
            raise self._unreadable(error) from None
        return [Table(quoted(name, '"'), sql) for name, sql in found]

    def _execute(self, query: str) -> Cursor:
        cursor = self._cursor.execute(query)

        def fetch(count: int) -> Any:
            if count < _MANY_ROWS:
                return cursor.fetchmany(count)
            with _fetching_many:
                return cursor.fetchmany(count)

        return Cursor([name for name, *_ in cursor.description or ()], fetch)

    def _meaning(self, error: sqlite3.Error) -> Outage | Undecided:
        if _code(error) in _FAULTS_OF_THE_FILE:
            return self._unreadable(error)
        if _code(error) == sqlite3.SQLITE_TOOBIG:
            return OverLimit(str(query_failed(error)))
        if str(error).startswith("no such table") and not self.tables():
            return Outage(f"the database '{self._file}' has no tables")
        return query_failed(error)

    def _unreadable(self, error: sqlite3.Error) -> Outage:
        return Outage(f"cannot read the database '{self._file}': {error}")


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF  # the high bits are a finer code


def _lenient_text(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")


def _authorize(action: int, _: str | None, name: str | None, *__: str | None) -> int:
    unsafe = action == sqlite3.SQLITE_FUNCTION and name in _UNSAFE_FUNCTIONS
    return sqlite3.SQLITE_DENY if unsafe else sqlite3.SQLITE_OK
