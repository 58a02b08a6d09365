"""What the model is told of its queries that went wrong."""

from typing import Any

from solvi_cli import Fail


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
