"""Run one untrusted query on a SQLite file."""

import sqlite3
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from solvi_cli.errors import Undecided

T = TypeVar("T")

_UNSAFE_FUNCTIONS = {"load_extension", "fts3_tokenizer"}


def run(
    query: str,
    database: str | Path,
    read: Callable[[Iterable[Any]], T],
    seconds: float,
    max_value_bytes: int,
) -> T:
    """What `read` makes of the rows. Past `seconds` it raises TimeoutError."""
    connection = _connect(database, seconds, max_value_bytes)
    outcome: SimpleQueue[T | Exception] = SimpleQueue()

    def work() -> None:
        try:
            outcome.put(read(connection.execute(query)))
        except Exception as error:
            outcome.put(error)

    # SQLite cannot be interrupted inside one function call, so the deadline is kept from outside.
    threading.Thread(target=work, daemon=True).start()
    try:
        result = outcome.get(timeout=seconds)
    except Empty:
        raise TimeoutError(f"the query timed out after {seconds:g} s") from None
    finally:
        connection.interrupt()
    connection.close()  # after a timeout, it closes when the thread lets go of it
    if isinstance(result, sqlite3.Error):
        raise Undecided(f"the query failed: {result}")
    if isinstance(result, Exception):
        raise result
    return result


def _connect(database: str | Path, seconds: float, max_value_bytes: int) -> sqlite3.Connection:
    path = Path(database)
    if not path.is_file():
        # Only the name: the folder differs between machines, and a stray URL may hold a password.
        is_plain = not {":", "@", "="} & set(str(database))
        name = f"'{path.name}'" if is_plain else "at that path"
        raise Undecided(f"no database file {name}; give a SQLite file or a postgresql:// URL")
    connection = sqlite3.connect(
        f"{path.absolute().as_uri()}?mode=ro",
        uri=True,
        timeout=2 * seconds,  # so that a locked file ends as a timeout, which a trace records
        isolation_level=None,
        check_same_thread=False,
    )
    connection.text_factory = lambda raw: raw.decode(errors="surrogateescape")
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, min(max_value_bytes, 10**9))
    connection.set_authorizer(_authorize)
    return connection


def _authorize(action: int, _: str | None, name: str | None, *__: str | None) -> int:
    unsafe = action == sqlite3.SQLITE_FUNCTION and name in _UNSAFE_FUNCTIONS
    return sqlite3.SQLITE_DENY if unsafe else sqlite3.SQLITE_OK
