"""What holds on every engine, and then what is particular to each."""

import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from solvi_cli.errors import Outage, OverLimit, Undecided
from solvi_cli.keys import returns_rows, sql_rows
from solvi_cli.sql import Limits, result, schema
from solvi_cli.sql.databases import address_of
from solvi_cli.sql.running import run

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
POWERS_OF_THREE = ", ".join(f"kinds k{n}" for n in range(25))


def value(query, database):
    ((only,),) = result(query, database)["rows"]
    return only


def test_the_same_rows_agree(database):
    for one, other in [
        ("SELECT a, b FROM t", "-- why\nSELECT a AS c, b FROM t ORDER BY a DESC; -- done"),
        ("SELECT 4", "SELECT sum(a) * 1.0 FROM t;;"),
        ("SELECT 0.3", "SELECT 1e-1 + 2e-1"),
        ("SELECT 2", "SELECT count(*) FROM t WHERE b LIKE 'x%'"),
        ("SELECT a FROM t WHERE a > 5", "SELECT b FROM t WHERE a < 0 ORDER BY 1"),
    ]:
        assert sql_rows(one, database) == sql_rows(other, database)


def test_other_rows_do_not(database):
    results = ["a FROM t", "DISTINCT a FROM t", "a, b FROM t", "b, a FROM t", "1", "'1'", "NULL"]
    results += ["'None'", "''", "'a', 'tb'", "'at', 'b'", "1.5", "9007199254740993"]
    results += ["9007199254740992", "a FROM t WHERE a > 5", "a, b FROM t WHERE a > 5"]
    with ThreadPoolExecutor(3) as pool:
        keys = set(pool.map(lambda tail: sql_rows(f"SELECT {tail}", database), results))
    assert len(keys) == len(results)


def test_the_result_has_names_and_rows_in_order(database):
    found = result("SELECT a AS n, b, a FROM t ORDER BY a DESC", database)
    assert found == {"columns": ["n", "b", "a"], "rows": [[2, None, 2], [1, "x", 1], [1, "x", 1]]}
    assert result("SELECT a, b FROM t WHERE a > 5", database) == {"columns": ["a", "b"], "rows": []}
    assert value("SELECT 'é 😀 100% :x ?'", database) == "é 😀 100% :x ?"
    assert returns_rows(f"SELECT 1 FROM {POWERS_OF_THREE}", database) is True
    assert returns_rows("SELECT a FROM t WHERE a > 5", database) is False


def test_the_schema_has_keys_and_comments_but_no_row_unless_asked(database):
    text = schema(database).replace("`", "").replace('"', "").replace(" (id", "(id")
    for part in ("TABLE kinds", "PRIMARY KEY", "REFERENCES kinds(id)", "NOT NULL", "VIEW teas"):
        assert part in text
    assert database.endswith("sqlite") or ("-- what sold" in text and "-- a mark" in text)
    assert "new" not in text
    sampled = schema(database, tables=["Kinds"], samples=2)
    assert sampled.endswith(";\n-- id: 1, 2, ...\n-- name: 'tea', 'it''s new'")
    assert sampled.count("CREATE") == 1
    with pytest.raises(Outage, match="did you mean 'kinds'"):
        schema(database, tables=["kind"])


def assert_refused(database, *queries):
    for query in queries:
        with pytest.raises(Undecided, match=r"query|escapes"):
            sql_rows(query, database)
    assert value("SELECT count(*) FROM t", database) == 3


def test_only_one_read_only_query_runs(database):
    assert_refused(
        database,
        *("DELETE FROM t", "SELECT 1; DROP TABLE t", "SELECT 1; COMMIT; DELETE FROM t", ""),
        "WITH x AS (SELECT 1) DELETE FROM t",
        "WITH x AS (SELECT 1) INSERT INTO t VALUES (3, 'y') RETURNING a",
        "WITH d AS (DELETE FROM t RETURNING a) SELECT * FROM d",
        *("SELECT * INTO u FROM t", "SELECT nextval('s')", "SELECT nothing FROM t", "-- SELECT 1"),
    )


def test_the_limits_hold(database):
    with pytest.raises(TimeoutError, match=r"after 0\.1 s"):
        sql_rows(f"SELECT sum(k0.id * k24.id) FROM {POWERS_OF_THREE}", database, seconds=0.1)
    with pytest.raises(OverLimit, match="more than 50 rows"):
        sql_rows(f"SELECT 1 FROM {POWERS_OF_THREE}", database, max_rows=50, seconds=60)
    with pytest.raises(OverLimit, match="more than 10 bytes"):
        result("SELECT name FROM kinds", database, max_bytes=10)


def test_sqlalchemy_urls(sqlite, duckdb, postgres, mysql, monkeypatch):
    monkeypatch.chdir(Path(duckdb).parent)
    for url in (
        "sqlite+pysqlite:///" + sqlite.replace("%", "%25").replace("?", "%3F") + "?mode=ro",
        f"duckdb:///{Path(duckdb).name}",
        postgres.replace("postgresql", "postgresql+psycopg2"),
        postgres.replace("postgresql", "postgres+asyncpg") + "&ssl=disable",
        mysql.replace("mysql", "mariadb+mariadbconnector").replace("-word", "%2Dword"),
        mysql.replace("mysql", "mysql+pymysql") + "&charset=utf8mb4",
    ):
        assert value("SELECT count(*) FROM t", url) == 3


