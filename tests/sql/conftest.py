"""The same small database on each real engine. The servers are throwaway ones on Unix sockets."""

import getpass
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest

PASSWORD = "s3cret-word"
TABLES = [
    "CREATE TABLE kinds (id int PRIMARY KEY, name varchar(20) NOT NULL)",
    "CREATE TABLE t (a int, b varchar(20), FOREIGN KEY (a) REFERENCES kinds (id))",
    "INSERT INTO kinds VALUES (1, 'tea'), (2, 'it''s\nnew'), (3, 'tea')",
    "INSERT INTO t VALUES (1, 'x'), (1, 'x'), (2, NULL)",
    "CREATE VIEW teas AS SELECT id FROM kinds WHERE name = 'tea'",
]
COMMENTS = ["COMMENT ON TABLE t IS 'what sold'", "COMMENT ON COLUMN t.b IS 'a mark'"]


def installed(name, *places):
    found = next(filter(None, [*places, shutil.which(name)]), None)
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not installed")
    return Path(found)


@pytest.fixture(params=["sqlite", "duckdb", "postgres", "mysql"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def sqlite(tmp_path):
    path = tmp_path / "a shop?#%.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(";".join(TABLES))
    return str(path)


@pytest.fixture(scope="session")
def duckdb(tmp_path_factory):
    import duckdb

    path = str(tmp_path_factory.mktemp("duckdb") / "the shop's.db")
    with duckdb.connect(path) as connection:
        connection.execute(";".join([*TABLES, *COMMENTS, "CREATE SEQUENCE s"]))
    return path


@pytest.fixture(scope="session")
def postgres():
    initdb = installed("initdb", *Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    import psycopg

    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short

        def run(program, *arguments):
            command = [initdb.with_name(program), "-D", "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)
        run("initdb", "--username=owner", "--auth=password", "--pwfile=password", "-N", "-EUTF8")
        run("pg_ctl", "start", "-l", "log", "-o", f"-k {folder} -p 5432 -h '' -F")
        try:
            url = f"postgresql://owner:{PASSWORD}@/postgres?host={folder}&port=5432"
            with psycopg.connect(url) as connection:
                connection.execute(";".join([*TABLES, *COMMENTS, "CREATE SEQUENCE s"]))
            yield url
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture(scope="session")
def mysql():
    program = installed("mariadbd", *Path("/usr/sbin").glob("mariadbd"))
    import pymysql

    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        options = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        options += ["--innodb-log-file-size=4M", "--innodb-flush-method=nosync"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        install = ["mariadb-install-db", *options, "--auth-root-authentication-method=normal"]
        subprocess.run([*install, "--skip-test-db"], check=True, **quiet)
        socket = Path(folder, "socket")
        command = [program, *options, "--skip-networking", f"--socket={socket}"]
        with subprocess.Popen(command, **quiet) as server:
            try:
                while not socket.is_socket() and server.poll() is None:
                    time.sleep(0.05)
                time.sleep(0.05)  # it listens just after it has made the socket
                with pymysql.connect(unix_socket=str(socket), user="root", autocommit=True) as root:
                    for statement in (
                        *("CREATE DATABASE shop", "USE shop", *TABLES, "CREATE SEQUENCE s"),
                        "ALTER TABLE t COMMENT 'what sold', MODIFY b varchar(20) COMMENT 'a mark'",
                        f"GRANT ALL ON *.* TO owner@localhost IDENTIFIED BY '{PASSWORD}'",
                    ):
                        root.cursor().execute(statement)
                yield f"mysql://owner:{PASSWORD}@localhost/shop?unix_socket={socket}"
            finally:
                server.kill()
