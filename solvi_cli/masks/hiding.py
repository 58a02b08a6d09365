"""Replacing what finders find, wherever in a value it is."""

import dataclasses
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Set
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import partial
from itertools import count
from numbers import Number
from pathlib import PurePath
from typing import Any
from uuid import UUID

from solvi_cli.values.document import Document

Span = tuple[int, int]
Finders = Mapping[str, Callable[[str], Iterable[Span]]]  # by label; the first wins a tie


def hide(value: Any, finders: Finders) -> Any:
    within = partial(hide, finders=finders)
    match value:
        case None | bool() | Enum() | date() | time() | timedelta() | UUID():
            return value
        case Document():
            return value.rewritten(within)
        case str():
            return _hide_in_text(value, finders)
        case bytes():
            return within(value.decode("latin-1")).encode("latin-1")
        case Number() | PurePath():
            text = _as_text(value)
            return value if (hidden := within(text)) == text else hidden
        case Mapping():
            return _with_distinct_keys((within(key), within(item)) for key, item in value.items())
        case tuple():
            return tuple(map(within, value))
        case Set():
            return frozenset(map(within, value))
        case list() | deque():
            return list(map(within, value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return within(dataclasses.asdict(value))
    if as_builtin := getattr(value, "model_dump", None) or getattr(value, "tolist", None):
        return within(as_builtin())  # a pydantic model, or NumPy's
    raise TypeError(f"a {type(value).__name__} cannot be searched")


def _hide_in_text(text: str, finders: Finders) -> str:
    found = [(*span, label) for label, find in finders.items() for span in find(text)]
    pieces, done = list[str](), 0
    for start, end, label in sorted(found, key=lambda each: (each[0], -each[1])):
        if start >= done:  # else it overlaps the last, whose label then stands for both
            pieces += text[done:start], label
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _as_text(value: Any) -> str:
    """A spreadsheet holds a long number as a float. One with a fraction identifies nobody."""
    if isinstance(value, float | Decimal):
        return str(int(value)) if abs(float(value)) < 1e20 and value == int(value) else ""
    return str(value)


def _with_distinct_keys(items: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    """Two addresses that were keys become `[email]` and `[email] 2`, so that no entry is lost."""
    mapping: dict[Any, Any] = {}
    numbers = count(2)
    for key, item in items:
        distinct = key
        while distinct in mapping:
            distinct = f"{key} {next(numbers)}"
        mapping[distinct] = item
    return mapping
