"""An explanation's sections on a terminal."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from solvi_cli.audit.explanation import Explanation
from solvi_cli.features.blocks import (
    Bar,
    Bars,
    Block,
    Candidate,
    Candidates,
    Document,
    Entries,
    Entry,
    Leaf,
    Paragraph,
    Passage,
    Picture,
    Quote,
    Section,
    Table,
)
from solvi_cli.render.console import STATUS_STYLES, styled
from solvi_cli.render.outline import outline
from solvi_cli.render.query_result import aligned
from solvi_cli.values.display import as_text

_STYLES = {**STATUS_STYLES, "escalated": "magenta", "outage": "red", "dim": "dim", "": ""}
_BAR_WIDTH = 20
_TEXT_COLUMN = 24


def in_terminal(found: Explanation, console: Console) -> Text:
    outcome = styled(found["outcome"], _STYLES[found["outcome"]])
    lines = [Text.assemble(_label(f"Row {as_text(found['id'])}", "bold"), "  ", outcome)]
    for section in outline(found):
        lines += [Text(), *lines_of(section, 0, console.width, console)]
    return Text("\n").join(lines)


def lines_of(block: Block, indent: int, width: int, console: Console) -> Iterator[Text]:
    """Users' text always stands to the right of a label, so it cannot pass for a heading."""
    if isinstance(block, Section):
        note = _label(f"  {block.note}" if block.note else "", _STYLES[block.tone or "dim"])
        yield Text.assemble(" " * indent, _label(block.title, "bold"), note)
        for inner in block.blocks:
            yield from lines_of(inner, indent + 2, width, console)
        return
    for name, text in _labelled(block, width - _TEXT_COLUMN):
        label = Text.assemble(" " * indent, _label(name, "cyan"))
        if label.cell_len > _TEXT_COLUMN - 2:
            yield label
            label = Text()
        for line in text.wrap(console, max(20, width - _TEXT_COLUMN), overflow="fold"):
            line = Text.assemble(label, " " * (_TEXT_COLUMN - label.cell_len), line)
            line.rstrip()
            yield line
            label = Text()


def _labelled(block: Leaf, width: int) -> list[tuple[str, Text]]:
    match block:
        case Entries(entries):
            return [(entry.name, _entry(entry)) for entry in entries]
        case Bars(bars):
            return [(bar.label, _bar(bar)) for bar in bars]
        case Passage(label, text, note, tone):
            lines = [styled(text, "dim" * (tone == "dim")), styled(note, _STYLES[tone or "dim"])]
            return [(label, Text("\n").join(filter(None, lines)))]
        case Quote(field, before, quote, after):
            marked = [(before, "dim"), (f"«{quote}»", "bold yellow"), (after, "dim")]
            return [(f"quote {field}", Text.assemble(*(_label(*piece) for piece in marked)))]
        case Document(label, pieces):
            texts = (styled(f"«{t}»", "bold yellow") if by else styled(t) for t, by in pieces)
            return [(label, Text().join(texts))]
        case Picture(label, note):
            return [(label, styled(note, "dim"))]
        case Paragraph(text, tone):
            return [("", styled(text, _STYLES[tone]))]
        case Table(columns, rows, label, note):
            grid = [[_label(cell, "").plain for cell in row] for row in [columns, *rows]]
            laid = aligned(grid)
            if len(laid[1]) > width:  # wrapped columns cannot be read
                records = ("\n".join(map("{}: {}".format, grid[0], row)) for row in grid[1:])
                laid = ["\n\n".join(records)]
            return [(label, styled("\n".join([*laid, note]).rstrip()))]
        case Candidates(candidates):
            return [(candidate.label, _candidate(candidate)) for candidate in candidates]


def _candidate(candidate: Candidate) -> Text:
    note = f"{candidate.note} {'(chosen)' * candidate.leads}".strip()
    share = candidate.share
    about = styled(note, "dim") if share is None else _bar(Bar("", share, note, candidate.leads))
    return Text("\n").join(filter(None, [about, styled(candidate.text)]))


def _entry(entry: Entry) -> Text:
    verdict = styled(entry.verdict, f"bold {_STYLES[entry.tone]}")
    return Text("  ").join(filter(None, [verdict, styled(entry.text)]))


def _bar(bar: Bar) -> Text:
    filled = round(bar.share * _BAR_WIDTH)
    full, empty = "━" * filled, "·" * (_BAR_WIDTH - filled)
    colour = "green" if bar.leads else "blue"
    return Text.assemble((full, colour), (empty, "dim"), "  ", styled(bar.note))


def _label(text: str, style: str) -> Text:
    return styled(text.replace("\r\n", "\n").replace("\n", " ↵ "), style)
