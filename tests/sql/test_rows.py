import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from solvi_cli.errors import Undecided
from solvi_cli.keys import returns_rows, sql_rows

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


@pytest.fixture
def database(tmp_path):
    path = tmp_path / "a shop?#%.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            "CREATE TABLE t (a, b); INSERT INTO t VALUES (1, 'x'), (1, 'x'), (2, NULL);"
        )
    return path


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("SELECT a, b FROM t", "-- why\nSELECT a AS c, b FROM t ORDER BY a DESC; -- done"),
        ("SELECT 4", "SELECT sum(a) * 1.0 FROM t;;"),
        ("SELECT 0.3", "SELECT 0.1 + 0.2"),
        ("VALUES (1), (2)", "SELECT value FROM json_each('[2, 1]')"),
        ("SELECT CAST(x'ff' AS TEXT)", "SELECT CAST(x'FF' AS TEXT)"),
    ],
)
def test_the_same_rows_agree(database, one, other):
    assert sql_rows(one, database) == sql_rows(other, str(database))


def test_other_rows_do_not(database):
    results = ["a FROM t", "DISTINCT a FROM t", "a, b FROM t", "b, a FROM t", "1", "'1'", "x'31'"]
    results += ["NULL", "'None'", "''", "1 WHERE 0", "'a', 'tb'", "'at', 'b'", "1.5", "1e999"]
    results += ["9007199254740993", "9007199254740992"]
    with ThreadPoolExecutor(4) as pool:
        digests = set(pool.map(lambda tail: sql_rows(f"SELECT {tail}", database), results))
    assert len(digests) == len(results)


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM t",
        "WITH x AS (SELECT 1) DELETE FROM t",
        "WITH x AS (SELECT 1) INSERT INTO t VALUES (3, 3) RETURNING a",
        "SELECT 1; DROP TABLE t",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'copy.db'",
        "PRAGMA user_version = 7",
        "CREATE TEMP TABLE u (a)",
        "SELECT load_extension('none')",
        "SELECT nothing FROM t",
        "-- SELECT 1",
        "",
    ],
)
def test_only_one_read_only_query_runs(database, query, monkeypatch):
    monkeypatch.chdir(database.parent)
    before = database.read_bytes()
    with pytest.raises(Undecided, match="query"):
        sql_rows(query, database)
    assert (database.read_bytes(), list(database.parent.iterdir())) == (before, [database])


@pytest.mark.parametrize(
    ("query", "why"),
    [
        (ENDLESS + "SELECT i FROM n", "more than 100,000 rows"),
        (ENDLESS + "SELECT zeroblob(1000000) FROM n", "more than 32,000,000 bytes"),
        ("SELECT zeroblob(900000000)", "too big"),
    ],
)
def test_a_huge_result_casts_no_vote(database, query, why):
    with pytest.raises(Undecided, match=why):
        sql_rows(query, database, seconds=60)


def test_an_endless_query_times_out(database):
    with pytest.raises(TimeoutError, match=r"after 0\.1 s"):
        sql_rows(ENDLESS + "SELECT count(*) FROM n", database, seconds=0.1)


def test_a_missing_database_is_named_and_not_created(tmp_path):
    with pytest.raises(Undecided, match=r"no database file 'gone\.db'"):
        sql_rows("SELECT 1", tmp_path / "gone.db")
    assert not list(tmp_path.iterdir())


def test_returns_rows(database):
    assert returns_rows(ENDLESS + "SELECT NULL FROM n", database) is True
    assert returns_rows("SELECT a FROM t WHERE a > 5", database) is False
