"""A proposed value as a person edits it: as one text, or as a form with a field for each part."""

import json
from collections.abc import Iterator
from typing import Any

from solvi_cli.errors import SolviError
from solvi_cli.review.item import ReviewItem
from solvi_cli.review.proposals import proposals_for
from solvi_cli.values.display import as_text
from solvi_cli.values.numerals import exact_float

_MOST_FIELDS = 60


def as_editable(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def edited_value(text: str, item: ReviewItem) -> Any:
    """Text stays text. Where the proposals are anything else, it is read as JSON."""
    if not text.strip():
        raise SolviError("the value is empty")
    if all(isinstance(proposal.value, str) for proposal in proposals_for(item)):
        return text
    try:
        return json.loads(text, parse_float=exact_float)
    except (ValueError, RecursionError) as error:
        raise SolviError(f"write the value as JSON, as the candidates are: {error}") from None


def form_of(value: Any) -> list[tuple[str, str]]:
    """The label and the text of each field of a record or a list. Empty if there are too many."""
    fields = [(label, _as_typed(part)) for label, part in _parts(value, ()) if label]
    return fields if len(fields) <= _MOST_FIELDS else []


def from_form(value: Any, typed: list[str]) -> Any:
    """`value`, with what was typed into the fields of its form."""
    parts = list(_parts(value, ()))
    if len(typed) != len(parts):
        raise SolviError("those are not the value's fields; load the page again")
    return _rebuilt(value, (_read(text, *part) for text, part in zip(typed, parts, strict=True)))


def _parts(value: Any, path: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _parts(item, (*path, str(key)))
    else:
        yield " · ".join(path), value


def _rebuilt(value: Any, parts: Iterator[Any]) -> Any:
    if not (isinstance(value, dict | list) and value):
        return next(parts)
    if isinstance(value, list):
        return [_rebuilt(item, parts) for item in value]
    return {key: _rebuilt(item, parts) for key, item in value.items()}


def _as_typed(part: Any) -> str:
    return "" if part is None else as_text(part)


def _read(text: str, label: str, was: Any) -> Any:
    """A field keeps its kind. One that was empty may take any."""
    if text == _as_typed(was).replace("\r\n", "\n"):  # as a browser sends it back
        return was
    if isinstance(was, str):
        return text
    if not text.strip():
        return None
    try:
        now = json.loads(text, parse_float=exact_float)
    except (ValueError, RecursionError):
        now = text
    if was is not None and _kind_of(now) != _kind_of(was):
        raise SolviError(f"{label} takes {_kind_of(was)}, such as {as_text(was)}")
    return now


def _kind_of(part: Any) -> str:
    kinds = {bool: "true or false", str: "a text", list: "a JSON list", dict: "a JSON object"}
    return kinds.get(type(part), "a number")
