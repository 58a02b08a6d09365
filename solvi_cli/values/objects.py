"""Users' record classes (pydantic models, dataclasses, named tuples) as names and fields."""

import dataclasses
from collections.abc import Callable
from typing import Any

# A spec's own modules live in a package named with this prefix and a number. Those of another
# folder that it draws on also have `_` and that folder's tag.
SPEC_PACKAGE = "_solvi_spec_"

FindType = Callable[[str], type | None]


def type_name(kind: type) -> str:
    """The name that the spec knows a class by, the same in every process."""
    module = kind.__module__
    if module.startswith(SPEC_PACKAGE):
        package, _, module = module.partition(".")
        if tag := package.removeprefix(SPEC_PACKAGE).partition("_")[2]:
            module = f"{tag}/{module}"
    return f"{module}:{kind.__qualname__}"


def fields_of(value: Any) -> dict[str, Any] | None:
    """The fields of a record, or None for any other value."""
    kind = type(value)
    if _is_model(kind):
        return dict(value)
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(kind)}
    if _is_named_tuple(kind):
        return dict(zip(value._fields, value, strict=True))
    return None


def rebuild(kind: Any, fields: dict[str, Any]) -> Any:
    """A record with these fields, or None if `kind` is no record class.

    Validators and `__post_init__` ran when the value was made; running them again could change it.
    """
    if _is_model(kind):
        return kind.model_construct(**fields)
    if _is_named_tuple(kind):
        return kind._make(fields[name] for name in kind._fields)
    if not dataclasses.is_dataclass(kind):
        return None
    value = object.__new__(kind)  # type: ignore[arg-type]
    for field in dataclasses.fields(kind):
        object.__setattr__(value, field.name, fields[field.name])
    return value


def _is_model(kind: type) -> bool:
    return hasattr(kind, "model_construct")


def _is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and hasattr(kind, "_fields")
