"""What the model is told of a database, and of its queries that went wrong."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from solvi_cli import Fail


def schema(database: Path) -> str:
    """The tables and views as they were declared, comments included. No row is shown."""
    with closing(sqlite3.connect(f"{database.absolute().as_uri()}?mode=ro", uri=True)) as db:
        declared = db.execute(
            "SELECT sql FROM sqlite_master"
            " WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name"
        ).fetchall()
    if not declared:
        raise ValueError("the database has no tables")
    return "\n".join(f"{statement};" for (statement,) in declared)


def most_agree(
    candidates: list[str | None], sql_tally: dict[str, Any], min_agreement: float
) -> bool | Fail:
    if sql_tally["support"] and sql_tally["share"] >= min_agreement:
        return True
    errors = {
        f"{' '.join(query.split()).rstrip(';')} -- {entry['why']}": None
        for query, entry in zip(candidates, sql_tally["candidates"], strict=True)
        if query and entry.get("why")
    }
    count = f"only {sql_tally['support']} of {sql_tally['k']} queries return the same rows"
    return Fail(count, *errors)
