"""The few shapes that an explanation is laid out in, for a terminal and for the pages alike."""

from typing import Any, Literal

import msgspec

from solvi_cli.values.display import as_text, readable_json

Tone = Literal["", "ok", "forced", "abstain", "escalated", "outage", "error", "dim"]

_ONE_LINE = 80
_MOST_LINES = 20
FEW = 12  # as many as are listed one by one


class _Block(msgspec.Struct, tag=str.lower, omit_defaults=True):
    pass


class Entry(msgspec.Struct, array_like=True):
    name: str
    text: str
    verdict: str = ""
    tone: Tone = ""


class Entries(_Block):
    entries: list[Entry]


class Bar(msgspec.Struct, array_like=True):
    label: str
    share: float
    note: str
    leads: bool = False


class Bars(_Block):
    bars: list[Bar]


class Passage(_Block):
    """Text that was sent to a model, or that came from one."""

    label: str
    text: str
    note: str = ""
    tone: Tone = ""


class Quote(_Block):
    field: str
    before: str
    quote: str
    after: str


class Document(_Block):
    """A whole text, in pieces. A piece that was quoted says for which field, and on which page."""

    label: str
    pieces: list[tuple[str, str]]


class Picture(_Block):
    """An image that was sent to a model. `render/pictures.py` gives it its `url`, for a page."""

    label: str
    note: str
    digest: str
    media_type: str
    url: str = ""


class Paragraph(_Block):
    """With a tone other than "dim", it stands out as a notice."""

    text: str
    tone: Tone = ""


class Table(_Block):
    columns: list[str]
    rows: list[list[str]]
    label: str = ""
    note: str = ""


class Candidate(msgspec.Struct, omit_defaults=True):
    label: str
    text: str
    note: str = ""
    share: float | None = None  # of a vote
    leads: bool = False


class Candidates(_Block):
    """Values that compete. A page shows them side by side."""

    candidates: list[Candidate]


class Section(_Block):
    title: str
    blocks: list["Block"]
    note: str = ""
    tone: Tone = ""
    folded: bool = False  # on a page, until the reader opens it

    def __post_init__(self) -> None:
        self.blocks = [block for block in self.blocks if block not in _EMPTY]


Leaf = Entries | Bars | Passage | Quote | Document | Picture | Paragraph | Table | Candidates
Block = Leaf | Section
_EMPTY = (Entries([]), Bars([]), Candidates([]))


def value_text(value: Any) -> str:
    """A long list or mapping gets a line for each of its members."""
    text = as_text(value)
    if len(text) <= _ONE_LINE or not isinstance(value, list | dict):
        return text
    if isinstance(value, dict):
        return "\n".join(f"{key}: {_member(item)}" for key, item in value.items())
    if len(text) < 16 * len(value) or len(value) > _MOST_LINES:
        return text
    return "\n".join(f"{index}: {_member(item)}" for index, item in enumerate(value))


def _member(value: Any) -> str:
    """A sentence or a query is shown as written. A word keeps its quotes, to tell "1" from 1."""
    is_prose = isinstance(value, str) and " " in value.strip()
    return value.replace("\n", "\n    ") if is_prose else readable_json(value)


def is_query_result(value: Any) -> bool:
    if not isinstance(value, dict) or value.keys() != {"columns", "rows"}:
        return False
    columns, rows = value["columns"], value["rows"]
    if not (isinstance(columns, list) and isinstance(rows, list)):
        return False
    return all(isinstance(row, list) and len(row) == len(columns) for row in rows)


def table_of(value: Any, label: str = "") -> Table | None:
    """For a query's result, and for a list of records that have the same fields."""
    if is_query_result(value):
        columns, rows = value["columns"], value["rows"]
    elif type(value) is list and value and all(type(item) is dict for item in value):
        columns = list(value[0])
        if not columns or any(item.keys() != value[0].keys() for item in value):
            return None
        rows = [[item[column] for column in columns] for item in value]
    else:
        return None
    return Table(list(map(as_text, columns)), [list(map(_cell, row)) for row in rows], label)


def _cell(value: Any) -> str:
    is_texts = type(value) is list and value and all(type(item) is str for item in value)
    return " · ".join(value) if is_texts else as_text(value)


def block_of(name: str, value: Any) -> Block:
    return table_of(value, name) or Entries([Entry(name, value_text(value))])


def entries_of(values: dict[str, Any], *left_out: str) -> Entries:
    return Entries([Entry(k, value_text(v)) for k, v in values.items() if k not in left_out])


def answer_text(answer: Any) -> str:
    if isinstance(answer, list):
        return ", ".join(map(as_text, answer)) or "(none)"
    return "(abstains)" if answer is None else as_text(answer)


def numbered(one: str, many: str, indexes: list[int]) -> str:
    listed = ", ".join(map(str, indexes[:FEW]))
    more = f" and {len(indexes) - FEW} more" if len(indexes) > FEW else ""
    return f"{one if len(indexes) == 1 else many} {listed}{more}"
