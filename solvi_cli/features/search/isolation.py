"""Keeping a part that changes its arguments from affecting any other call, at little cost.

A candidate and the facts made from it are copied for each reader. A held fact may be too large
for that, so each reader has one copy for the whole search, which is watched for changes.
"""

from collections.abc import Callable, Collection
from enum import Enum
from typing import Any

from solvi_cli.values.copying import IMMUTABLE, private_copy
from solvi_cli.values.objects import fields_of

# A copy is compared with its original before each call that has the credit, counted in items.
# So a short search or a small fact is checked at every call, and anything else at intervals.
_FIRST_CREDIT = 1_000_000
_CREDIT_PER_CALL = 12

_all_immutable = IMMUTABLE.issuperset


class HeldFactChanged(BaseException):
    """A part changed its copy of a held fact, so the search's verdicts cannot be trusted."""


def copier(value: Any) -> Callable[[Any], Any] | None:
    """The cheapest function that gives a private copy of `value`; None if it needs no copy."""
    kind = type(value)
    shallow: Callable[[Any], Any] | None
    if kind is list or kind is set:
        items, shallow = value, kind.copy
    elif kind is dict:
        items, shallow = value.values(), kind.copy
    elif isinstance(value, tuple):
        items, shallow = value, None
    elif kind in IMMUTABLE or isinstance(value, Enum):
        return None
    elif hasattr(kind, "__dataclass_params__") and not hasattr(kind, "__slots__"):
        items = vars(value).values()
        shallow = None if kind.__dataclass_params__.frozen else _copy_attributes
    else:
        return private_copy
    flat = _all_immutable(map(type, items)) or not any(map(copier, items))
    return shallow if flat else private_copy


def _copy_attributes(value: Any) -> Any:
    copy = object.__new__(type(value))
    copy.__dict__ = value.__dict__.copy()
    return copy


class WatchedCopy:
    __slots__ = ("_changed", "_copy", "_credit", "_original", "_size")

    def __init__(self, original: Any) -> None:
        self._original = original
        self._copy = private_copy(original)
        self._size = _size(original)
        self._credit = _FIRST_CREDIT
        self._changed = False

    def take(self) -> Any:
        self._credit += _CREDIT_PER_CALL
        if self._credit >= self._size:
            self._credit -= self._size
            self.has_changed()
        return self._copy

    def has_changed(self) -> bool:
        try:
            if self._copy != self._original:
                self._changed = True
        except Exception:  # an array, say: what cannot be compared is copied for every call
            self._changed = True
        return self._changed


def _size(value: Any) -> int:
    """About how many items a comparison with a copy looks at."""
    if type(value) in IMMUTABLE:
        return 1
    fields = value if isinstance(value, dict) else fields_of(value)
    items = fields.values() if fields is not None else value
    if not isinstance(items, Collection) or hasattr(items, "dtype"):
        return 1
    return 1 + (len(items) if _all_immutable(map(type, items)) else sum(map(_size, items)))


class HeldCopies:
    """Hands out held facts. Those in `distrusted` are copied for every call instead."""

    def __init__(self, distrusted: set[str]) -> None:
        self._distrusted = distrusted
        self._copies: dict[tuple[object, str], WatchedCopy] = {}

    def supplier(self, reader: object, fact: str, value: Any) -> Callable[[], Any] | None:
        """What gives `reader` the fact for one call; None if it can have `value` itself."""
        if (copy := copier(value)) is None:
            return None
        if fact in self._distrusted:
            return lambda: copy(value)
        if (reader, fact) not in self._copies:
            self._copies[reader, fact] = WatchedCopy(value)
        return self._copies[reader, fact].take

    def verify(self) -> None:
        """Raises HeldFactChanged if a copy was ever seen changed, and distrusts that fact."""
        if changed := {fact for (_, fact), loan in self._copies.items() if loan.has_changed()}:
            self._distrusted.update(changed)
            raise HeldFactChanged
