"""specs/sql and specs/extract: with their recorded replies, a stub, and (opt-in) a real server.

For the real server: SOLVI_LIVE_URL=http://127.0.0.1:8080/v1 pytest tests/test_writing_specs.py
"""

import json
import os
import sqlite3
from contextlib import closing

import pytest
from chat_stub import ChatStub
from project import ROOT

SQL = (ROOT / "specs/sql/spec.yaml", ROOT / "examples/sql/questions.jsonl")
EXTRACT = (ROOT / "specs/extract/spec.yaml", ROOT / "examples/extract/invoices.jsonl")
NO_SERVER = {"SOLVI_URL": "", "SOLVI_MODEL": "", "SOLVI_MAX_TOKENS": ""}
LIVE = {"SOLVI_URL": os.environ.get("SOLVI_LIVE_URL", "")}
live = pytest.mark.skipif(not LIVE["SOLVI_URL"], reason="SOLVI_LIVE_URL names no server")


def rows_of(query):
    uri = f"{(ROOT / 'specs/sql/shop.sqlite').as_uri()}?mode=ro"
    with closing(sqlite3.connect(uri, uri=True)) as database:
        return sorted(database.execute(query))


def values(result):
    return {row["id"]: row["answers"]["answer"].get("value") for row in result.rows}


def first_row(path):
    return path.read_text().splitlines()[0]


def test_with_no_server_the_sql_spec_uses_its_recording_and_says_so(solvi):
    result = solvi("run", *SQL, env=NO_SERVER)
    assert result.code == 0 and "recorded from 'SmolLM2-1.7B-Instruct'" in result.stderr
    assert {name: rows_of(query) for name, query in values(result).items()} == {
        "revenue": [(274,)],
        "dearest": [("Grinder",)],
        "cities": [("Lisbon", 3), ("Oslo", 5), ("Porto", 1), ("Vienna", 3)],
        "unsold": [("Grinder",)],
        "coffee": [(163,)],
    }
    for row in result.rows:
        query, found = (row["answers"][question]["value"] for question in ("answer", "rows"))
        assert sorted(map(tuple, found["rows"])) == rows_of(query)
    assert solvi("replay", "traces.jsonl", env=NO_SERVER).json["ok"]
    assert "Lisbon  " in solvi.in_terminal("run", *SQL)[1]


def test_the_recording_answers_no_other_question(solvi):
    result = solvi("run", SQL[0], "-", stdin='{"question": "Who?"}', env=NO_SERVER)
    assert result.code == 4 and "point it at a server" in result.json["answers"]["answer"]["why"]


def test_one_variable_points_the_sql_spec_at_a_server(solvi):
    with closing(sqlite3.connect(solvi.folder / "own.db")) as database:
        database.execute("CREATE TABLE pets (name TEXT)")
    row = json.dumps({"question": "How many pets?", "database": str(solvi.folder / "own.db")})
    with ChatStub("```sql\nSELECT count(*) FROM pets\n```") as stub:
        stub.will_reply(*["SELECT count(*) FROM animals"] * 5)
        result = solvi("run", SQL[0], "-", stdin=row, env={"SOLVI_URL": stub.url})
    assert [*values(result).values()] == ["SELECT count(*) FROM pets"]
    assert "recorded" not in result.stderr
    assert "CREATE TABLE pets" in stub.prompts[0] and "no such table: animals" in stub.prompts[5]
    assert solvi("replay", "traces.jsonl", env=NO_SERVER).json["ok"]


def test_the_extract_spec_escalates_an_invoice_that_does_not_add_up(solvi):
    result = solvi("run", *EXTRACT, env=NO_SERVER)
    tables = values(result)
    assert [row["amount"] for row in tables["office"]] == ["45", "138", "7.5"]
    assert [row["amount"] for row in tables["repair"]] == ["32", "40", "26.5", "-10"]
    assert (result.code, tables["wrong-total"]) == (3, None)


@pytest.mark.parametrize(
    ("rows", "total", "reason"),
    [
        (["Tea | 1 | 5"], "Total | 10", "add up to 5"),
        (["Tea | 1 | 5"] * 2, "Total | 10", "listed too often"),
        (["Tea | 1 | 5"], "Tea | 1 | 5", "listed too often"),
        (["Tea | 1 | 5"], "Jam | 2 | 5", "no total"),
        (["Tea | 1", "Jam | 2 | 5"], "Total | 10", "not a whole line"),
    ],
)
def test_the_extract_spec_catches_what_quotes_cannot(solvi, rows, total, reason):
    document = json.dumps({"document": "Tea | 1 | 5\r\nJam | 2 | 5\r\nTotal | 10"})
    with ChatStub(json.dumps({"rows": rows, "total": total})) as stub:
        result = solvi("run", EXTRACT[0], "-", stdin=document, env={"SOLVI_URL": stub.url})
    assert result.code == 3 and reason in result.json["refine"]["escalation"]


def test_the_extract_spec_reads_amounts_as_the_invoice_writes_them(solvi):
    invoices = [
        ("1.200,00", "350,00", "1.550,00"),
        ("1.200", "350,50 €", "1.550,50 €"),
        ("1\u00a0200,5", "0,25", "1\u00a0200,75"),
        ("1,200.00 (19%)", "($350.00)", "850.00"),
        ("1.200,00", "350,00", "9.999,00"),
        ("1.200", "2.300", "3.500"),
    ]

    def copy(body):
        *rows, total = body["messages"][3]["content"].replace("\u00a0", " ").splitlines()
        return json.dumps({"rows": rows, "total": total})

    lines = "Desk | {}\nLamp | {}\nTotal | {}"
    solvi.write("rows.jsonl", [{"document": lines.format(*amounts)} for amounts in invoices])
    with ChatStub(copy) as stub:
        result = solvi("run", EXTRACT[0], "rows.jsonl", env={"SOLVI_URL": stub.url})
    assert [table and [row["amount"] for row in table] for table in values(result).values()] == [
        ["1200", "350"],
        ["1200", "350.5"],
        ["1200.5", "0.25"],
        ["1200", "-350"],
        None,
        None,
    ]


def test_the_math_spec_votes_by_value(solvi):
    answers = ["31/2", "3 1/2", "7/2", r"\frac{\sqrt{49}}{2}", *["3.5"] * 36]
    with ChatStub(lambda body: rf"\boxed{{{answers[body.get('seed', 0)]}}}") as stub:
        spec, row = ROOT / "specs/math/spec.yaml", '{"question": "?"}'
        result = solvi("run", spec, "-", "--facts", stdin=row, env={"SOLVI_URL": stub.url})
    assert result.answer["value"] == "3 1/2"
    assert result.json["facts"]["result_tally"]["groups"][1:] == [[0]]
    assert solvi("replay", "traces.jsonl", env=NO_SERVER).json["ok"]


@live
def test_live_generation_and_voting(solvi):
    result = solvi("run", SQL[0], "-", stdin=first_row(SQL[1]), env=LIVE)
    assert rows_of(result.answer["value"]) == [(274,)]
    assert solvi("replay", "traces.jsonl").json["ok"]


@live
def test_live_schema_quotes_and_a_re_ask(solvi):
    document = json.dumps({"document": "Tea | 1 | 5.00\nJam | 2 | 4.00\nTotal | 10.00"})
    result = solvi("run", EXTRACT[0], "-", stdin=document, env=LIVE)
    first, _ = result.json["refine"]["rounds"]
    assert (result.code, first["reasons"]) == (3, ["the rows add up to 9, but the total is 10"])
    assert solvi("replay", "traces.jsonl").json["ok"]
