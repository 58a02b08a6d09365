"""`-o` and `--keep`, and the table writer behind them."""

import csv
import json
import random
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

import pyarrow.parquet
import pytest
from document_samples import pdf
from python_calamine import CalamineWorkbook

from solvi_cli.tables import xlsx_writer
from solvi_cli.tables.reader import read_columns
from solvi_cli.tables.writer import TableFile

RULES = """
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

@dataclass
class Bill:
    id: str
    total: Decimal
    due: date
    phone: str
    seller: dict | None
    lines: list

def bill(amount: Decimal, note: str):
    seller = {"name": note} if amount > 1 else None
    lines = [{"item": "tape", "price": amount}] * int(amount)
    return Bill("007", amount, date(2026, 4, 3), "+49 30 1234", seller, lines)
"""
SPEC = "facts: {bill: rules.bill}\nquestions: {ok: {expr: 'True', returns: bill}}"
ROWS = "id,Customer Name,amount,note\na,Ann,0.50,x\nb,Bo,2.25,=1+1\nc,Cy,lots,x\n"
COLUMNS = (
    "id customer_name ok ok.status ok.why ok.id total due phone lines seller.name error record"
)


@pytest.fixture
def run(solvi):
    solvi.write("rules.py", RULES)
    solvi.write("spec.yaml", SPEC)
    solvi.write("rows.csv", ROWS)
    return lambda *flags: solvi("run", "rows.csv", "--keep", "customer_name", *flags)


def sheets(path):
    book = CalamineWorkbook.from_path(path)
    return {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in book.sheet_names
    }


def test_a_workbook_has_typed_columns_and_a_sheet_for_a_list_of_records(solvi, run):
    result = run("-o", "out/bills.xlsx")
    path = solvi.folder / "out/bills.xlsx"
    assert (result.code, result.stdout, path.stat().st_mode & 0o777) == (2, "", 0o600)
    (header, _, second, bad), lines = sheets(path).values()
    assert header == COLUMNS.split()
    assert second[5:11] == ["007", 2.25, date(2026, 4, 3), "+49 30 1234", "2 rows", "=1+1"]
    assert (bad[1], "not a decimal" in bad[-2]) == ("Cy", True)
    assert lines == [
        ["id", "item", "item.item", "price"],
        *(["b", n, "tape", 2.25] for n in (1, 2)),
    ]


def test_a_warehouse_gets_types_and_text_as_it_is(solvi, run):
    run("-o", "a.parquet", "--keep", "amount", "--jobs", 2)
    row = pyarrow.parquet.read_table(solvi.folder / "a.parquet").to_pylist()[1]
    found = [row[key] for key in ("total", "due", "phone", "seller.name")]
    assert found == [Decimal("2.25"), date(2026, 4, 3), "+49 30 1234", "=1+1"]
    assert json.loads(row["lines"])[0] == {"item": "tape", "price": "2.25"}
    for flags, name in ((), "'=1+1"), (["--raw-csv"], "=1+1"):
        run("-o", "a.csv", "--resume", *flags)
        row = list(csv.DictReader((solvi.folder / "a.csv").read_text().splitlines()))[1]
        assert (row["customer_name"], row["phone"], row["seller.name"]) == (
            "Bo",
            "+49 30 1234",
            name,
        )


def test_json_lines_are_what_a_pipe_gets(solvi, run):
    piped = run("--no-trace", "--keep", "nmae")
    assert (piped.rows[0]["customer_name"], "--keep nmae: no row" in piped.stderr) == ("Ann", True)
    run("--no-trace", "--keep", "nmae", "-o", "a.jsonl")
    assert (solvi.folder / "a.jsonl").read_text() == piped.stdout