def test_what_is_no_database_is_an_outage_and_is_not_created(tmp_path):
    (tmp_path / "notes.db").write_text("Some notes, long enough to have a header. " * 9)
    (tmp_path / "empty.db").touch()
    for database, why in [
        (tmp_path / "gone.db", r"no database file 'gone\.db'"),
        (tmp_path, "no database file"),
        (tmp_path / "notes.db", "is not a database"),
        (tmp_path / "empty.db", "has no tables"),
        ("oracle+cx_oracle://me:pw@db/shop", "oracle:// databases are not supported"),
        ("sqlite://", "names no database"),
        (None, "names no database"),
    ]:
        with pytest.raises(Outage, match=why):
            sql_rows("SELECT a FROM t", database)
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("server", ["postgres", "mysql"])
def test_a_wrong_password_is_an_outage_that_does_not_show_it(server, request):
    url = request.getfixturevalue(server)
    for password in ("s3c-wrong", "s3c@ret", "s3c/ret", "s3c%ret", "s3c?ret", "s3c#ret"):
        with pytest.raises(Outage, match=r"cannot reach|malformed") as raised:
            sql_rows("SELECT 1", url.replace("s3cret-word", password))
        assert "s3c" not in str(raised.value)


def test_sqlite_reaches_nothing_but_its_file(sqlite, monkeypatch):
    path = Path(sqlite)
    monkeypatch.chdir(path.parent)
    before = path.read_bytes()
    statements = ["ATTACH 'other.db' AS other", "VACUUM INTO 'copy.db'", "PRAGMA user_version = 7"]
    assert_refused(sqlite, *statements, "SELECT load_extension('none')")
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])
    with pytest.raises(OverLimit, match="too big"):
        sql_rows("SELECT zeroblob(900000000)", sqlite)
    with pytest.raises(OverLimit, match="bytes"):
        sql_rows(ENDLESS + "SELECT zeroblob(1000000) FROM n", sqlite, seconds=60)


def test_sqlite_text_that_is_not_utf8_still_votes(sqlite):
    one, other = (sql_rows(f"SELECT CAST(x'{byte}' AS TEXT)", sqlite) for byte in ("ff", "fe"))
    assert other != one == sql_rows("SELECT CAST(x'FF' AS TEXT)", sqlite)


def test_a_kept_connection_neither_blocks_a_writer_nor_outlives_its_file(sqlite):
    assert returns_rows("SELECT a FROM t", sqlite)
    with closing(sqlite3.connect(sqlite, timeout=0)) as writer, writer:
        writer.execute("DELETE FROM t WHERE a = 2")
    assert value("SELECT count(*) FROM t", sqlite) == 2
    Path(sqlite).unlink()
    with closing(sqlite3.connect(sqlite)) as writer:
        writer.execute("CREATE TABLE t (a)")
    assert value("SELECT count(*) FROM t", sqlite) == 0


