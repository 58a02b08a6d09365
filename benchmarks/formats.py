"""Reading and writing each format, beside JSON Lines."""

import gzip
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from runpy import run_path
from typing import Any

import docx

from benchmarks.harness import ROOT, Figure, Timing, duration, run_solvi
from solvi_cli.tables.writer import TableFile

ROWS = 100_000
DOCUMENTS, PAGES = 50, 20
SPEC = """
inputs: {name: str, day: date, amount: decimal, limit: {type: int, default: 1000}}
facts: {bill: {expr: "{'name': name, 'day': day, 'amount': amount}"}}
questions: {pay: {expr: "amount <= limit", returns: bill}}
"""
PAGE = "\n".join(f"{n}. The supplier delivers within thirty days of each order." for n in range(50))


def measure(scratch: Path) -> list[Figure]:
    return [*_tables(scratch), *_documents(scratch)]


def _tables(scratch: Path) -> list[Figure]:
    (scratch / "spec.yaml").write_text(SPEC)
    names = [f"rows.{ending}" for ending in ("jsonl", "csv", "xlsx", "parquet")]
    for name in names:
        with TableFile(scratch / name, ()) as table:
            for number in range(ROWS):
                table.add(_row(number))
    (scratch / "rows.csv.gz").write_bytes(gzip.compress((scratch / "rows.csv").read_bytes()))
    plain = run_solvi(scratch, "run", "rows.jsonl", "--no-trace")

    def beside_plain(what: str, *arguments: str) -> Figure:
        timing = run_solvi(scratch, "run", *arguments, "--no-trace")
        what = f"{ROWS:,} rows {what}: time, over that from and to JSON Lines"
        return Figure(what, _cost(timing), _cost(plain), timing.seconds / plain.seconds)

    read = [beside_plain(f"from `{name[4:]}`", name) for name in (*names[1:], "rows.csv.gz")]
    written = [beside_plain(f"to `{n[4:]}`", "rows.jsonl", "-o", f"out/{n}") for n in names[1:]]
    return read + written


def _row(number: int) -> dict[str, Any]:
    day, amount = date(2026, 1, 1) + timedelta(number % 365), Decimal(number % 90_000).scaleb(-2)
    return {"id": number, "name": f"Customer {number}", "day": day, "amount": amount, "limit": 800}


def _documents(scratch: Path) -> list[Figure]:
    word = docx.Document()
    for line in PAGE.splitlines() * PAGES:
        word.add_paragraph(line)
    word.save(str(scratch / "sample.docx"))
    text = "\n".join([PAGE] * PAGES)
    samples = {
        "pdf": run_path(str(ROOT / "tests/document_samples.py"))["pdf"](*[PAGE] * PAGES),
        "docx": (scratch / "sample.docx").read_bytes(),
        "html": text.replace("\n", "<p>").encode(),
        "eml": f"Subject: Terms\n\n{text}".encode(),
        "txt": text.encode(),
    }
    spec = "inputs: {file: document}\nquestions: {ok: {expr: \"'thirty' in file\"}}"
    (scratch / "documents.yaml").write_text(spec)
    figures = []
    for ending, content in samples.items():
        (scratch / ending).mkdir()
        for number in range(DOCUMENTS):
            (scratch / ending / f"{number}.{ending}").write_bytes(content)
        timing = run_solvi(scratch, "run", "documents.yaml", ending, "--trace", f"{ending}.jsonl")
        what = f"a folder of {DOCUMENTS} `.{ending}` files of {PAGES} pages, with a trace"
        figures.append(Figure(what, duration(timing.seconds)))
    return figures


def _cost(timing: Timing) -> str:
    return f"{duration(timing.seconds)}, {timing.peak_megabytes:.0f} MB"
