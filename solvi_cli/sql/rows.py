"""The functions that run a query: the keys `sql_rows` and `returns_rows`, and the fact `result`."""

import pickle
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, repeat
from typing import Any, NamedTuple, TypedDict

from solvi_cli.errors import Outage, OverLimit
from solvi_cli.sql.connection import Cursor, Limits, Row
from solvi_cli.sql.databases import Address, Database, File, address_of
from solvi_cli.sql.digest import RowDigest
from solvi_cli.sql.first_keys import FirstDigest, holds_first_keys
from solvi_cli.sql.ordering import sorted_by
from solvi_cli.sql.running import pool, run
from solvi_cli.sql.shared import current
from solvi_cli.sql.statement import as_query
from solvi_cli.values.codec import Unrecordable, encode
from solvi_cli.values.partial_key import PartialKey

SECONDS, MAX_ROWS, MAX_BYTES = Limits()

_CLOCK_OR_CHANCE = re.compile(
    r"""['"](now|localtime|utc)['"]|\bcurrent_(date|time)|\brandom|\bstrftime\s*\([^,]{0,200}\)"""
    r"|\b(date|time|datetime|julianday|unixepoch)\s*\(\s*\)",
    re.IGNORECASE,
)


class Result(TypedDict):
    columns: list[str]
    rows: list[list[Any]]


class Fetched(NamedTuple):
    key: str | PartialKey
    is_empty: bool
    columns: list[str]
    batches: list[bytes] | None  # pickled, which takes a sixth of the memory


def sql_rows(
    query: Any,
    database: Database,
    *,
    seconds: float = SECONDS,
    max_rows: int = MAX_ROWS,
    max_bytes: int = MAX_BYTES,
) -> str | PartialKey:
    """A digest of the rows that a query returns, and of their order if it sorts them.

    The order of the columns counts, and their names do not. `database` is the path of a SQLite or
    DuckDB file, or a URL.
    """
    return _fetch(query, database, Limits(seconds, max_rows, max_bytes)).key


def returns_rows(query: Any, database: Database, *, seconds: float = SECONDS) -> bool:
    """Whether a query returns any row."""
    if known := _already_fetched(query, database):
        return not known.is_empty
    return run(query, address_of(database), lambda rows, _: bool(rows.fetch(1)), Limits(seconds))


def result(
    sql: Any,
    database: Database,
    *,
    seconds: float = SECONDS,
    max_rows: int = MAX_ROWS,
    max_bytes: int = MAX_BYTES,
) -> Result:
    """A query's columns and rows. If it was voted on, they are the rows that the vote saw."""
    fetched = _already_fetched(sql, database)
    if fetched is None or fetched.batches is None:
        fetched = _fetch(sql, database, Limits(seconds, max_rows, max_bytes), keep=True)
    rows = chain.from_iterable(_recordable(pickle.loads(batch)) for batch in fetched.batches or ())
    return {"columns": list(fetched.columns), "rows": list(rows)}


def is_sqlite(database: Database) -> bool:
    try:
        address = address_of(database)
        return isinstance(address, File) and pool.use(address, lambda c: c.dialect == "sqlite")
    except Outage:
        return False


def _is_repeatable(query: Any, database: Database, **_: Any) -> bool:
    """False if the rows may be others next time. A trace then keeps what was made of them."""
    if _CLOCK_OR_CHANCE.search(text := str(query).lower()) or not is_sqlite(database):
        return False
    return not any(view in text for view in _changing_views(address_of(database)))


@lru_cache(maxsize=64)
def _changing_views(address: Address) -> list[str]:
    """If one view reads the clock, the names of them all, since they may read each other."""
    tables = pool.use(address, lambda connection: connection.tables())
    views = [table for table in tables if table.declaration.startswith("CREATE VIEW")]
    changes = any(_CLOCK_OR_CHANCE.search(view.declaration) for view in views)
    return [view.name.strip('"').lower() for view in views] if changes else []


def _check_ready(_: None, database: Database, **__: Any) -> None:
    """Raises Outage if the database cannot be opened."""
    pool.use(address_of(database), lambda connection: None)


for _function in (sql_rows, returns_rows, result):
    vars(_function).update(is_repeatable=_is_repeatable, check_ready=_check_ready)


def _already_fetched(query: Any, database: Database) -> Fetched | None:
    shared = current.get()
    return shared.fetched.get((str(database), as_query(query))) if shared else None


def _fetch(candidate: Any, database: Database, limits: Limits, keep: bool = False) -> Fetched:
    address, query, shared = address_of(database), as_query(candidate), current.get()
    keep = keep or bool(shared and shared.keeps_rows)

    def read(cursor: Cursor, dialect: str) -> Fetched:
        batches, columns = _batches(cursor), cursor.columns
        first = next(batches, ())
        order = sorted_by(query, dialect, tuple(columns)) if len(first) > 1 else ()
        is_old = shared and holds_first_keys(shared.pins)
        digest, kept = FirstDigest() if is_old else RowDigest(len(columns), order), []
        for batch in chain([first], batches) if first else ():
            digest.add(batch)
            if digest.rows > limits.max_rows:
                raise OverLimit(f"the query returns more than {limits.max_rows:,} rows")
            if digest.bytes > limits.max_bytes:
                raise OverLimit(f"the query returns more than {limits.max_bytes:,} bytes")
            if keep:
                kept.append(pickle.dumps(batch))
        return Fetched(digest.key(), not first, columns, kept if keep else None)

    fetched = run(query, address, read, limits)
    if shared:
        shared.fetched[str(database), query] = fetched
    return fetched


def _batches(cursor: Cursor) -> Iterator[Sequence[Row]]:
    """The first are small, so that huge rows are noticed before many of them are held."""
    for size in chain([16, 48, 192], repeat(1024)):
        if batch := cursor.fetch(size):
            yield batch
        if len(batch) < size:
            return


def _recordable(batch: Sequence[Row]) -> list[list[Any]]:
    """A cell that no trace could hold, such as an address or a range, becomes its text."""
    rows = list(map(list, batch))
    for at, column in enumerate(zip(*batch, strict=True)):
        try:
            encode(list(column))
        except Unrecordable:
            for row in rows:
                row[at] = None if row[at] is None else str(row[at])
    return rows
