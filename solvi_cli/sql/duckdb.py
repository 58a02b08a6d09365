"""DuckDB files, attached read-only to a session that can reach nothing else."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from solvi_cli.errors import Outage, OverLimit, Undecided, import_extra
from solvi_cli.sql.connection import (
    Cursor,
    Limits,
    Table,
    declared,
    first_line,
    query_failed,
    quoted,
)
from solvi_cli.sql.embedded import Embedded
from solvi_cli.sql.statement import has_side_effects

T = TypeVar("T")

_CONFIG = {
    "threads": 1,  # all the work is then on the calling thread, whose time is counted
    "memory_limit": "2GB",
    "temp_directory": "",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,  # or a table's name could mean a Python variable
}
# Other table functions read files, run text as SQL, or change settings in spite of the lock.
_TABLE_FUNCTIONS = {
    *("range", "generate_series", "unnest", "repeat", "json_each", "json_tree"),
    *("duckdb_tables", "duckdb_views", "duckdb_columns", "duckdb_constraints", "pragma_table_info"),
}
_SIDE_EFFECTS = {"nextval", "setval", "setseed", "sleep_ms", "write_log"}
# The driver would give 0.1 as 0.10000000149, and a year as 360 days.
_CASTS = {"FLOAT": "::VARCHAR::DOUBLE", "INTERVAL": "::VARCHAR"}
_TABLES = """
    WITH keywords AS (
        SELECT list(keyword_name) AS words FROM duckdb_keywords()
        WHERE keyword_category != 'unreserved'
    ), relations AS (
        SELECT 'TABLE' AS kind, table_oid, schema_name, table_name, comment FROM duckdb_tables()
        UNION ALL SELECT 'VIEW', view_oid, schema_name, view_name, comment FROM duckdb_views()
        WHERE NOT internal
    )
    SELECT kind, schema_name, table_name, comment,
        (SELECT list([column_name, data_type || if(is_nullable, '', ' NOT NULL'), c.comment]
            ORDER BY column_index) FROM duckdb_columns() c WHERE c.table_oid = r.table_oid),
        (SELECT list(constraint_text ORDER BY constraint_index) FROM duckdb_constraints() c
            WHERE c.table_oid = r.table_oid AND constraint_type != 'NOT NULL'),
        words
    FROM relations r, keywords ORDER BY schema_name, table_name
"""

_as_text, _as_name = partial(quoted, mark="'"), partial(quoted, mark='"')


def is_duckdb_file(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(12)[8:] == b"DUCK"


class DuckDB(Embedded):
    name, dialect = "DuckDB", "duckdb"
    idle_seconds = 1.0  # while it is open, no other program can write to the file

    def __init__(self, path: Path) -> None:
        self._duckdb, self._file = import_extra("duckdb", extra="duckdb"), path.name
        # Opening the file itself would share one session, and its settings, with the user's code.
        self._driver = self._duckdb.connect(":memory:", config=_CONFIG)
        try:
            self._driver.execute(f"ATTACH {_as_text(str(path))} (READ_ONLY, TYPE duckdb)")
            attached = "SELECT database_name FROM duckdb_databases() WHERE path IS NOT NULL"
            (name,) = self._driver.execute(attached).fetchone()
            self._driver.execute(
                f"USE {_as_name(name)}; SET enable_progress_bar = false;"
                "SET enable_external_access = false; SET lock_configuration = true"
            )
        except self._duckdb.Error as error:
            self.close()
            raise self._unreadable(error) from None

    def run(self, query: str, read: Callable[[Cursor], T], limits: Limits) -> T:
        duckdb = self._duckdb
        try:
            self._require_read_only(query)
            return self._run_in_time(query, read, limits)
        except duckdb.OutOfMemoryException:
            raise OverLimit(f"the query needs over {_CONFIG['memory_limit']} of memory") from None
        except (duckdb.IOException, duckdb.FatalException) as error:
            raise self._unreadable(error) from None
        except duckdb.Error as error:
            raise query_failed(error) from None

    def tables(self) -> list[Table]:
        try:
            return [_table(*found) for found in self._driver.execute(_TABLES).fetchall()]
        except self._duckdb.Error as error:
            raise self._unreadable(error) from None

    def _require_read_only(self, query: str) -> None:
        """Judged by DuckDB's own parse, which it gives only for SELECT statements."""
        (parse,) = self._driver.execute("SELECT json_serialize_sql(?)", [query]).fetchone()
        tree = json.loads(parse, object_hook=_refuse_side_effects)
        if tree["error"]:
            is_other = tree["error_type"] == "not implemented"
            raise query_failed("it is not one SELECT" if is_other else tree["error_message"])
        if len(tree["statements"]) != 1:
            raise Undecided("not one query, but several statements")

    def _execute(self, query: str) -> Cursor:
        relation = self._driver.sql(query)  # bound, and not yet run
        columns, casts = relation.columns, [_CASTS.get(str(kind), "") for kind in relation.types]
        if any(casts):
            cells = ", ".join(f"#{number}{cast}" for number, cast in enumerate(casts, 1))
            query = f"SELECT {cells} FROM query({_as_text(query)})"
        return Cursor(columns, self._driver.execute(query).fetchmany)

    def _unreadable(self, error: Exception) -> Outage:
        return Outage(f"cannot read the database '{self._file}': {first_line(error)}")


def _refuse_side_effects(node: dict[str, Any]) -> dict[str, Any]:
    kind = node.get("type")
    if kind == "TABLE_FUNCTION":
        if (name := node["function"].get("function_name", "").lower()) not in _TABLE_FUNCTIONS:
            raise has_side_effects(f"{name}()")
    elif (name := node.get("function_name", "").lower()) in _SIDE_EFFECTS:
        raise has_side_effects(f"{name}()")
    elif isinstance(kind, str) and kind.endswith("_QUERY_NODE"):  # such as DELETE within WITH
        raise has_side_effects(kind.removesuffix("_QUERY_NODE"))
    return node


def _table(
    kind: str,
    schema: str,
    name: str,
    comment: str | None,
    columns: list[list[Any]],
    constraints: list[str] | None,
    keywords: list[str],
) -> Table:
    def written(name: str) -> str:
        return name if name.isidentifier() and name.lower() not in keywords else _as_name(name)

    entries = [(f"{written(column)} {type_}", remark) for column, type_, remark in columns]
    entries += [(constraint, None) for constraint in constraints or ()]
    prefix = "" if schema == "main" else f"{written(schema)}."
    return declared(kind, prefix + written(name), comment, entries)
