"""Private copies, so that a part that changes its arguments changes nothing for the others."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

from solvi_cli.values.document import Document

IMMUTABLE = frozenset(
    {str, int, float, bool, type(None), bytes, Decimal, date, datetime, time, timedelta}
    | {type(Path()), frozenset, range, Document}
)


def private_copy(value: Any) -> Any:
    kind = type(value)
    if kind in IMMUTABLE:
        return value
    if kind is dict:
        if IMMUTABLE.issuperset(map(type, value.values())):
            return value.copy()
        return {key: private_copy(item) for key, item in value.items()}
    if kind is list or kind is tuple:
        kinds = set(map(type, value))
        if kinds <= IMMUTABLE:
            return value[:]
        is_table = kinds == {dict} and IMMUTABLE.issuperset(map(type, cells_of(value)))
        return kind(map(dict.copy if is_table else private_copy, value))
    if isinstance(value, tuple) and hasattr(kind, "_make"):
        return kind._make(map(private_copy, value))
    return value.copy() if kind is set else deepcopy(value)


def cells_of(records: Iterable[dict[Any, Any]]) -> Iterator[Any]:
    return chain.from_iterable(map(dict.values, records))