def test_nothing_that_is_in_use_is_replaced(solvi, run):
    solvi.write("rules.py", f"{RULES}\nRATES = 'data/rates.csv'")
    solvi.write("data/rates.csv", "rate")
    run("--trace", "old.jsonl")
    (solvi.folder / "link.csv").hardlink_to(solvi.folder / "rows.csv")
    before = {path: path.read_bytes() for path in solvi.folder.rglob("*.*") if path.is_file()}
    for name in "link.csv", "traces.jsonl", "old.jsonl", "data/rates.csv", "a.txt":
        result = run("-o", name)
        assert (result.code, f"solvi: {name}" in result.stderr) == (2, True)
    assert solvi("run", "absent.csv", "-o", "rows.csv").code == 2
    assert "one of the inputs" in solvi("run", "data", "-o", "data/a.csv").stderr
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize("ending", ["xlsx", "parquet", "csv", "jsonl"])
def test_plain_columns_read_back(solvi, ending):
    chance = random.Random(6)
    texts = ["007", "1e5", "<r><t>x</t></r>", "a\nb", "_x000D_", "é😀", '"', "http://a.b", "TRUE"]
    amounts = ["1.50", "-3", "12345678901234567.89"]
    rows = [
        {
            "text": chance.choice(texts),
            "amount": Decimal(chance.choice(amounts)),
            "day": chance.choice([date(2026, 4, 3), date(1899, 1, 1)]),
            "at": datetime(2026, 4, 3, 9, 30, tzinfo=UTC),
            "right": chance.random() < 0.5,
        }
        for _ in range(1100)
    ]
    path = solvi.folder / f"a.{ending}"
    with TableFile(path, ["text"]) as table:
        for row in rows:
            table.add(row)
    columns = {name: type(value) for name, value in rows[0].items()}
    assert [row.data for row in read_columns(path, columns)] == rows


def test_what_passes_excels_limits_is_never_lost_silently(solvi, monkeypatch):
    monkeypatch.setattr(xlsx_writer, "MAX_ROWS", 2)
    with TableFile(solvi.folder / "a.xlsx", ["text"]) as table:
        for text in "a", "\ud800", "😀" * 20_000:
            table.add({"text": text})
    first, (_, (long,)) = sheets(solvi.folder / "a.xlsx").values()
    assert (first, long.endswith("[cut short]")) == ([["text"], ["a"], ["\\ud800"]], True)
    assert "1 cell passed" in table.warnings[0]


def test_a_parquet_column_of_mixed_types_is_text(solvi):
    with TableFile(solvi.folder / "a.parquet", ["n"]) as table:
        for value in 1, "two", 10**50:
            table.add({"n": value})
    rows = read_columns(solvi.folder / "a.parquet", {"n": Any})
    assert [row.data["n"] for row in rows] == ["1", "two", str(10**50)]


def test_quotes_have_their_pages_beside_them_and_on_a_sheet(solvi):
    reply = {"party": "Acme Ltd", "days": 30, "fees": [{"text": "900 EUR"}, {"text": "50 EUR"}]}
    solvi.write("local.py", f"def read(body): return {json.dumps(reply)!r}")
    solvi.write(
        "spec.yaml",
        """
        inputs: {file: document}
        models: {reader: {call: local.read}}
        generators:
          terms:
            model: reader
            prompt: "{{ file }}"
            schema: {type: object}
            quotes: {text: file, fields: [party, fees]}
        questions: {ok: {expr: "True", returns: terms}}
        """,
    )
    solvi.write("in/a.pdf", pdf("Acme Ltd", *["Terms"] * 197, "30 days, 900 EUR", "and 50 EUR"))
    assert solvi("run", "in", "-o", "a.xlsx").code == 0
    book = sheets(solvi.folder / "a.xlsx")
    assert [row[4:8] for row in book["results"]] == [
        ["party", "party.page", "days", "fees"],
        ["Acme Ltd", 1, 30, "2 rows"],
    ]
    assert book["fees"][1:] == [["a.pdf", 1, "900 EUR", 199], ["a.pdf", 2, "50 EUR", 200]]
    assert [row[2:5] for row in book["evidence"][1:3]] == [
        ["party", "Acme Ltd", 1],
        ["fees.0.text", "900 EUR", 199],
    ]
