"""MySQL and MariaDB servers: each query runs in a read-only transaction, which is rolled back."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit

from solvi_cli.errors import Outage, OverLimit, import_extra
from solvi_cli.sql.connection import (
    Connection,
    Cursor,
    Limits,
    Table,
    declared,
    first_line,
    query_failed,
    quoted,
)
from solvi_cli.sql.statement import has_side_effects

T = TypeVar("T")

# A read-only transaction allows all of these. The last are loadable functions that are widespread.
_SIDE_EFFECTS = {
    *("load_file", "get_lock", "release_lock", "release_all_locks", "last_insert_id"),
    *("sys_exec", "sys_eval", "sys_get", "sys_set"),
}
_CLAUSES = re.compile(
    r"(?<![a-z_$])(into|procedure\s+analyse|for\s+(update|share)|lock\s+in)\b|:=|\\|/\*m?[!+]"
)
_CALL = re.compile(r"([a-z_][\w$]*)\s*\(")
_TIMEOUTS = {1969, 3024}  # MariaDB's and MySQL's
_OUT_OF_MEMORY = {1037, 1038, 1041, 1104, 1114, 3170}
# A full or failing disk, a shutdown, a lock that was not given up, a query that was killed.
_FAULTS_OF_THE_SERVER = {1021, 1030, 1053, 1205, 1213, 1317, 1927, 4031, *range(2000, 3000)}
_TEXT_OPTIONS = ("unix_socket", "user", "password", "ssl_ca", "ssl_cert", "ssl_key")
_YES_NO_OPTIONS = ("ssl_disabled", "ssl_verify_cert", "ssl_verify_identity")

_TABLES = """
    SELECT IF(table_type = 'VIEW', 'VIEW', 'TABLE'), table_name,
        IF(table_type = 'VIEW', '', table_comment)
    FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type != 'SEQUENCE'
    ORDER BY 2
"""
_COLUMNS = """
    SELECT table_name, column_name, CONCAT(column_type, IF(is_nullable = 'NO', ' NOT NULL', '')),
        column_comment
    FROM information_schema.columns WHERE table_schema = DATABASE() ORDER BY ordinal_position
"""
_KEYS = """
    SELECT table_name, constraint_name, referenced_table_name, column_name, referenced_column_name
    FROM information_schema.key_column_usage WHERE table_schema = DATABASE()
    ORDER BY constraint_name != 'PRIMARY', constraint_name, ordinal_position
