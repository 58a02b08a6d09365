"""PostgreSQL servers: each query runs in a read-only transaction, which is rolled back."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

from solvi_cli.errors import Outage, OverLimit, Undecided, import_extra
from solvi_cli.sql.connection import (
    Connection,
    Cursor,
    Limits,
    Table,
    declared,
    first_line,
    query_failed,
)
from solvi_cli.sql.statement import has_side_effects

T = TypeVar("T")

# A read-only transaction still lets built-in functions write files or end other sessions. All such
# functions are declared volatile, but for those of extensions that run a text as SQL.
_SIDE_EFFECTS = """
    SELECT proname, bool_or(pronargs > 0 AND pronargs - pronargdefaults <= 1)
    FROM pg_catalog.pg_proc JOIN pg_catalog.pg_language l ON l.oid = prolang
    WHERE (provolatile = 'v' OR proname ~ '^(crosstab[0-9]?|connectby|xpath_table)$')
      AND (lanname IN ('internal', 'c') OR pronamespace = 'pg_catalog'::regnamespace)
    GROUP BY proname
"""
_HARMLESS = {
    *("random", "random_normal", "array_sample", "array_shuffle", "system", "bernoulli"),
    *("gen_random_uuid", "uuid_generate_v4", "uuidv4", "uuidv7"),
    *("clock_timestamp", "timeofday", "pg_sleep"),
    *(f"pg_{of}_size" for of in ("relation", "total_relation", "table", "indexes", "database")),
}
_VIEWS_OF_FILES = {"pg_file_settings", "pg_hba_file_rules", "pg_ident_file_mappings"}
_TOKEN = re.compile(
    r"""
    (?P<skip> [ \t\n\r\f\v]+ | --[^\n\r]* )
    | (?P<escaped> [uU]&" )
    # A text with escapes goes on in the same way if the next line starts with a quote.
    | [eE]'(?: [^'\\] | \\. | '' | '(?:[ \t\f\v]|--[^\n\r]*+)*+[\n\r](?:\s|--[^\n\r]*+)*+' )*+'
    | '[^']*'
    | (?P<tag> \$(?:[A-Za-z_\x80-\U0010ffff][\w\x80-\U0010ffff]*)?\$ ) .*? (?P=tag)
    | "(?P<quoted> (?:[^"]|"")* )"
    | (?P<word> [A-Za-z_\x80-\U0010ffff][\w$\x80-\U0010ffff]* )
    | (?P<mark> /\* | . )
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_TABLES = """
    SELECT CASE WHEN relkind IN ('v', 'm') THEN 'VIEW' ELSE 'TABLE' END, c.oid::regclass::text,
        obj_description(c.oid, 'pg_class'),
        ARRAY(
            SELECT ARRAY[
                concat_ws(' ', quote_ident(attname), format_type(atttypid, atttypmod),
                    CASE WHEN attnotnull THEN 'NOT NULL' END),
                concat_ws('; ', col_description(c.oid, attnum), (
                    SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder)
                    FROM pg_enum WHERE enumtypid = atttypid))]
            FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
                AND has_column_privilege(c.oid, attnum, 'SELECT') ORDER BY attnum
        ) || ARRAY(
            SELECT ARRAY[pg_get_constraintdef(oid, true), NULL] FROM pg_constraint
            WHERE conrelid = c.oid AND contype IN ('p', 'u', 'f', 'c')
            ORDER BY contype != 'p', conname
        )
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'f', 'v', 'm') AND NOT relispartition
        AND nspname !~ '^pg_' AND nspname != 'information_schema'
        AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
        AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = c.oid AND deptype = 'e')
    ORDER BY nspname, relname
"""
# By SQLSTATE: the server's resources, its operator or its disk, a lock that was not given up, and
# a conflict on a replica.
_FAULTS_OF_THE_SERVER = ("53", "57", "58", "55P03", "40")


