"""The keys that run a query: `sql_rows`, and `returns_rows` for `prefer`."""

import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from solvi_cli.errors import Undecided
from solvi_cli.sql import postgres, sqlite
from solvi_cli.sql.statement import as_query
from solvi_cli.values.numerals import shortest
from solvi_cli.values.sameness import stable_text

Rows = Iterable[Sequence[Any]]
T = TypeVar("T")

SECONDS = 2.0
MAX_ROWS = 100_000
MAX_BYTES = 32_000_000

_CLOCK_OR_CHANCE = re.compile(
    r"""['"](now|localtime|utc)['"]|\bcurrent_(date|time)|\brandom|\bstrftime\s*\([^,]{0,200}\)"""
    r"|\b(date|time|datetime|julianday|unixepoch)\s*\(\s*\)",
    re.IGNORECASE,
)


def sql_rows(
    query: Any,
    database: str | Path,
    *,
    seconds: float = SECONDS,
    max_rows: int = MAX_ROWS,
    max_bytes: int = MAX_BYTES,
) -> str:
    """A digest of the rows that a query returns, as a multiset. Column order counts, names do not.

    `database` is the path of a SQLite file, or a `postgresql://` URL.
    """
    return _run(
        query, database, lambda rows: _digest(rows, max_rows, max_bytes), seconds, max_bytes
    )


def returns_rows(query: Any, database: str | Path, *, seconds: float = SECONDS) -> bool:
    """Whether a query returns any row."""
    return _run(query, database, lambda rows: any(True for _ in rows), seconds, MAX_BYTES)


def _is_repeatable(query: Any, database: str | Path, **_: Any) -> bool:
    """False if the rows come from a server, the clock or chance: a trace must then keep the key."""
    return not (postgres.is_url(database) or _CLOCK_OR_CHANCE.search(str(query)))


sql_rows.is_repeatable = returns_rows.is_repeatable = _is_repeatable  # type: ignore[attr-defined]


def _run(
    query: Any, database: str | Path, read: Callable[[Rows], T], seconds: float, max_bytes: int
) -> T:
    if postgres.is_url(database):
        return postgres.run(as_query(query), str(database), read, seconds)
    # SQLite builds a whole row before we can count it, so each value gets a part of the cap.
    return sqlite.run(as_query(query), database, read, seconds, max(max_bytes // 16, 100_000))


def _digest(rows: Rows, max_rows: int, max_bytes: int) -> str:
    # A sum of hashes ignores order and counts repeats, without keeping the rows.
    total = size = count = 0
    for count, row in enumerate(rows, 1):
        if count > max_rows:
            raise Undecided(f"the query returns more than {max_rows:,} rows")
        digest = sha256()
        for cell in map(_encoded, row):
            digest.update(b"%d:%b" % (len(cell), cell))
            size += len(cell)
        if size > max_bytes:
            raise Undecided(f"the query returns more than {max_bytes:,} bytes")
        total += int.from_bytes(digest.digest())
    return f"{count} row{'s' * (count != 1)} {total % 2**128:032x}"


def _encoded(cell: Any) -> bytes:
    """Equal numbers are one value, whatever their type; the text '1' is another."""
    if isinstance(cell, str):
        return b"t" + cell.encode(errors="surrogateescape")
    if isinstance(cell, bytes):
        return b"b" + cell
    if type(cell) is int:
        return b"n%d" % cell
    if isinstance(cell, Decimal) and len(str(cell).partition(".")[2]) >= 12:
        cell = float(cell)  # a quotient, cut off wherever the server chose
    if isinstance(cell, float):
        # Past 15 digits, a sum depends on the order in which the rows were added.
        cell = Decimal(cell if cell.is_integer() else f"{cell:.15g}")
    if isinstance(cell, Decimal):
        return f"n{shortest(cell)}".encode()
    return f"o{stable_text(cell)}".encode()
