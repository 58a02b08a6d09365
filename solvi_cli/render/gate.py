"""What a gate found, in the one shape that the terminal, JUnit and Markdown views all read."""

from dataclasses import dataclass, field
from typing import NamedTuple

from solvi_cli.render.console import Output, styled
from solvi_cli.values.display import shortened

_MAX_LISTED = 20


class Finding(NamedTuple):
    """Why a gate is not passed. Without a `key` it concerns no one case."""

    key: str | None
    name: str
    why: str
    is_error: bool = False  # it could not be judged, as opposed to judged wrong


class Listing(NamedTuple):
    title: str
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]


@dataclass
class Gate:
    ok: bool | None  # None if nothing was required
    headline: str
    findings: list[Finding]
    listings: list[Listing] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def show_gate(gate: Gate, output: Output) -> None:
    from rich.table import Table

    for listing in (listing for listing in gate.listings if listing.rows):
        table = Table(box=None, pad_edge=False, header_style="dim")
        for position, column in enumerate(listing.columns):
            table.add_column(styled(column), style="" if position else "cyan", overflow="fold")
        for row in listing.rows[:_MAX_LISTED]:
            table.add_row(*(styled(shortened(cell)) for cell in row))
        output.show(styled(listing.title, "bold"), table)
        if (more := len(listing.rows) - _MAX_LISTED) > 0:
            output.show(styled(f"and {more:,} more; --json lists them", "dim"))
        output.show("")
    verdict = styled("passed", "bold green") if gate.ok else styled("failed", "bold red")
    output.show(*(styled(note, "dim") for note in gate.notes))
    opening = styled("") if gate.ok is None else styled("") + verdict + styled("  ")
    output.show(opening + styled(gate.headline))
