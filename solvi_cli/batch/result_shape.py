"""What a batch's results hold beside their answers."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from solvi_cli.binding.inputs import Inputs
from solvi_cli.binding.names import folded
from solvi_cli.binding.types import converter
from solvi_cli.runtime.secrets import without_passwords
from solvi_cli.tables.conventions import DATES, NUMBERS
from solvi_cli.values.codec import Unrecordable, encode
from solvi_cli.values.display import shown
from solvi_cli.values.document import Document
from solvi_cli.values.jsontext import Json

_RESULT_KEYS = ("record", "answers", "search", "refine", "outage", "facts", "error")


class ResultShape(msgspec.Struct, frozen=True):
    with_facts: bool = False
    kept: Mapping[str, str] = {}  # a key of the result -> the row's field that is copied there
    is_encoded: bool = False  # values stay as a trace holds them, for a table that has types

    @classmethod
    def of(cls, with_facts: bool, keep: Iterable[str], is_encoded: bool) -> "ResultShape":
        kept = {f"input.{f}" if f in _RESULT_KEYS else f: f for f in keep if folded(f) != "id"}
        return cls(with_facts, kept, is_encoded)

    def view(self, tree: Json) -> Json:
        return tree if self.is_encoded else shown(tree)

    def kept_from(self, row: Mapping[str, Any], inputs: Inputs) -> Iterator[tuple[str, Json]]:
        """The fields that this row has. They are matched as loosely as a table's columns."""
        for key, wanted in self.kept.items():
            alike = (name for name in row if folded(name) == folded(wanted))
            if (name := wanted if wanted in row else next(alike, None)) is not None:
                with suppress(Unrecordable):  # the row's error says so
                    yield key, self.view(without_passwords(encode(_typed(row[name], name, inputs))))


def _typed(value: Any, name: str, inputs: Inputs) -> Any:
    """A table's cell is text, where the spec may know it for a number or a date."""
    if isinstance(value, Document) and value.source:
        return value.source.path
    if (item := inputs.by_name.get(name)) and item.label in (*DATES, *NUMBERS, "bool"):
        with suppress(ValueError):
            return converter(item.hint, Path())(value)
    return value
