"""The few shapes that an explanation is laid out in, for a terminal and for the report alike."""

from typing import Any, Literal

import msgspec

from solvi_cli.values.display import as_text, readable_json

Tone = Literal["", "ok", "forced", "abstain", "error", "dim"]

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


class Section(_Block):
    title: str
    blocks: list["Block"]
    note: str = ""
    tone: Tone = ""

    def __post_init__(self) -> None:
        self.blocks = [block for block in self.blocks if block not in _EMPTY]


Block = Entries | Bars | Passage | Quote | Section
_EMPTY = (Entries([]), Bars([]))


def value_text(value: Any) -> str:
    """A long list or mapping gets a line for each of its members."""
    text = as_text(value)
    if len(text) <= _ONE_LINE or not isinstance(value, list | dict):
        return text
    if isinstance(value, dict):
        return "\n".join(f"{key}: {readable_json(item)}" for key, item in value.items())
    if len(text) < 16 * len(value) or len(value) > _MOST_LINES:
        return text
    return "\n".join(f"{index}: {readable_json(item)}" for index, item in enumerate(value))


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
