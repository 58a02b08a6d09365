"""`sql_rows` against a real, throwaway PostgreSQL server on a Unix socket."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from solvi_cli.errors import Outage, Undecided
from solvi_cli.keys import returns_rows, sql_rows
from solvi_cli.sql.postgres import without_passwords

PASSWORD = "s3cret-word"


@pytest.fixture(scope="module")
def url():
    programs = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    if not programs[0]:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("PostgreSQL is not installed")
    import psycopg

    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short

        def run(program, *arguments):
            command = [Path(programs[0]).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)
        run(
            "initdb",
            "-U",
            "owner",
            "-A",
            "password",
            "--pwfile=password",
            "--no-sync",
            "-E",
            "UTF8",
        )
        run("pg_ctl", "start", "-l", "log", "-o", f"-k {folder} -p 5432 -h '' -F")
        try:
            url = f"postgresql://owner:{PASSWORD}@/postgres?host={folder}&port=5432"
            with psycopg.connect(url) as connection:
                connection.execute(
                    "CREATE TABLE t (a int, b text); CREATE SEQUENCE s;"
                    "INSERT INTO t VALUES (1, 'x'), (1, 'x'), (2, NULL)"
                )
            yield url
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("SELECT a, b FROM t", "SELECT a AS c, b FROM t ORDER BY a DESC; -- done"),
        ("SELECT 4", "SELECT sum(a) * 1.00 FROM t"),
        ("SELECT 2::float", "SELECT count(*) FROM t WHERE b LIKE 'x%'"),
        ("SELECT avg(a) FROM t", "SELECT avg(a::float) FROM t"),
        ("""SELECT '{"a": 1, "b": 2}'::json""", """SELECT '{"b": 2, "a": 1}'::json"""),
    ],
)
def test_the_same_rows_agree(url, one, other):
    assert sql_rows(one, url) == sql_rows(other, url)


def test_other_rows_do_not(url):
    results = ["a FROM t", "DISTINCT a FROM t", "1", "true", "'1'", "ARRAY[1]", "1 WHERE false"]
    assert len({sql_rows(f"SELECT {tail}", url) for tail in results}) == len(results)
    assert returns_rows("SELECT a FROM t", url)
    assert not returns_rows("SELECT a FROM t WHERE a > 5", url)


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM t",
        "WITH d AS (DELETE FROM t RETURNING a) SELECT * FROM d",
        "SELECT 1; COMMIT; DELETE FROM t",
        "SELECT * INTO u FROM t",
        "SELECT nextval('s')",
        "SELECT set_config('statement_timeout', '0', false)",
        "SELECT pg_read_file('PG_VERSION')",
        "SELECT lo_create(0)",
        "SELECT nothing FROM t",
    ],
)
def test_only_one_read_only_query_runs(url, query):
    with pytest.raises(Undecided, match="query"):
        sql_rows(query, url)
    assert sql_rows("SELECT count(*) FROM t", url) == sql_rows("SELECT 3", url)


def test_the_limits_hold(url):
    with pytest.raises(TimeoutError, match=r"after 0\.3 s"):
        sql_rows("SELECT pg_sleep(30)", url, seconds=0.3)
    with pytest.raises(Undecided, match="more than 50 rows"):
        sql_rows("SELECT generate_series(1, 1000000000)", url, max_rows=50)


def test_a_refused_password_is_an_outage_that_does_not_show_it(url):
    with pytest.raises(Outage, match="authentication failed") as raised:
        sql_rows("SELECT 1", url.replace(PASSWORD, "wrong-word"))
    assert "wrong-word" not in str(raised.value)


@pytest.mark.parametrize("password", ["s3c@ret", "s3c/ret", "s3c%ret", "s3c?ret"])
def test_a_malformed_url_is_not_quoted(url, password):
    with pytest.raises((Undecided, Outage)) as raised:
        sql_rows("SELECT 1", url.replace(PASSWORD, password))
    assert "s3c" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("postgresql://me:pw@db/shop", "postgresql://me:***@db/shop"),
        ('postgres://me:p@"w@db:5432/shop', "postgres://me:***@db:5432/shop"),
        ("/spec/postgresql:/me:pw@db/shop", "/spec/postgresql:/me:***@db/shop"),
        ("postgresql://db/shop?password=pw&user=me", "postgresql://db/shop?password=***&user=me"),
        ("postgresql://me@db:5432/shop", "postgresql://me@db:5432/shop"),
        ("postgresql://db:5432/shop?user=me@x", "postgresql://db:5432/shop?user=me@x"),
        ("postgres, and /login?password=kept", "postgres, and /login?password=kept"),
    ],
)
def test_passwords_are_masked_in_json(text, masked):
    line = json.dumps([text, "a@b"], separators=(",", ":")).encode()
    assert json.loads(without_passwords(line)) == [masked, "a@b"]


def test_a_vote_keeps_the_password_out_of_its_trace_and_replays_without_it(solvi, url):
    solvi.write(
        "spec.yaml",
        """
        agreements: {sql: {of: queries, key: solvi_cli.keys.sql_rows}}
        questions: {answer: {expr: "True", returns: sql}}
        """,
    )
    queries = ["SELECT 1", "SELECT count(*) FROM t", "SELECT 3", "SELECT nothing"]
    outcome = solvi.run({"queries": queries, "database": url}, flags=["--facts"])
    assert outcome.answer["value"] == queries[1]
    assert solvi.run({"queries": queries, "database": url.replace("owner", "nobody")}).code == 4
    assert PASSWORD not in outcome.stdout + outcome.stderr + json.dumps(solvi.trace())
    assert solvi("replay", "traces.jsonl").json["ok"]
