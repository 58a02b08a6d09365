"""Workbooks, Parquet, gzip, stdin and folders as inputs."""

import gzip
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter

from solvi_cli.errors import SolviError
from solvi_cli.tables.reader import read_columns
from solvi_cli.tables.row import ReadOptions

SPEC = """
inputs: {code: str, due: date, amount: decimal, limit: {type: int, default: 1000}}
facts: {row: {expr: "[code, due, amount, limit]"}}
questions: {ok: {expr: "True", returns: row}}
"""
HEADER = ["Code", "Due", "Amount", "Limit"]


def values(result):
    return [row.get("error") or row["answers"]["ok"].get("value") for row in result.rows]


def workbook(solvi):
    formats = {"default_date_format": "dd/mm/yy"}
    return xlsxwriter.Workbook(solvi.folder / "a.xlsx", formats)


def test_a_workbooks_cells_keep_their_types_and_a_cell_without_a_value_costs_its_row(solvi):
    solvi.write("spec.yaml", SPEC)
    with workbook(solvi) as book:
        book.add_worksheet("Read me").write("A1", "Amount")
        sheet = book.add_worksheet("Open items")
        sheet.write("B1", "Open items, April")
        day = date(2026, 4, 3)
        rows = [HEADER, ["007", day, 0.1 + 0.2, 0], [], [12, "25.04.2026", "1.234,50 €"]]
        for number, row in enumerate([*rows, *[["x", day, 2.125]] * 5], 2):
            sheet.write_row(number, 1, row)
        sheet.write_formula("F4", "=1/0", None, "#DIV/0!")
        sheet.merge_range("E7:E8", 100, None)
        sheet.write_formula("E9", "=VLOOKUP(1,A:A,2)", None, "#N/A")
        sheet.write_formula("E10", "=50*2")
        sheet.write_formula("E11", "=50*2", None, 100)
    first, second, *merged, error, uncomputed, computed = values(solvi("run", "a.xlsx"))
    assert (first, second) == (
        ["007", "2026-04-03", "0.3", 0],
        ["12", "2026-04-25", "1234.50", 1000],
    )
    assert [*merged, computed] == [["x", "2026-04-03", "2.125", 100]] * 3
    assert error == "a.xlsx:9: limit: the cell shows the error #N/A"
    assert "never computed" in uncomputed
    assert solvi("replay").code == 0


def test_a_sheet_is_chosen_where_several_fit(solvi):
    with workbook(solvi) as book:
        for title in "May", "June", "Old":
            sheet = book.add_worksheet(title)
            sheet.write_column("A1", ["month", title])
        sheet.hide()
    path = solvi.folder / "a.xlsx"
    with pytest.raises(SolviError, match=r"sheets 'May', 'June' name .* --sheet"):
        list(read_columns(path, {"month": str}))
    with pytest.raises(SolviError, match="did you mean 'June'"):
        list(read_columns(path, {"month": str}, ReadOptions(sheet="Jun")))
    (row,) = read_columns(path, {"month": str}, ReadOptions(sheet="june"))
    assert row.data == {"month": "June"}


def test_parquet_keeps_decimals_dates_and_nested_values(solvi):
    columns = {
        "Amount": [Decimal("12345678901234567.89"), None],
        "due": pyarrow.array([1_775_174_400_000_000_001] * 2, pyarrow.timestamp("ns")),
        "rate": pyarrow.array([0.1, float("nan")], pyarrow.float32()),
        "lines": [[{"n": 1}], []],
    }
    path = solvi.folder / "a.parquet"
    pyarrow.parquet.write_table(pyarrow.table(columns), path)
    rows = read_columns(path, {"amount": Decimal, "due": datetime, "rate": float, "lines": Any})
    day = datetime(2026, 4, 3)
    assert [row.data for row in rows] == [
        {"amount": columns["Amount"][0], "due": day, "rate": 0.1, "lines": [{"n": 1}]},
        {"due": day, "lines": []},
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xlsx", b"n\n1\n", "cannot be read as an .xlsx"),
        ("a.parquet", b"n\n1\n", "cannot be read as Parquet"),
        ("a.csv.gz", b"n\n1\n", "damaged or cut short"),
        ("a.jsonl.gz", gzip.compress(b'{"n": 1}\n' * 9)[:-6], "damaged or cut short"),
        ("a.pdf", b"%PDF", "needs `file: document`"),
    ],
    ids=range(5),
)
def test_a_damaged_file_is_refused_with_its_cause(solvi, name, content, cause):
    with pytest.raises(SolviError, match=cause):
        list(read_columns(solvi.write(name, content), {"n": int}))


def test_a_table_on_stdin_is_settled_by_its_later_rows(solvi):
    solvi.write("spec.yaml", SPEC)
    table = "code;due;amount\na;03/04/2026;2.500\nb;25/04/2026;0,5\n"
    result = solvi("run", "-", "--input-format", "csv", stdin=table)
    assert values(result)[0] == ["a", "2026-04-03", "2500", 1000]


def test_each_file_of_a_folder_is_a_row(solvi):
    solvi.write("spec.yaml", "inputs: {file: path}\nquestions: {ok: {expr: 'file.is_file()'}}")
    for name in "b.txt", "a/z.txt", ".DS_Store", "~$draft.docx", "a/Thumbs.db":
        solvi.write(f"in/{name}", "x")
    (solvi.folder / "in/a/up").symlink_to("..")
    for _ in range(2):  # the second run finds the trace among the files
        result = solvi("run", "../spec.yaml", ".", cwd=solvi.folder / "in")
        found = [(row["id"], row["answers"]["ok"]["answer"]) for row in result.rows]
        assert found == [("a/z.txt", "yes"), ("b.txt", "yes")]
