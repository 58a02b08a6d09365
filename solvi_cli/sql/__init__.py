"""Running model-written SQL, and comparing what it returns.

Specs name the facts `solvi_cli.sql.engine`, `schema` and `result`. The other names are for adding
an engine.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from solvi_cli.sql.connection import Connection, Cursor, Limits, Table
    from solvi_cli.sql.databases import register
    from solvi_cli.sql.rows import result
    from solvi_cli.sql.tables import engine, schema

__all__ = ["Connection", "Cursor", "Limits", "Table", "engine", "register", "result", "schema"]

_MODULES = {"engine": "tables", "register": "databases", "result": "rows", "schema": "tables"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'connection')}"), name)
