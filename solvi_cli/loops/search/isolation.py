"""Keeping a part that changes its arguments from affecting any other call, at little cost.

A candidate and the facts made from it are copied for each reader, as are small held facts. A
larger held fact is lent instead: each reader has one copy for the whole search, which is watched.
"""

from collections.abc import Callable
from enum import Enum
from typing import Any

from solvi_cli.values.codec import Unrecordable, encode
from solvi_cli.values.copying import IMMUTABLE, private_copy
from solvi_cli.values.jsontext import Json
from solvi_cli.values.objects import fields_of

_SMALL = 32
_all_immutable = IMMUTABLE.issuperset


class Tampered(BaseException):
    """A part changed a lent fact, so the verdicts since the last look cannot be trusted."""


def copier(value: Any) -> Callable[[Any], Any] | None:
    """The cheapest function that gives a private copy of `value`; None if it needs no copy."""
    kind = type(value)
    if kind is list or kind is dict or kind is set:
        items = value.values() if kind is dict else value
        flat = _all_immutable(map(type, items)) or not any(map(copier, items))
        return kind.copy if flat else private_copy
    if isinstance(value, tuple):
        items = value
    elif kind in IMMUTABLE or isinstance(value, Enum):
        return None
    elif _is_frozen(kind):
        items = (fields_of(value) or {}).values()
    else:
        return private_copy
    return None if _all_immutable(map(type, items)) or not any(map(copier, items)) else private_copy


def _is_frozen(kind: Any) -> bool:
    if parameters := getattr(kind, "__dataclass_params__", None):
        return bool(parameters.frozen)
    return bool(getattr(kind, "model_config", {}).get("frozen"))


class Lender:
    """Hands out held facts. Those in `distrusted` are copied for every call."""

    def __init__(self, distrusted: set[str]) -> None:
        self._distrusted = distrusted
        self._loans: dict[tuple[object, str], tuple[Any, Json]] = {}

    def lend(
        self, reader: object, fact: str, value: Any
    ) -> tuple[Any, Callable[[Any], Any] | None]:
        """What `reader` is to be given, and the function to copy that with for each call."""
        copy = copier(value)
        if (
            not copy
            or fact in self._distrusted
            or (copy is not private_copy and len(value) <= _SMALL)
        ):
            return value, copy
        if (reader, fact) not in self._loans:
            self._loans[reader, fact] = (private_copy(value), encode(value))
        return self._loans[reader, fact][0], None

    def look(self) -> None:
        """Raises Tampered if a lent fact has changed, which is distrusted from then on."""
        changed = {fact for (_, fact), loan in self._loans.items() if _differs(*loan)}
        if changed:
            self._distrusted.update(changed)
            raise Tampered


def _differs(value: Any, snapshot: Json) -> bool:
    try:
        return bool(encode(value) != snapshot)
    except Unrecordable:
        return True