"""


class MySQL(Connection):
    dialect = "mysql"

    def __init__(self, url: str) -> None:
        self._pymysql = pymysql = import_extra("pymysql", extra="mysql")
        try:
            self._driver = pymysql.connect(**_options(url), charset="utf8mb4", autocommit=True)
            ((mode, version),) = self._ask("SELECT @@sql_mode, VERSION()")
        except pymysql.Error as error:
            raise Outage(f"cannot reach MySQL: {first_line(error.args[-1])}") from None
        self.name, self._seconds = "MariaDB" if "MariaDB" in version else "MySQL", 0.0
        self._not_code = _texts_and_comments(mode.split(","))
        self._side_effects = set(_SIDE_EFFECTS)
        with suppress(pymysql.Error):  # few roles may list the loadable functions
            self._side_effects |= {n.lower() for (n,) in self._ask("SELECT name FROM mysql.func")}

    def run(self, query: str, read: Callable[[Cursor], T], limits: Limits) -> T:
        self._refuse_side_effects(query)
        with self._transaction(limits):
            cursor = self._driver.cursor(self._pymysql.cursors.SSCursor)
            try:
                cursor.execute(query)
                columns = [name for name, *_ in cursor.description or ()]
                return read(Cursor(columns, cursor.fetchmany))
            finally:
                # The driver would read every row that is left, and has no public way not to.
                if cursor._result and cursor._result.unbuffered_active:
                    cursor._result.unbuffered_active = False
                    self.close()

    def tables(self) -> list[Table]:
        with self._transaction(Limits(seconds=60)):
            tables, columns, keys = map(self._ask, (_TABLES, _COLUMNS, _KEYS))
        entries: dict[str, list[tuple[str, str | None]]] = defaultdict(list)
        for table, column, type_, comment in columns:
            entries[table].append((f"{_quoted(column)} {type_}", comment))
        pairs: dict[tuple[str, str, str | None], list[tuple[str, str]]] = defaultdict(list)
        for table, constraint, target, column, target_column in keys:
            pairs[table, constraint, target].append((column, target_column))
        for (table, constraint, target), names in pairs.items():
            entries[table].append((_key(constraint, target, names), None))
        return [declared(kind, _quoted(name), about, entries[name]) for kind, name, about in tables]

    def close(self) -> None:
        if self._driver.open:
            self._driver.close()

    def _ask(self, statement: str) -> Any:
        cursor = self._driver.cursor()
        cursor.execute(statement)
        return cursor.fetchall()

    @contextmanager
    def _transaction(self, limits: Limits) -> Iterator[None]:
        try:
            self._limit_time(limits.seconds)
            self._ask("START TRANSACTION READ ONLY")
            try:
                yield
            finally:
                if self._driver.open:
                    self._driver.rollback()
        except self._pymysql.Error as error:
            code, message = error.args[0], error.args[-1]
            if code in _TIMEOUTS:
                raise limits.timeout() from None
            if code in _OUT_OF_MEMORY:
                raise OverLimit(str(query_failed(message))) from None
            if code in _FAULTS_OF_THE_SERVER or not code:
                raise Outage(f"MySQL failed: {message or 'the connection was lost'}") from None
            raise query_failed(message) from None

    def _limit_time(self, seconds: float) -> None:
        if seconds != self._seconds:
            milliseconds = max(1, round(seconds * 1000))
            limit = f"max_execution_time = {milliseconds}"
            if self.name == "MariaDB":
                limit = f"max_statement_time = {milliseconds / 1000}"
            # By default GROUP_CONCAT cuts its value short, with no more than a warning.
            self._ask(
                f"SET SESSION {limit}, lock_wait_timeout = {max(1, int(seconds / 2))}, "
                "group_concat_max_len = 4294967295"
            )
            self._seconds = seconds

    def _refuse_side_effects(self, query: str) -> None:
        def blanked(found: re.Match[str]) -> str:
            # A quoted name may be a function's, but is never a keyword.
            name = found[0][1:-1].lower()
            return f" {name} " if found[0][0] in '`"' and name in self._side_effects else " "

        code = self._not_code.sub(blanked, query).lower()
        if clause := _CLAUSES.search(code):
            raise has_side_effects(clause[0].upper())
        if called := self._side_effects.intersection(_CALL.findall(code)):
            raise has_side_effects(f"{min(called)}()")


def _texts_and_comments(modes: list[str]) -> re.Pattern[str]:
    """Also quoted names, but no comment that the server runs or takes as a hint."""

    def between(mark: str, has_escapes: bool) -> str:
        return rf"{mark}(?:[^{mark}\\]|\\.)*+{mark}" if has_escapes else f"{mark}[^{mark}]*{mark}"

    escapes = "NO_BACKSLASH_ESCAPES" not in modes
    patterns = [
        between("'", escapes),
        between('"', escapes and "ANSI_QUOTES" not in modes),
        between("`", False),
        r"(?:#|--(?=[\x00-\x20\x7f]))[^\n]*",
        r"/\*(?![mM]?[!+]).*?\*/",
        *[r"\[(?:[^\]]|\]\])*+\]"] * ("MSSQL" in modes),
    ]
    return re.compile("|".join(patterns), re.DOTALL)


def _options(url: str) -> dict[str, Any]:
    try:
        parts = urlsplit(url)
        if "@" in parts.path + parts.fragment:
            raise ValueError
        options: dict[str, Any] = {"host": parts.hostname, "port": parts.port or 3306}
    except ValueError:  # its message may quote a part of the password
        raise Outage(
            "the database URL is malformed; percent-encode any / ? # in its password"
        ) from None
    options["user"], options["password"] = (
        unquote(parts.username or ""),
        unquote(parts.password or "").encode(),
    )
    options["database"] = unquote(parts.path[1:])
    if not options["database"]:
        raise Outage("the URL names no database; write mysql://user@host/name")
    for name, value in parse_qsl(parts.query):
        if name in _TEXT_OPTIONS:
            options[name] = value
        elif name in _YES_NO_OPTIONS:
            options[name] = value.lower() in ("true", "yes", "on", "1")
        elif name == "connect_timeout" and value.isdigit() and int(value):
            options[name] = int(value)
        elif name != "charset":  # the server converts to ours
            known = ", ".join([*_TEXT_OPTIONS, *_YES_NO_OPTIONS, "connect_timeout"])
            raise Outage(f"the database URL has an option that is not one of: {known}")
    return options


def _key(constraint: str, target: str | None, names: list[tuple[str, str]]) -> str:
    own = ", ".join(_quoted(column) for column, _ in names)
    if target is None:
        return f"{'PRIMARY KEY' if constraint == 'PRIMARY' else 'UNIQUE'} ({own})"
    theirs = ", ".join(_quoted(column) for _, column in names)
    return f"FOREIGN KEY ({own}) REFERENCES {_quoted(target)} ({theirs})"


def _quoted(name: str) -> str:
    return quoted(name, "`")
