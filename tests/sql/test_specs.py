"""From a question to its rows, through the command."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from chat_stub import ChatStub

from solvi_cli.keys import sql_rows

SPEC = """
    inputs: {queries: list, database: {type: path, default: shop.db}}
    facts: {tables: solvi_cli.sql.schema, rows: solvi_cli.sql.result}
    agreements:
      sql:
        of: queries
        key: {call: solvi_cli.keys.sql_rows, with: {max_rows: 10}}
        prefer: solvi_cli.keys.returns_rows
    questions: {answer: {expr: "'kinds' in tables", returns: rows}}
"""
KINDS = "SELECT id FROM kinds ORDER BY id"


def test_a_vote_gives_its_rows_and_replays(solvi, database):
    solvi.write("spec.yaml", SPEC)
    many = "SELECT 1 FROM kinds a, kinds b, kinds c"
    votes = [[KINDS, f"{KINDS} DESC", f"{KINDS} DESC", "SELECT nothing"], [many, many, "SELECT 1"]]
    broken = database.replace("owner", "nobody") if "://" in database else f"{database}.gone"
    rows = [{"queries": queries, "database": database} for queries in votes]
    outcome = solvi.run({"queries": [KINDS], "database": broken}, *rows)
    down, decided, limited = (row["answers"]["answer"] for row in outcome.rows)
    assert (outcome.code, down["status"], limited["status"]) == (4, "abstain", "abstain")
    assert decided["value"] == {"columns": ["id"], "rows": [[3], [2], [1]]}
    assert "2 candidates were stopped by a limit" in limited["why"]
    assert "s3cret" not in outcome.stdout + outcome.stderr + json.dumps(solvi.trace())
    assert solvi("replay", "traces.jsonl").json["mismatches"] == []


ENGINE = """
    from pathlib import Path
    from solvi_cli import sql

    class Counter(sql.Connection):
        def __init__(self, url):
            Path("connections").open("a").write(url + " ")

        def run(self, query, read, limits):
            Path("queries").open("a").write(query + ";")
            number = Path("queries").read_text().count(";")
            return read(sql.Cursor(["n"], lambda count: [(number,)]))

        def tables(self):
            return [sql.Table("kinds", "CREATE TABLE kinds (id int)")]

        def close(self):
            pass

    sql.register("counter", Counter)

    def url():
        return "counter+driver://here"
"""


def test_an_engine_of_ones_own_sees_each_query_once_and_nothing_on_replay(solvi):
    solvi.write("warehouse.py", ENGINE)
    spec = SPEC.replace(", database: {type: path, default: shop.db}", "")
    solvi.write("spec.yaml", spec.replace("facts: {", "facts: {database: warehouse.url, "))
    outcome = solvi.run({"queries": ["SELECT 1", "SELECT 1"]}, {"queries": ["SELECT 1"]})
    assert [row["answers"]["answer"]["value"]["rows"] for row in outcome.rows] == [[[1]], [[2]]]
    assert solvi("replay", "traces.jsonl").json["ok"]
    assert (solvi.folder / "queries").read_text() == "SELECT 1;" * 2
    assert (solvi.folder / "connections").read_text() == "counter://here "


def test_rows_that_depend_on_chance_are_those_that_were_voted_on(solvi, sqlite):
    with closing(sqlite3.connect(sqlite)) as connection:
        connection.execute("CREATE VIEW Draw AS SELECT random()")
    solvi.write("spec.yaml", SPEC)
    queries = ["SELECT random()", "SELECT * FROM draw"]
    rows = [{"queries": [query], "database": sqlite} for query in queries]
    for row in solvi.run(*rows, flags=["--facts"]).rows:
        ((number,),) = row["facts"]["rows"]["rows"]
        assert row["facts"]["sql_tally"]["key"] == sql_rows(f"SELECT {number}", sqlite)
    assert solvi("replay", "traces.jsonl").json["ok"]


@pytest.mark.parametrize("stop", ["", ", stop: {rule: lead, by: 3}"])
def test_a_missing_database_costs_no_request_and_its_rows_are_resumed(solvi, sqlite, stop):
    shutil.copy(sqlite, solvi.folder / "shop.db")
    with ChatStub() as stub:
        stub.respond = lambda body: KINDS
        solvi.write(
            "spec.yaml",
            f"""
            inputs: {{database: path}}
            models: {{m: {{url: '{stub.url}'}}}}
            generators: {{queries: {{model: m, prompt: Write, k: 3}}}}
            agreements: {{sql: {{of: queries, key: solvi_cli.keys.sql_rows{stop}}}}}
            questions: {{answer: {{expr: "True", returns: sql}}}}
            """,
        )
        rows = [
            {"id": n, "database": name} for n, name in enumerate(["late.db"] * 20 + ["shop.db"])
        ]
        outcome = solvi.run(*rows)
        answers = [row["answers"]["answer"] for row in outcome.rows]
        assert (outcome.code, answers[-1]["status"]) == (4, "ok")
        assert 1 <= len(stub.requests) <= 3
        assert "no database file 'late.db'" in answers[0]["why"]
        assert "no database file 'late.db'" in outcome.stderr
        shutil.copy(sqlite, solvi.folder / "late.db")
        assert solvi.run(*rows, flags=["--resume"]).code == 0
    assert solvi("replay", "traces.jsonl").json["mismatches"] == []
