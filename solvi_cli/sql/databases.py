"""From a path or a URL to a connection of the right engine."""

import os
import re
import stat
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from solvi_cli.allowlist import current_allowlist
from solvi_cli.errors import Outage, SolviError
from solvi_cli.sql.connection import Connection
from solvi_cli.sql.duckdb import DuckDB, is_duckdb_file
from solvi_cli.sql.mysql import MySQL
from solvi_cli.sql.postgres import PostgreSQL
from solvi_cli.sql.shared import current
from solvi_cli.sql.sqlite import NotSQLite, SQLite

Database = str | Path

# SQLAlchemy names a driver after a plus. We use our own, whichever it is.
_URL = re.compile(r"([a-z][\w:]*)(?:\+\w+)?://(.*)", re.IGNORECASE | re.DOTALL)
_SERVERS: dict[str, Callable[[str], Connection]] = {
    "postgresql": PostgreSQL,
    "postgres": PostgreSQL,
    "mysql": MySQL,
    "mariadb": MySQL,
}
_WHAT_TO_GIVE = "give a SQLite or DuckDB file, or a postgresql:// or mysql:// URL"


def register(scheme: str, connect: Callable[[str], Connection]) -> None:
    """Have `connect` open the URLs that start with `scheme://`. It is given the URL."""
    _SERVERS[scheme.lower()] = connect


class Server(NamedTuple):
    scheme: str
    url: str

    def connect(self) -> Connection:
        return _SERVERS[self.scheme](self.url)


class File(NamedTuple):
    path: Path
    version: tuple[int, ...]  # so that no connection outlives the file that it opened

    def connect(self) -> Connection:
        try:
            return SQLite(self.path)
        except NotSQLite:
            if is_duckdb_file(self.path):
                return DuckDB(self.path)
            raise Outage(f"'{self.path.name}' is not a database; {_WHAT_TO_GIVE}") from None


Address = Server | File


def address_of(database: Database) -> Address:
    """Raises Outage for what is no database that we can open."""
    url = _URL.fullmatch(database.strip()) if isinstance(database, str) else None
    if allowlist := current_allowlist.get():
        allowlist(url[0] if url else _path(database), None)
    if url is None:
        return _file(database)
    scheme, rest = url[1].lower(), url[2]
    if scheme in ("sqlite", "duckdb"):
        # Three slashes lead to a relative path, and four to an absolute one.
        return _file(unquote(rest.partition("?")[0]).removeprefix("/").removeprefix("file:"))
    if scheme not in _SERVERS:
        raise Outage(f"{scheme}:// databases are not supported; {_WHAT_TO_GIVE}")
    return Server(scheme, f"{scheme}://{rest}")


def connect(address: Address) -> Connection:
    try:
        return address.connect()
    except (SolviError, OSError) as error:  # such as a driver that is not installed
        raise Outage(str(error)) from None


def _path(database: Database) -> Path:
    if not isinstance(database, Database) or database == "":
        raise Outage(f"`database` names no database; {_WHAT_TO_GIVE}")
    path, shared = Path(database), current.get()
    if shared and not path.is_absolute() and not os.path.exists(path):
        return shared.folder / path
    return path


def _file(database: Database) -> File:
    path = _path(database)
    try:
        found = path.stat()
    except (OSError, ValueError):
        found = None
    if found is None or not stat.S_ISREG(found.st_mode):
        # Only the name: the folder differs between machines, and a stray URL may hold a password.
        name = "at that path" if {":", "@", "="} & set(str(database)) else f"'{path.name}'"
        raise Outage(f"no database file {name}; {_WHAT_TO_GIVE}")
    sys.audit("solvi_cli.read", os.fspath(path))  # so that --resume notices a change to it
    return File(path.absolute(), (found.st_ino, found.st_mtime_ns, found.st_size))
