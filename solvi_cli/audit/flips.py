"""A changed answer, and the file in which people approve such changes."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from solvi_cli.batch.rows.reader import read_rows
from solvi_cli.binding.inputs import Inputs
from solvi_cli.errors import SolviError
from solvi_cli.values.codec import encode
from solvi_cli.values.display import as_text, shown
from solvi_cli.values.jsontext import canonical

_REQUIRED = {"id", "question", "now"}
_COMPARED = ("was", "now", "was_value", "now_value", "record")


class Flip(TypedDict):
    """Values are as results show them. An abstention is None."""

    id: Any
    question: str
    was: Any
    now: Any
    step: str
    why: str
    record: str
    was_value: NotRequired[Any]
    now_value: NotRequired[Any]


class Approvals:
    """Rows that each name one flip, in any input format; or what `diff` itself printed."""

    def __init__(self, path: Path | None = None) -> None:
        self._by_answer: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
        if path is None or (path.is_file() and path.read_bytes().strip() in (b"", b"[]")):
            return
        for row in read_rows(path, Inputs((), path.parent)):
            if row.problem is not None:
                raise SolviError(f"{row.where}: {row.problem}")
            data = shown(encode(row.data))
            whole_report = all(isinstance(data.get(key), list) for key in ("flipped", "allowed"))
            for approval in data["flipped"] + data["allowed"] if whole_report else [data]:
                if not isinstance(approval, dict) or not approval.keys() >= _REQUIRED:
                    raise SolviError(
                        f"{row.where}: an approval names a row, a question and its new answer, "
                        'as in {"id": "r1", "question": "approve", "now": "no"}'
                    )
                self._by_answer[_key(approval)].append(approval)

    def cover(self, flip: Flip) -> bool:
        """An approval holds for the answers, values and record that it names, and no others."""
        return bool(self._by_answer) and any(
            all(
                _text(approval[key]) == _text(flip.get(key)) for key in _COMPARED if key in approval
            )
            for approval in self._by_answer.get(_key(flip), ())
        )


def _key(flip: Any) -> tuple[str, str]:
    return as_text(flip["id"]), as_text(flip["question"])


def _text(value: Any) -> str:
    """A table's cells are text, so `2` and "2" name the same option."""
    return value if isinstance(value, str) else canonical(value)