def test_time_in_which_a_query_does_no_work_is_not_counted(sqlite):
    with closing(sqlite3.connect(sqlite, check_same_thread=False)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert value("SELECT count(*) FROM t", sqlite) == 3
        writer.rollback()
        writer.execute("BEGIN EXCLUSIVE")
        threading.Timer(0.4, writer.rollback).start()
        assert sql_rows("SELECT a FROM t", sqlite, seconds=0.1).startswith("3 rows")


def test_duckdb_reaches_no_file_extension_or_setting(duckdb, tmp_path):
    (table := tmp_path / "private.csv").write_text("a\n1\n")
    assert_refused(
        duckdb,
        *(f"SELECT * FROM {name}('{table}')" for name in ("read_csv", "read_text", '"Glob"')),
        f"SELECT * FROM '{table}'",
        f"SELECT * FROM read_blob($${duckdb}$$)",
        "SELECT * FROM query('SELECT 1')",
        "SELECT (SELECT 1 FROM enable_profiling())",
        "SELECT * FROM checkpoint()",
        "SELECT st_point(1, 2)",
        "SELECT * FROM tmp_path",
        "SELECT 1; SELECT 2",
    )


def test_duckdb_values_come_as_it_shows_them(duckdb):
    query = (
        "SELECT 0.1::FLOAT, INTERVAL 1 YEAR, {'a': [1]}, i, (2 ** 100)::HUGEINT FROM range(1) r(i)"
    )
    assert result(query, duckdb)["rows"] == [[0.1, "1 year", {"a": [1]}, 0, 2**100]]
    assert value("SELECT TIMESTAMPTZ '2024-01-01 12:00:00+00'", duckdb).timestamp() == 1704110400


def test_duckdb_lets_a_writer_in_soon_after(duckdb):
    assert value("SELECT 1", duckdb) == 1
    write = [sys.executable, "-c", "import duckdb, sys; duckdb.connect(sys.argv[1])", duckdb]
    time.sleep(1.5)
    assert any(subprocess.run(write, capture_output=True).returncode == 0 for _ in range(20))


def test_postgres_refuses_calls_with_side_effects_however_they_are_written(postgres):
    assert_refused(
        postgres,
        "SELECT set_config('statement_timeout', '0', false)",
        "SELECT lo_create(0)",
        "SELECT * FROM pg_hba_file_rules",
        "SELECT query_to_xml('SELECT 1', true, true, '')",
        *(
            f"SELECT {before} {call}"
            for before in ("", r"'\',", r"E'\'',", "$a$'$a$,", "/* /* */ ' */", "E''\n'\\'',")
            for call in ("PG_READ_FILE /**/ ('PG_VERSION')", "\"pg_read_file\"('PG_VERSION') --'")
        ),
        "SELECT ('PG_VERSION'::text).pg_read_file",
        "SELECT U&\"pg_read_fil\\0065\"('PG_VERSION')",
    )


def test_postgres_does_not_refuse_what_only_looks_so(postgres):
    for text in ("'setval'", "'nextval(%'", r"E'it\'s lo_create(0)'", "$$setval()$$", "'u&\"'"):
        assert value(f"SELECT count(*) FROM t WHERE b = {text} -- pg_read_file()", postgres) == 0
    assert value("SELECT x.setval FROM (SELECT 1 AS setval) x", postgres) == 1
    cells = "'infinity'::timestamptz, '-infinity'::date, '24:00'::time, '1 year'::interval"
    found = result(f"SELECT {cells}, '10.0.0.1'::inet", postgres)
    assert found["rows"] == [["infinity", "-infinity", "24:00:00", "1 year", "10.0.0.1"]]


def test_postgres_types(postgres):
    for one, other in [
        ("avg(a) FROM t", "avg(a::float) FROM t"),
        ("""'{"a": 1, "b": 2}'::json""", """'{"b": 2, "a": 1}'::json"""),
        ("ARRAY[1.0]", "ARRAY[1]"),
    ]:
        assert sql_rows(f"SELECT {one}", postgres) == sql_rows(f"SELECT {other}", postgres)
    assert len({sql_rows(f"SELECT {cell}", postgres) for cell in ("1", "true", "ARRAY[1]")}) == 3


def test_a_session_is_reused_and_replaced_once_the_server_has_ended_it(postgres):
    import psycopg

    session = value("SELECT pg_backend_pid()", postgres)
    assert value("SELECT pg_backend_pid()", postgres) == session
    with psycopg.connect(postgres) as admin:
        admin.execute("SELECT pg_terminate_backend(%s, 5000)", [session])
    assert value("SELECT pg_backend_pid()", postgres) != session


def test_a_query_that_others_slowed_down_is_run_again_alone(postgres):
    others = "FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND pid != pg_backend_pid()"
    with ThreadPoolExecutor() as pool:
        busy = pool.submit(sql_rows, "SELECT pg_sleep(1.2)", postgres, seconds=60)
        while not (busy.done() or value(f"SELECT count(*) {others}", postgres)):
            pass
        found = result(f"SELECT count(*), pg_sleep(9 * count(*)) {others}", postgres, seconds=0.7)
    assert found["rows"][0][0] == 0


def test_the_time_to_send_many_rows_is_not_counted_but_slow_rows_are(postgres):
    def read_slowly(cursor, _):
        count = 0
        while rows := cursor.fetch(1000):
            count += len(rows)
            time.sleep(0.02)
        return count

    query = "SELECT repeat('x', 100) FROM generate_series(1, 40000)"
    assert run(query, address_of(postgres), read_slowly, Limits(seconds=0.5)) == 40000
    with pytest.raises(TimeoutError, match=r"after 0\.5 s"):
        sql_rows(query.replace("100)", "100), pg_sleep(0.001)"), postgres, seconds=0.5)


def test_mysql_refuses_files_locks_and_variables(mysql, tmp_path):
    assert_refused(
        mysql,
        *(f"SELECT {before}INTO OUTFILE '{tmp_path}/out'" for before in ("1 ", "1e0", "1--1 ")),
        f"SELECT '\\'' /*!50000 INTO DUMPFILE '{tmp_path}/out' */",
        *(f"SELECT {name} (@@pid_file)" for name in ("LOAD_FILE", "`load_file`/**/")),
        *("SELECT @a := 1", "SELECT 1 INTO @a", "SELECT get_lock('a', 0)", "SELECT nextval(s)"),
        "SELECT /*+ MAX_EXECUTION_TIME(0) */ 1",
        "SELECT a FROM t FOR UPDATE",
    )
    assert not list(tmp_path.iterdir())
    harmless = "SELECT 'it\\'s into load_file(' AS `into` # into\n-- into\n/* := */"
    assert value(harmless, mysql) == "it's into load_file("
    with pytest.raises(TimeoutError):
        sql_rows("SELECT sleep(30)", mysql, seconds=0.1)