class PostgreSQL(Connection):
    name, dialect = "PostgreSQL", "postgres"

    def __init__(self, url: str) -> None:
        self._psycopg = psycopg = import_extra("psycopg", extra="postgres")
        self._driver = _connect(psycopg, url)
        self._chunk = 256 if psycopg.capabilities.has_stream_chunked() else 1
        adapters = self._driver.adapters
        for kind in ("date", "time", "timetz", "timestamp", "timestamptz"):
            adapters.register_loader(kind, _loader_or_text(psycopg, kind))
        adapters.register_loader("interval", psycopg.types.string.TextLoader)  # months have no days
        with self._transaction(Limits(seconds=60)):
            # Whether each can take one argument, and so be called as `value.name`.
            self._side_effects: dict[str, bool] = dict(self._driver.execute(_SIDE_EFFECTS))

    def run(self, query: str, read: Callable[[Cursor], T], limits: Limits) -> T:
        self._refuse_side_effects(query)
        cursor = self._driver.cursor()
        # Streaming uses the extended protocol, which refuses a second statement.
        with self._transaction(limits), closing(cursor.stream(query, size=self._chunk)) as stream:
            first = list(islice(stream, 1))
            rows = chain(first, stream)
            # An empty stream has no description, but the statement that was just run has.
            shape = cursor.pgresult if first else self._driver.pgconn.describe_prepared(b"")
            columns = [shape.fname(at).decode() for at in range(shape.nfields)]
            return read(Cursor(columns, lambda count: list(islice(rows, count))))

    def tables(self) -> list[Table]:
        with self._transaction(Limits(seconds=60)):
            return [declared(*found) for found in self._driver.execute(_TABLES)]

    def close(self) -> None:
        self._driver.close()

    @contextmanager
    def _transaction(self, limits: Limits) -> Iterator[None]:
        psycopg, milliseconds = self._psycopg, max(2, round(limits.seconds * 1000))
        try:
            try:
                self._driver.execute(
                    "BEGIN READ ONLY; SET LOCAL standard_conforming_strings = on;"
                    f"SET LOCAL statement_timeout = {milliseconds};"
                    f"SET LOCAL lock_timeout = {milliseconds // 2}"
                )
                yield
            finally:
                self._driver.rollback()
        except psycopg.errors.QueryCanceled:
            raise limits.timeout() from None
        except (psycopg.errors.OutOfMemory, psycopg.errors.ConfigurationLimitExceeded) as error:
            raise OverLimit(str(query_failed(error))) from None
        except psycopg.Error as error:
            if self._driver.closed:
                raise Outage("the connection to PostgreSQL was lost") from None
            if (error.sqlstate or "").startswith(_FAULTS_OF_THE_SERVER):
                raise Outage(f"PostgreSQL failed: {first_line(error)}") from None
            raise query_failed(error) from None

    def _refuse_side_effects(self, query: str) -> None:
        tokens = ["", *_tokens(query), ""]
        for before, name, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
            if name in _VIEWS_OF_FILES:
                raise has_side_effects(name)
            is_unsafe = name in self._side_effects and name not in _HARMLESS
            if is_unsafe and (after == "(" or (before == "." and self._side_effects[name])):
                raise has_side_effects(f"{name}()")


def _tokens(query: str) -> Iterator[str]:
    """The names and marks of a query as the server reads them. A text is an empty token."""
    at = 0
    while token := _TOKEN.match(query, at):
        at = token.end()
        if token["escaped"]:
            raise Undecided("a name is written in Unicode escapes")
        if token["mark"] == "/*":
            depth = 1  # comments nest
            while depth and (mark := _COMMENT_MARK.search(query, at)):
                at, depth = mark.end(), depth + (1 if mark[0] == "/*" else -1)
        elif not token["skip"]:
            yield token["quoted"] or (token["word"] or token["mark"] or "").lower()


def _connect(psycopg: Any, url: str) -> Any:
    # The driver quotes what it cannot parse, and takes the end of such a password for the host.
    unclear = Outage(
        "the database URL is malformed; check its options, and percent-encode any @ / % ? in its "
        "password"
    )
    if re.search(r"://[^?]*[@/][^?]*@", url):
        raise unclear
    try:
        given = psycopg.conninfo.conninfo_to_dict(re.sub(r"([?&])ssl=(?!true)", r"\1sslmode=", url))
        options = {"connect_timeout": 10, **given, "client_encoding": "utf8"}
        return psycopg.connect(**options, autocommit=True, prepare_threshold=None)
    except psycopg.ProgrammingError:
        raise unclear from None
    except psycopg.Error as error:
        raise Outage(f"cannot reach PostgreSQL: {first_line(error)}") from None


@cache
def _loader_or_text(psycopg: Any, kind: str) -> type:
    """The driver's loader, but what Python has no value for, such as 'infinity', stays text."""
    usual = psycopg.adapters.get_loader(psycopg.adapters.types[kind].oid, psycopg.pq.Format.TEXT)

    class Loader(psycopg.adapt.Loader):  # type: ignore[misc]
        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            self._load = usual(oid, context).load

        def load(self, data: bytes) -> Any:
            try:
                return self._load(data)
            except (psycopg.DataError, NotImplementedError):
                return bytes(data).decode()

    return Loader
