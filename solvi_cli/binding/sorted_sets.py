"""Sets iterate differently in every process, and a replay must word the very same prompt."""

from collections import deque
from collections.abc import Iterator
from copy import copy
from typing import Any

from solvi_cli.values.codec import PLAIN
from solvi_cli.values.objects import fields_of
from solvi_cli.values.sameness import stable_text


class _SortedSet(set[Any]):
    def __iter__(self) -> Iterator[Any]:
        members = list(super().__iter__())
        numbers = all(isinstance(member, int | float) for member in members)
        return iter(sorted(members, key=None if numbers else stable_text))

    def __repr__(self) -> str:
        return f"{{{', '.join(map(repr, self))}}}" if self else "set()"

    def __hash__(self) -> int:  # type: ignore[override]  # it also stands for a frozenset
        return hash(frozenset(self))


def with_sorted_sets(value: Any) -> Any:
    """A copy in which every set, however deep, iterates and prints in order."""
    kind = type(value)
    if kind in PLAIN:
        return value
    if kind in (set, frozenset):
        return _SortedSet(map(with_sorted_sets, value))
    if kind in (list, tuple):
        return kind(map(with_sorted_sets, value))
    if kind is deque:
        return deque(map(with_sorted_sets, value), value.maxlen)
    if isinstance(value, dict):
        mapping = copy(value)  # keeps the class, and a defaultdict's factory
        mapping.clear()
        for key, item in value.items():
            mapping[with_sorted_sets(key)] = with_sorted_sets(item)
        return mapping
    if (fields := fields_of(value)) is None:
        return value
    if isinstance(value, tuple):
        return kind._make(map(with_sorted_sets, value))
    record = copy(value)
    for name, item in fields.items():
        if (ordered := with_sorted_sets(item)) is not item:
            object.__setattr__(record, name, ordered)  # it may be frozen
    return record
