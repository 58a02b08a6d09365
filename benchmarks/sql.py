"""Keying a large result against only fetching it, and votes on such results side by side."""

import json
import random
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import duckdb

from benchmarks.harness import Figure, best_of, duration, run_solvi, write_rows
from solvi_cli.keys import sql_rows

ROWS = 90_000
TABLE = "CREATE TABLE t (id int, customer int, city text, day text, amount double, note text)"
QUERIES = {
    "as stored": "SELECT * FROM t",
    "sorted": "SELECT * FROM t ORDER BY amount DESC",
    "three float columns": "SELECT id, city, amount, amount / 3, amount * id, note FROM t",
}
WRITER = """
def write(body):
    sample = body.get("seed", 0)
    return f"SELECT * FROM t WHERE id > -{sample}" if sample > 1 else "SELECT 1"
"""


def measure(scratch: Path) -> list[Figure]:
    rng = random.Random(0)
    rows = [
        (
            *(n, rng.randrange(5000), rng.choice(["Oslo", "Lisbon", "Vienna"])),
            *(f"2024-03-{n % 28 + 1:02}", rng.randrange(10**5) / 100, rng.choice([None, f"n {n}"])),
        )
        for n in range(ROWS)
    ]
    sqlite, duck = scratch / "t.sqlite", scratch / "t.duckdb"
    with closing(sqlite3.connect(sqlite)) as connection, connection:
        connection.execute(TABLE)
        connection.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?)", rows)
    with duckdb.connect(duck) as connection:
        connection.execute(TABLE)
        columns = list(map(list, zip(*rows, strict=True)))
        connection.execute(f"INSERT INTO t SELECT {', '.join(['unnest(?)'] * 6)}", columns)
    del rows, columns
    with closing(sqlite3.connect(sqlite)) as one, duckdb.connect(duck, read_only=True) as other:
        figures = [*_keying("SQLite", sqlite, one), *_keying("DuckDB", duck, other)]
    return [*figures, *_votes(scratch, sqlite)]


def _keying(engine: str, path: Path, driver: Any) -> Iterator[Figure]:
    for label, query in QUERIES.items():
        keyed = best_of(9, lambda query=query: sql_rows(query, path))
        fetched = best_of(9, lambda query=query: driver.execute(query).fetchall())
        what = f"{engine}, {ROWS:,} rows of 6, {label}: fetch and key, over `fetchall`"
        yield Figure(what, duration(keyed), duration(fetched), keyed / fetched, "at most 1.5x")


def _votes(scratch: Path, database: Path) -> Iterator[Figure]:
    """Three large right queries and two cheap wrong ones, with and without the winner's rows."""
    (scratch / "writer.py").write_text(WRITER)
    for count, at_once, with_rows in ((24, 1, False), (24, 8, False), (16, 8, True), (48, 8, True)):
        spec = {
            "models": {"writer": {"call": "writer.write", "concurrency": at_once}},
            "facts": {"rows": "solvi_cli.sql.result"} if with_rows else {},
            "generators": {"queries": {"model": "writer", "prompt": "{{ question }}", "k": 5}},
            "agreements": {"sql": {"of": "queries", "key": "solvi_cli.keys.sql_rows"}},
            "questions": {
                "right": {"expr": "len(rows['rows']) > 1" if with_rows else "'*' in sql"}
            },
        }
        rows = ({"question": n, "database": str(database)} for n in range(count))
        files = write_rows(scratch / "vote.yaml", [spec]), write_rows(scratch / "in.jsonl", rows)
        timing = run_solvi(scratch, "run", *files)
        for trace in scratch.glob("traces.jsonl*"):
            trace.unlink()
        results = map(json.loads, timing.output.read_bytes().splitlines())
        right = sum(result["answers"]["right"]["answer"] == "yes" for result in results)
        yield Figure(
            f"{count} votes{' and their rows' * with_rows}, concurrency {at_once}",
            f"{right} right, {duration(timing.seconds / count)} each",
            f"{timing.peak_megabytes:.0f} MB",
        )
