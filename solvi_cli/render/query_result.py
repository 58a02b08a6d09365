"""A query's columns and rows as lines of aligned text."""

from typing import Any

from rich.cells import cell_len

from solvi_cli.render.console import safe
from solvi_cli.values.display import as_text, counted, shortened

_MOST_ROWS = 10
_WIDEST_CELL = 30


def is_query_result(value: Any) -> bool:
    if not isinstance(value, dict) or value.keys() != {"columns", "rows"}:
        return False
    columns, rows = value["columns"], value["rows"]
    if not (isinstance(columns, list) and isinstance(rows, list)):
        return False
    return all(isinstance(row, list) and len(row) == len(columns) for row in rows[:_MOST_ROWS])


def as_grid(result: dict[str, Any]) -> str:
    """The number of rows, and then the first of them under their columns' names."""
    rows = result["rows"]
    grid = [list(map(_cell, row)) for row in [result["columns"], *rows[:_MOST_ROWS]]]
    widths = [max(map(cell_len, column)) for column in zip(*grid, strict=True)]
    grid.insert(1, ["-" * width for width in widths])
    lines = ["  ".join(map(_padded, row, widths)).rstrip() for row in grid]
    more = [f"and {len(rows) - _MOST_ROWS:,} more"] if len(rows) > _MOST_ROWS else []
    return "\n".join([counted(len(rows), "row"), *lines, *more])


def _cell(value: Any) -> str:
    return shortened(safe(" ".join(as_text(value).split())), _WIDEST_CELL)


def _padded(cell: str, width: int) -> str:
    return cell + " " * (width - cell_len(cell))
