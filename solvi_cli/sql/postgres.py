"""Run one untrusted query on a PostgreSQL server."""

import re
from collections.abc import Callable, Iterable
from contextlib import closing
from typing import Any, TypeVar

from solvi_cli.errors import Outage, Undecided, import_extra

T = TypeVar("T")

_URL_IN_JSON = re.compile(rb'postgres(?:ql)?(?:\+\w+)?:/(?:[^\s"\\]|\\[^nrt])*+')
_PASSWORD = re.compile(rb"^([^/]*/+[^:/@]*:)(?!\d+[/?]).*(?=@)|([?&](?:ssl)?password=)[^&]*")
# A read-only transaction still lets built-in functions write files or end other sessions. All
# such functions are declared volatile.
_SIDE_EFFECTS = """
    SELECT min(proname::text)
    FROM pg_catalog.pg_proc JOIN pg_catalog.pg_language l ON l.oid = prolang
    WHERE proname = ANY(%s) AND provolatile = 'v'
      AND (lanname IN ('internal', 'c') OR pronamespace = 'pg_catalog'::regnamespace)
"""
_HARMLESS = {"random", "clock_timestamp", "timeofday", "pg_sleep", "system", "bernoulli"}


def is_url(database: Any) -> bool:
    return isinstance(database, str) and database.startswith(("postgresql://", "postgres://"))


def without_passwords(json: bytes) -> bytes:
    """Encoded JSON with the password of every PostgreSQL URL in it masked."""
    if b"postgres" not in json:
        return json
    return _URL_IN_JSON.sub(lambda url: _PASSWORD.sub(rb"\1\2***", url[0]), json)


def run(query: str, url: str, read: Callable[[Iterable[Any]], T], seconds: float) -> T:
    """What `read` makes of the rows. Past `seconds` it raises TimeoutError."""
    psycopg = import_extra("psycopg", extra="postgres")
    # Closing without a commit rolls back, and a new session inherits nothing from the last query.
    with closing(_connect(psycopg, url)) as connection:
        try:
            connection.read_only = True
            connection.execute(f"SET LOCAL statement_timeout = {max(1, round(seconds * 1000))}")
            _refuse_side_effects(connection, query)
            # Streaming uses the extended protocol, which refuses a second statement.
            with closing(connection.cursor().stream(query)) as rows:
                return read(rows)
        except psycopg.errors.QueryCanceled:
            raise TimeoutError(f"the query timed out after {seconds:g} s") from None
        except psycopg.Error as error:
            if connection.broken:
                raise Outage("the connection to PostgreSQL was lost") from None
            raise Undecided(f"the query failed: {_first_line(error)}") from None


def _connect(psycopg: Any, url: str) -> Any:
    # The driver quotes what it cannot parse, and takes the end of such a password for the host.
    unclear = Undecided("the database URL is malformed; percent-encode any @ / % in its password")
    if re.search(r"://[^?]*[@/][^?]*@", url):
        raise unclear
    try:
        options = {"connect_timeout": 10, **psycopg.conninfo.conninfo_to_dict(url)}
        return psycopg.connect(**options)
    except psycopg.ProgrammingError:
        raise unclear from None
    except psycopg.Error as error:
        raise Outage(f"cannot reach PostgreSQL: {_first_line(error)}") from None


def _refuse_side_effects(connection: Any, query: str) -> None:
    if 'u&"' in query.lower():
        raise Undecided("a name is written in Unicode escapes")
    words = set(re.findall(r"[a-z_]\w*", query.lower())) - _HARMLESS
    (function,) = connection.execute(_SIDE_EFFECTS, [list(words)]).fetchone()
    if function:
        raise Undecided(f"not a read-only query: {function}() can have side effects")


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
