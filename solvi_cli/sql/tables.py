"""The facts `engine` and `schema`: what a model is told of a database."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Any

from solvi_cli.errors import Outage, Undecided, suggest
from solvi_cli.sql.connection import Cursor, Limits, Table, quoted
from solvi_cli.sql.databases import Address, Database, address_of
from solvi_cli.sql.rows import is_sqlite
from solvi_cli.sql.running import pool, run
from solvi_cli.values.display import shortened

_ROWS_SAMPLED = 500
_LONGEST_SAMPLE = 60
_SECONDS_KEPT = 30


def engine(database: Database) -> str:
    """The engine's name, such as PostgreSQL."""
    return pool.use(address_of(database), lambda connection: connection.name)


def schema(database: Database, *, tables: Sequence[str] = (), samples: int = 0) -> str:
    """The tables and views as CREATE statements, with their keys and comments.

    `tables` names the only ones to show. No row is shown unless `samples` asks for that many
    values of each column.
    """
    address, wanted = address_of(database), (tables,) if isinstance(tables, str) else tuple(tables)
    if not samples and is_sqlite(database):  # as quick as a look-up, and replay reads it anew
        return _described.__wrapped__(address, wanted, samples, 0)
    return _described(address, wanted, samples, time.monotonic() // _SECONDS_KEPT)


def _is_repeatable(database: Database, **_: Any) -> bool:
    return is_sqlite(database)


for _function in (engine, schema):
    vars(_function).update(is_repeatable=_is_repeatable)


@lru_cache(maxsize=64)
def _described(address: Address, wanted: tuple[str, ...], samples: int, period: float) -> str:
    tables = pool.use(address, lambda connection: connection.tables())
    if not tables:
        raise Outage("the database has no tables, or none that may be read")
    known = [_unquoted(table.name) for table in tables]
    for name in wanted:
        if _unquoted(name) not in known:
            raise Outage(f"the database has no table '{name}'{suggest(name, known)}")
    lines = []
    for table in tables:
        if not wanted or _unquoted(table.name) in map(_unquoted, wanted):
            lines.append(f"{table.declaration};")
            lines += _sample_lines(address, table, samples) if samples > 0 else ()
    return "\n".join(lines)


def _unquoted(name: str) -> str:
    return name.replace('"', "").replace("`", "").lower()


def _sample_lines(address: Address, table: Table, samples: int) -> Iterator[str]:
    def read(cursor: Cursor, _: str) -> list[tuple[str, Sequence[Any]]]:
        columns = zip(*cursor.fetch(_ROWS_SAMPLED + 1), strict=True)
        return list(zip(cursor.columns, columns, strict=False))

    with suppress(Undecided, TimeoutError):  # a slow view, or a column that may not be read
        query = f"SELECT * FROM {table.name} LIMIT {_ROWS_SAMPLED}"
        for name, cells in run(query, address, read, Limits()):
            values = dict.fromkeys(_literal(c) for c in cells if not isinstance(c, bytes | None))
            if shown := [*values][:samples] + ["..."] * (len(values) > samples):
                # A line break would end the comment, and let the data pose as the schema.
                yield " ".join(f"-- {name}: {', '.join(shown)}".splitlines())


def _literal(cell: Any) -> str:
    if isinstance(cell, int | float | Decimal):
        return str(cell)
    return quoted(shortened(str(cell), _LONGEST_SAMPLE), "'")
