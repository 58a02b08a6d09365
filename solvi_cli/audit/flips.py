"""A changed answer, and the file in which people approve such changes."""

from collections import defaultdict
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from solvi_cli.binding.inputs import Input, Inputs
from solvi_cli.errors import SolviError
from solvi_cli.tables.reader import NoRows, read_rows
from solvi_cli.values.codec import encode
from solvi_cli.values.display import as_text, shown
from solvi_cli.values.jsontext import canonical

_REQUIRED = ("id", "question", "now")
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
        if path is not None and not (path.is_file() and path.stat().st_size == 0):
            with suppress(NoRows):
                self._read(path)

    def _read(self, path: Path) -> None:
        columns = Inputs(map(Input, (*_REQUIRED, *_COMPARED)), path.parent)
        for row in read_rows(path, columns):
            if row.problem is not None:
                raise SolviError(f"{row.where}: {row.problem}")
            data = shown(encode(row.data))
            reported = [data[key] for key in ("flipped", "allowed") if type(data.get(key)) is list]
            for approval in chain(*reported) if reported else [data]:
                if not isinstance(approval, dict) or not approval.keys() >= {*_REQUIRED}:
                    raise SolviError(
                        f"{row.where}: an approval names a row, a question and its new answer, "
                        'as in {"id": "r1", "question": "approve", "now": "no"}; '
                        "an abstention is null"
                    )
                self._by_answer[_key(approval)].append(approval)

    def cover(self, flip: Flip) -> bool:
        """An approval holds for the answers, values and record that it names, and no others."""
        return bool(self._by_answer) and any(
            all(_names(approval[key], flip.get(key), key) for key in _COMPARED if key in approval)
            for approval in self._by_answer.get(_key(flip), ())
        )


def _key(flip: Any) -> tuple[str, str]:
    return as_text(flip["id"]), as_text(flip["question"])


def _names(written: Any, value: Any, key: str) -> bool:
    """A table's cells are text, so "2" names the option `2`, and "Yes" the answer `yes`."""
    one, other = (item if isinstance(item, str) else canonical(item) for item in (written, value))
    return one.casefold() == other.casefold() if key in ("was", "now") else one == other
