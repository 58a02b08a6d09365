"""The types whose values are copied between the two processes, and how each is taken apart.

They are known by name, so that no module is imported until one of its values is sent.
"""

import operator
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from itertools import chain
from typing import Any, NamedTuple


class Copying(NamedTuple):
    arguments: Callable[[Any], Any]  # for `make`; a container is made empty
    make: Callable[..., Any] = lambda cls, *arguments: cls(*arguments)
    items: Callable[[Any], list[Any]] = list
    fill: Callable[[Any, Sequence[Any]], None] | None = None  # only for what can change in place
    same: Callable[[Any, Any], bool] = operator.is_


def _fill_sequence(container: Any, items: Sequence[Any]) -> None:
    container.clear()
    (container.update if isinstance(container, set) else container.extend)(items)


def _fill_mapping(container: Any, items: Sequence[Any]) -> None:
    container.clear()
    for key, value in zip(items[::2], items[1::2], strict=True):
        container[key] = value


def _fill_array(array: Any, items: Sequence[Any]) -> None:
    array.flat = import_module("numpy").frombuffer(items[0], array.dtype)


def _sequence(*attributes: str, first: tuple[Any, ...] = ()) -> Copying:
    return Copying(
        lambda value: (*first, *(getattr(value, name) for name in attributes)),
        fill=_fill_sequence,
    )


def _mapping(*attributes: str) -> Copying:
    return _sequence(*attributes)._replace(
        items=lambda value: [*chain.from_iterable(value.items())], fill=_fill_mapping
    )


_AS_PICKLED = Copying(lambda value: value.__reduce__()[1])
_AS_TEXT = Copying(lambda value: (str(value),))
_AS_ITEM = Copying(lambda value: (value.item(),))
_AS_ITEMS = Copying(tuple, lambda cls, *items: cls(items))
_NUMPY_SCALARS = "bool bool_ str_ float16 float32 float64 complex128"

COPIED: dict[tuple[str, str], Copying] = {
    (module, name): copying
    for module, names, copying in [
        ("builtins", "list set bytearray", _sequence()),
        ("builtins", "dict", _mapping()),
        ("builtins", "tuple frozenset", _AS_ITEMS),
        ("builtins", "range slice", _AS_PICKLED),
        ("builtins", "complex", Copying(lambda value: (value.real, value.imag))),
        ("collections", "deque", _sequence("maxlen", first=((),))),
        ("collections", "Counter OrderedDict", _mapping()),
        ("collections", "defaultdict", _mapping("default_factory")),
        ("array", "array", Copying(lambda value: (value.typecode, value.tobytes()))),
        ("datetime", "date time datetime timedelta timezone", _AS_PICKLED),
        ("zoneinfo", "ZoneInfo", _AS_TEXT),
        ("decimal", "Decimal", _AS_TEXT),
        ("fractions", "Fraction", _AS_TEXT),
        ("uuid", "UUID", _AS_TEXT),
        ("pathlib", "PosixPath PurePosixPath PureWindowsPath", _AS_TEXT),
        ("numpy", _NUMPY_SCALARS, _AS_ITEM),
        ("numpy", " ".join(f"int{bits} uint{bits}" for bits in (8, 16, 32, 64)), _AS_ITEM),
    ]
    for name in names.split()
}
COPIED["numpy", "ndarray"] = Copying(
    lambda array: (array.shape, array.dtype.str),
    lambda cls, shape, dtype: cls(shape, dtype),
    lambda array: [array.tobytes()],
    _fill_array,
    operator.eq,
)


def name_of(cls: type) -> tuple[str, str]:
    return cls.__module__.partition(".")[0], cls.__qualname__


@cache
def class_named(module: str, name: str) -> type:
    return getattr(import_module(module), name)  # type: ignore[no-any-return]


def copying_of(value: Any) -> Copying | None:
    name = name_of(type(value))
    if name == ("numpy", "ndarray") and value.dtype.kind in "OV":
        return None  # its bytes are addresses, or have fields
    return COPIED.get(name)
