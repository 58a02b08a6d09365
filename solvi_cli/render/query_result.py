"""A query's columns and rows as lines of aligned text."""

from typing import Any

from rich.cells import cell_len

from solvi_cli.render.console import safe
from solvi_cli.values.display import as_text, counted, shortened

_MOST_ROWS = 10
_WIDEST_CELL = 30


def as_grid(result: dict[str, Any]) -> str:
    """The number of rows, and then the first of them under their columns' names."""
    rows = result["rows"]
    grid = [list(map(_cell, row)) for row in [result["columns"], *rows[:_MOST_ROWS]]]
    more = [f"and {len(rows) - _MOST_ROWS:,} more"] if len(rows) > _MOST_ROWS else []
    return "\n".join([counted(len(rows), "row"), *aligned(grid), *more])


def aligned(grid: list[list[str]]) -> list[str]:
    """The first row is the header."""
    widths = [max(map(cell_len, column)) for column in zip(*grid, strict=True)]
    rows = [grid[0], ["-" * width for width in widths], *grid[1:]]
    return ["  ".join(map(_padded, row, widths)).rstrip() for row in rows]


def _cell(value: Any) -> str:
    return shortened(safe(" ".join(as_text(value).split())), _WIDEST_CELL)


def _padded(cell: str, width: int) -> str:
    return cell + " " * (width - cell_len(cell))
