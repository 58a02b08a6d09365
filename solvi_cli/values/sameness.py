"""When two values are the same answer: as `==` has it, but `true` is never `1`, at any depth."""

from collections.abc import Hashable, Mapping, Set
from decimal import Decimal
from typing import Any

from solvi_cli.values.objects import fields_of


def as_mapping(value: Any) -> Mapping[Any, Any] | None:
    """The fields of a mapping, a pydantic model or a dataclass; None for anything else."""
    return value if isinstance(value, Mapping) else fields_of(value)


def identity(value: Any) -> Hashable:
    """A hashable stand-in, equal for the same answers. Lists and mappings have one too."""
    if isinstance(value, str) or type(value) is int or (type(value) is float and value == value):
        return value
    if isinstance(value, bool):
        return (bool, value)
    if isinstance(value, int | float | Decimal):
        return value if value == value else (float, "nan")
    if isinstance(value, list | tuple):
        return (list, *map(identity, value))
    if isinstance(value, Set):
        return frozenset(map(identity, value))
    if (fields := as_mapping(value)) is not None:
        return (dict, frozenset((identity(name), identity(v)) for name, v in fields.items()))
    hash(value)
    return (object, value)


def stable_text(value: Any) -> str:
    """Like `repr`, but the same in every process and for every order of keys."""
    if isinstance(value, str | int | float):
        return repr(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(stable_text, value))}]"
    if isinstance(value, Set):
        return f"{{{', '.join(sorted(map(stable_text, value)))}}}"
    if (fields := as_mapping(value)) is not None:
        pairs = sorted(f"{stable_text(name)}: {stable_text(v)}" for name, v in fields.items())
        return f"{{{', '.join(pairs)}}}"
    return str(value)
