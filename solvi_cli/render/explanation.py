"""An explanation's sections on a terminal."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from solvi_cli.audit.explanation import Explanation
from solvi_cli.render.blocks import Bars, Block, Entries, Passage, Quote, Section
from solvi_cli.render.console import STATUS_STYLES, styled
from solvi_cli.render.outline import outline
from solvi_cli.values.display import as_text

_STYLES = {**STATUS_STYLES, "escalated": "magenta", "outage": "red", "dim": "dim", "": ""}
_BAR_WIDTH = 20
_NAME_WIDTH = 16


def in_terminal(found: Explanation) -> RenderableType:
    outcome = styled(found["outcome"], _STYLES[found["outcome"]])
    title = Text.assemble(styled(f"Row {as_text(found['id'])}", "bold"), "  ", outcome)
    return Group(title, *(Group("", _drawn(section)) for section in outline(found)))


def _drawn(block: Block) -> RenderableType:
    match block:
        case Section(title, blocks, note, tone):
            heading = Text.assemble(
                styled(title, "bold"), "  ", styled(note, _STYLES[tone or "dim"])
            )
            return Group(heading, Padding(Group(*map(_drawn, blocks)), (0, 0, 0, 2), expand=False))
        case Passage(label, text, note, tone):
            lines = [styled(text, "dim" if tone == "dim" else "")] if text else []
            lines += [styled(note, _STYLES[tone or "dim"])] if note else []
            return _columns([(label, Text("\n").join(lines))])
        case Quote(field, before, quote, after):
            pieces = zip((before, quote, after), ("dim", "black on yellow", "dim"), strict=True)
            marked = (styled(piece.replace("\n", " ↵ "), style) for piece, style in pieces)
            return _columns([(f"quote {field}", Text.assemble(*marked))])
        case Bars():
            return _columns(list(_bars(block)))
        case Entries(entries):
            rows = []
            for entry in entries:
                verdict = styled(entry.verdict, f"bold {_STYLES[entry.tone]}")
                gap = "  " if entry.verdict and entry.text else ""
                rows.append((entry.name, Text.assemble(verdict, gap, styled(entry.text))))
            return _columns(rows)


def _bars(block: Bars) -> Iterator[tuple[str, Text]]:
    for bar in block.bars:
        filled = round(bar.share * _BAR_WIDTH)
        full = styled("━" * filled, "green" if bar.leads else "blue")
        empty = styled("·" * (_BAR_WIDTH - filled), "dim")
        yield bar.label, Text.assemble(full, empty, "  ", styled(bar.note))


def _columns(rows: list[tuple[str, Text]]) -> Table:
    """Users' text is always beside its label, so none of it can pass for a heading."""
    table = Table.grid(padding=(0, 2))
    table.add_column(style="cyan", min_width=_NAME_WIDTH, max_width=28, overflow="fold")
    table.add_column(overflow="fold")
    for name, text in rows:
        table.add_row(styled(name), text)
    return table
