"""What a proposed query returns. A trace keeps only a digest of that, so the query is run again.

It is run as the vote ran it, read-only and under limits, and with none of the user's code.
"""

from pathlib import Path
from typing import Any

from solvi_cli.errors import SolviError
from solvi_cli.features.blocks import Block, Paragraph, table_of
from solvi_cli.review.item import ReviewItem
from solvi_cli.review.proposals import Proposal
from solvi_cli.review.questions import spec_document
from solvi_cli.spec.environment import Environment
from solvi_cli.sql.rows import result, sql_rows
from solvi_cli.values.codec import encode
from solvi_cli.values.display import counted, shown
from solvi_cli.values.variables import revealed

_SECONDS = 5
_MOST_ROWS = 8


def rows_of(proposal: Proposal, item: ReviewItem) -> Block | None:
    if proposal.rows_key is None or (database := _database(item)) is None:
        return None
    try:
        is_as_voted = str(sql_rows(proposal.value, database, seconds=_SECONDS)) == proposal.rows_key
        found = result(proposal.value, database, seconds=_SECONDS)
    except Exception:  # each driver has its own, and they may quote the database's address
        return Paragraph("The query could not be run just now, so its rows are not shown.", "dim")
    rows = found["rows"]
    table = table_of(shown(encode({**found, "rows": rows[:_MOST_ROWS]})))
    assert table
    notes = [f"The first {_MOST_ROWS} of {counted(len(rows), 'row')}."] * (len(rows) > _MOST_ROWS)
    notes += ["As the database is now, which may not be what the vote saw."] * (not is_as_voted)
    table.note = " ".join(notes)
    return table


def _database(item: ReviewItem) -> str | Path | None:
    """Only if the spec itself ran the candidates on it: a row could name any file."""
    path = Path(item.header["read_from"]).resolve().parent / item.header["spec"]
    decision = item.decision
    try:
        spec: Any = spec_document(path)
        folder = path.parent / spec.get("folder", "")
        key = spec["agreements"][item.question.returns]["key"]
        key = {"call": key} if isinstance(key, str) else key
        if key["call"] != "solvi_cli.keys.sql_rows":
            return None
        declared = spec.get("inputs", {}).get("database")
        own = {"inputs": {"database": declared}, "key": key}
        Environment().expand(own, folder)
        own = revealed(own)
    except (SolviError, KeyError, TypeError):
        return None
    in_row = shown(decision["facts"].get("database") or decision["input"].get("database"))
    default = own["inputs"]["database"].get("default") if isinstance(declared, dict) else None
    database = own["key"].get("with", {}).get("database") or in_row or default
    if not isinstance(database, str):
        return None
    return folder / database if (folder / database).is_file() else database
