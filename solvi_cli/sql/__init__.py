"""Running model-written SQL, and comparing what it returns.

Specs name the facts `solvi_cli.sql.engine`, `schema` and `result`. The other names are for adding
an engine.
"""

from typing import TYPE_CHECKING

from solvi_cli.lazy_names import lazy_names

if TYPE_CHECKING:
    from solvi_cli.sql.connection import Connection, Cursor, Limits, Table
    from solvi_cli.sql.databases import register
    from solvi_cli.sql.rows import result
    from solvi_cli.sql.tables import engine, schema

__all__ = ["Connection", "Cursor", "Limits", "Table", "engine", "register", "result", "schema"]

_MODULES = {
    **dict.fromkeys(("Connection", "Cursor", "Limits", "Table"), "sql.connection"),
    "engine": "sql.tables",
    "register": "sql.databases",
    "result": "sql.rows",
    "schema": "sql.tables",
}
__getattr__ = lazy_names(__name__, _MODULES)
