"""A request opens only the files and databases that the operator allowed."""

import socket
import sqlite3
from contextlib import closing

import pytest
from served import Served

RULES = """
    import sqlite3
    from dataclasses import dataclass
    from pathlib import Path
    from pydantic import BaseModel

    @dataclass
    class Part:
        file: Path

    class Job(BaseModel):
        title: str = ""
        parts: list[Part] = []
        either: str | Path | None = None
        template: Path = Path("not/from/the/row")

    def size(listed: list[Path] = (), text: Path = None): return len(listed)
    def by_hand(database=None): return database and bool(sqlite3.connect(database))
"""
FILES = """
    inputs:
      file: path
      paper: document
      terms: {type: document, default: terms.txt}
      job: rules.Job
      listed: list
      text: str
      database: any
    facts: {size: rules.size, by_hand: rules.by_hand}
    questions: {q: {expr: size >= 0}}
"""
DATABASES = """
    inputs:
      candidates: {type: list, default: [SELECT name FROM t]}
      store: {type: str, default: own.sqlite}
      request: {type: dict, default: {db: own}}
    facts:
      nested: {expr: "request['db'] + '.sqlite'"}
      fixed: {expr: "'fix' + 'ed.sqlite'"}
    agreements:
      a: {of: candidates, key: {call: solvi_cli.keys.sql_rows, reads: {database: store}}}
      b: {of: candidates, key: {call: solvi_cli.keys.sql_rows, reads: {database: nested}}}
      c: {of: candidates, key: {call: solvi_cli.keys.sql_rows, reads: {database: fixed}}}
    questions: {q: {expr: a == b == c}}
"""


@pytest.fixture
def folders(solvi):
    for name in "terms.txt", "secret.txt", "open/a.txt", "open/.env", "open-too/b.txt":
        solvi.write(name, "Some words.")
    (solvi.folder / "open/link.txt").symlink_to(solvi.folder / "secret.txt")
    for name in "own", "fixed", "secret", "open/shop":
        with closing(sqlite3.connect(solvi.folder / f"{name}.sqlite")) as database:
            database.executescript("CREATE TABLE t (name); INSERT INTO t VALUES ('x')")
    solvi.write("rules.py", RULES)


def rows_naming(path):
    yield from ({name: path} for name in ("file", "paper", "terms", "text", "database"))
    yield from ({"listed": [path]}, {"job": {"either": path}}, {"job": {"parts": [{"file": path}]}})


def assert_refused(server, row):
    response = server.run(row)
    assert (response.status_code, "--allow" in response.text) == (422, True), row


def test_by_default_no_file_can_be_named_but_an_inputs_own_default(solvi, folders):
    solvi.write("spec.yaml", FILES)
    with Served(solvi, "serve") as server:
        for row in *rows_naming("secret.txt"), *rows_naming("no/such.txt"), {"paper": "terms.txt"}:
            assert_refused(server, row)
        assert not solvi.decisions()
        for row in {"terms": "terms.txt"}, {"job": {"title": "a/b"}}, {"database": "sales"}:
            assert server.run(row).json()["answers"]["q"]["answer"] == "yes"


def test_an_allowed_folder_cannot_be_left(solvi, folders):
    solvi.write("spec.yaml", FILES)
    outside = "open/../secret.txt", str(solvi.folder / "secret.txt"), "open/link.txt"
    others = "open-too/b.txt", "open/.env", "open/t.jsonl", "open/t.jsonl.head", "open/a\0"
    with Served(solvi, "serve", "--allow", "open", "--trace", "open/t.jsonl") as server:
        for path in *outside, *others, f"file://{solvi.folder}/secret.txt":
            for row in rows_naming(path):
                assert_refused(server, row)
        for path in "open/a.txt", str(solvi.folder / "open/a.txt"):
            assert {server.run(row).status_code for row in rows_naming(path)} == {200}


def test_a_database_is_held_to_it_however_it_reaches_the_query(solvi, folders):
    solvi.write("spec.yaml", DATABASES)
    with (
        socket.create_server(("127.0.0.1", 0)) as ours,
        Served(solvi, "serve", env={"SOLVI_ALLOW": "open sqlite:///fixed.sqlite"}) as server,
    ):
        url = f"postgresql://me:pw-marker@127.0.0.1:{ours.getsockname()[1]}/shop"
        for name in "secret", "open/../secret", "sqlite:///secret", url, f" {url}":
            assert_refused(server, {"store": f"{name}.sqlite"})
            assert_refused(server, {"request": {"db": name}})
        ours.setblocking(False)
        with pytest.raises(BlockingIOError):
            ours.accept()
        assert not solvi.decisions()
        allowed = {"store": "sqlite:///fixed.sqlite", "request": {"db": "open/shop"}}
        for row in {}, {"store": "open/shop.sqlite"}, allowed:
            assert server.run(row).json()["answers"]["q"]["answer"] == "yes"
    assert "pw-marker" not in server.stderr
