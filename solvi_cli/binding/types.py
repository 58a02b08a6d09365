"""Converting an input to its declared or annotated type. A failure raises ValueError."""

import re
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from math import isfinite
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from solvi_cli.binding.names import near_miss
from solvi_cli.engine.parts import brief
from solvi_cli.errors import describe
from solvi_cli.values.copying import private_copy
from solvi_cli.values.document import Document
from solvi_cli.values.sameness import as_mapping
from solvi_cli.values.spelling import Ambiguous, read_moment, read_number

Convert = Callable[[Any], Any]

NAMED_TYPES: dict[str, Any] = {
    "str": str,
    "int": int,
    "float": float,
    "decimal": Decimal,
    "bool": bool,
    "date": date,
    "datetime": datetime,
    "path": Path,
    "document": Document,
    "list": list,
    "dict": dict,
    "any": Any,
}
_NAMES = {kind: name for name, kind in NAMED_TYPES.items()}
_TRUTH = {
    **dict.fromkeys(("true", "yes", "y", "t", "on", "1"), True),
    **dict.fromkeys(("false", "no", "n", "f", "off", "0"), False),
}
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?").fullmatch


def core_type(hint: Any) -> Any:
    """`hint` without its `| None`. Anything that may be a path counts as one."""
    if get_origin(hint) not in (Union, UnionType):
        return Any if hint is object else hint
    members = [member for member in get_args(hint) if member is not NoneType]
    return members[0] if len(members) == 1 else Path if {str, Path} >= {*members} else hint


def allows_none(hint: Any) -> bool:
    return core_type(hint) is Any or (
        get_origin(hint) in (Union, UnionType) and NoneType in get_args(hint)
    )


def type_label(kind: Any) -> str | None:
    """The name that `inputs:` has for a type, if it has one."""
    return _NAMES.get(kind) if isinstance(kind, type) else None


def holds_decimals(hint: Any) -> bool:
    """Whether a model or a generic type has a Decimal somewhere inside."""
    from pydantic import PydanticUserError, TypeAdapter

    try:
        return "'type': 'decimal'" in repr(TypeAdapter(hint).core_schema)
    except PydanticUserError:
        return False


def converter(hint: Any, folder: Path) -> Convert:
    kind = core_type(hint)
    if kind is Any:
        return lambda value: value
    if kind is Document:
        return partial(_document, folder)
    label = type_label(kind)
    if label is None:
        return _through_pydantic(kind)
    convert = partial(_path, folder) if kind is Path else _SIMPLE[label]
    article = "an" if label == "int" else "a"

    def checked(value: Any) -> Any:
        try:
            converted = convert(value)
        except Ambiguous:
            raise
        except (ArithmeticError, TypeError, ValueError):
            converted = None
        if converted is None:
            raise ValueError(f"{brief(value)} is not {article} {label}{_EXAMPLES.get(label, '')}")
        return converted

    return checked


def _text(value: Any) -> str | None:
    if isinstance(value, Document):
        return value
    return str(value) if isinstance(value, str) or type(value) is int else None


def _decimal(value: Any) -> Decimal | None:
    if isinstance(value, str):
        return Decimal(value if _PLAIN_NUMBER(value) else read_number(value))
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        return None
    number = Decimal(str(value))
    return number if number.is_finite() else None


def _int(value: Any) -> int | None:
    if type(value) is str and value.isdecimal() and value.isascii() and len(value) < 20:
        return int(value)
    number = _decimal(value)
    return int(number) if number is not None and number == number.to_integral_value() else None


def _float(value: Any) -> float | None:
    if isinstance(value, float) or type(value) is int:
        return float(value)
    number = float(value) if type(value) is str and _PLAIN_NUMBER(value) else _decimal(value)
    return float(number) if number is not None and isfinite(number) else None


def _bool(value: Any) -> bool | None:
    return _TRUTH.get(str(value).strip().lower()) if isinstance(value, str | int) else None


def _datetime(value: Any) -> datetime | None:
    if isinstance(value, date) and not isinstance(value, datetime):
        return datetime.combine(value, time())
    return (
        read_moment(value) if isinstance(value, str) else value if type(value) is datetime else None
    )


def _date(value: Any) -> date | None:
    if type(value) is str and len(value) == 10 and value[4] == "-":
        return date.fromisoformat(value)
    moment = _datetime(value)
    return moment.date() if moment and moment.time() == time() else None


def _path(folder: Path, value: Any) -> Path | str | None:
    if isinstance(value, str) and re.match(r"(?i)[a-z][\w+:]*://", value):  # a database's URL
        return value
    return folder / value if isinstance(value, str | Path) and value != "" else None


def _document(folder: Path, value: Any) -> Document:
    if isinstance(value, Document):
        return value
    if not isinstance(value, str | Path) or "\n" in str(value) or "\0" in str(value):
        raise ValueError("give a document's path, or make its text an input of the type `str`")
    from solvi_cli.documents.files import read_document

    return read_document(folder / value)


_SIMPLE: dict[str, Convert] = {
    "str": _text,
    "int": _int,
    "float": _float,
    "decimal": _decimal,
    "bool": _bool,
    "date": _date,
    "datetime": _datetime,
    "list": lambda value: list(value) if isinstance(value, list | tuple) else None,
    "dict": lambda value: dict(value) if isinstance(value, dict) else None,
}
_EXAMPLES = {
    "str": "; put it in quotes",
    "bool": "; write true or false",
    "date": "; write it as YYYY-MM-DD",
    "datetime": "; write it as YYYY-MM-DDTHH:MM:SS",
}


def _through_pydantic(kind: Any) -> Convert:
    from pydantic import PydanticUserError, TypeAdapter, ValidationError

    try:
        adapter = TypeAdapter(kind)
    except PydanticUserError:  # a class that pydantic cannot check: the value goes as it is
        return lambda value: value
    has_defaults = "'type': 'default'" in repr(adapter.core_schema)

    def checked(value: Any) -> Any:
        try:
            validated = adapter.validate_python(private_copy(value))  # a validator may change it
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            raise ValueError(f"{place}{': ' * bool(place)}{first['msg']}") from None
        except Exception as error:  # a model's validator may raise anything
            raise ValueError(describe(error)) from None
        if has_defaults:
            _refuse_near_misses(value, validated)
        return validated

    return checked


def _refuse_near_misses(given: Any, validated: Any) -> None:
    """pydantic ignores a misspelt key, and gives its field the default."""
    if isinstance(given, list | tuple) and isinstance(validated, list | tuple):
        for pair in zip(given, validated, strict=False):
            _refuse_near_misses(*pair)
    elif isinstance(given, dict) and (fields := as_mapping(validated)) is not None:
        declared = getattr(type(validated), "model_fields", {})
        keys = {name: field.alias for name, field in declared.items() if field.alias}
        filled = getattr(validated, "model_fields_set", given)
        for name, value in fields.items():
            key = keys.get(name, name)
            if name in filled or isinstance(validated, dict):
                _refuse_near_misses(given.get(key), value)
            elif found := near_miss(key, tuple(given.keys() - {keys.get(n, n) for n in fields})):
                raise ValueError(f"the key '{found}' looks like the field '{key}'; give that")
