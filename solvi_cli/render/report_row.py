"""One decision as the report has it: its cells, the text that a search reads, and its steps."""

from collections.abc import Sequence
from typing import Any

import msgspec

from solvi_cli.audit.entries import shares_of
from solvi_cli.audit.explanation import Explanation, explanation_of
from solvi_cli.audit.facets import why_of
from solvi_cli.audit.rows import input_line, searchable
from solvi_cli.audit.usage import usage_of
from solvi_cli.audit.wording import reworded
from solvi_cli.render.outline import outline
from solvi_cli.render.pictures import load_pictures
from solvi_cli.trace.records import Decision, Header
from solvi_cli.values.display import as_text, shortened, shown
from solvi_cli.values.jsontext import Json, dumps

_LONGEST_TEXT = 20_000
_PICTURE_BYTES = 8 << 20
_LONGEST_CELL = 140


class RowView(msgspec.Struct):
    cells: Json  # in the order in which report/rows.js reads them
    text: str
    steps: msgspec.Raw | None


def row_view(
    header: Header,
    decision: Decision,
    corrections: Sequence[Json] = (),
    is_explained: bool = True,
    leading_field: str | None = None,
) -> RowView:
    found = explanation_of(header, decision, corrections) if is_explained else None
    usage = found["cost"] if found else usage_of(decision)
    answers: Any = decision["answers"].values()
    values = [answer["value"] for answer in answers if "value" in answer]
    cells = (
        shortened(as_text(shown(decision["id"])), 200),
        decision["hash"],
        decision.get("time", header["time"]),
        input_line(decision, _LONGEST_CELL, leading_field),
        shortened(why_of(reworded(header, decision)), _LONGEST_CELL),
        shortened(as_text(shown(values[0])), _LONGEST_CELL) if values else None,
        min(shares_of(header, decision).values(), default=None),
        min((answer["confidence"] for answer in answers if "confidence" in answer), default=None),
        usage["cost"],
        usage["replies"],
        usage["input_tokens"] + usage["output_tokens"],
        decision.get("seconds"),
    )
    steps = _steps(found, header if "attachments" in decision else None) if found else None
    return RowView(cells, searchable([decision["input"], values]), steps)


def _steps(found: Explanation, with_pictures: Header | None) -> msgspec.Raw:
    sections = outline(found)
    if with_pictures:
        load_pictures(sections, with_pictures, _PICTURE_BYTES)
    data = dumps(sections)
    if len(data) > _LONGEST_TEXT:
        data = dumps(_cut(msgspec.to_builtins(sections)))
    return msgspec.Raw(data)


def _cut(tree: Json) -> Json:
    if isinstance(tree, str) and (more := len(tree) - _LONGEST_TEXT) > 0:
        return f"{tree[:_LONGEST_TEXT]}\n… {more:,} more characters, which `solvi explain` shows"
    if isinstance(tree, dict):
        return {key: item if key == "url" else _cut(item) for key, item in tree.items()}
    return [_cut(item) for item in tree] if isinstance(tree, list | tuple) else tree
