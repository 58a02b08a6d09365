"""Holding a reply to a JSON Schema or a pydantic model.

Violations are worded here, from the path and the keyword. A re-ask quotes them, so a library's
own wording would make every upgrade change the prompts, and fail replay.
"""

import json
from collections.abc import Iterable, Mapping
from decimal import Decimal
from itertools import islice
from typing import Any, Protocol

from pydantic import BaseModel, PydanticUserError, ValidationError

from solvi_cli.binding.linker import Linker
from solvi_cli.errors import Place, SpecError, describe
from solvi_cli.models.reply import Rejected

_VIOLATIONS_READ, _VIOLATIONS_TOLD, _LONGEST_DETAIL = 1000, 5, 200
# The keywords whose detail is a value from the schema, or a few of the reply's property names.
_TOLD_WITH = {
    "additionalProperties": "has properties that are not allowed:",
    "unevaluatedProperties": "has properties that are not allowed:",
    "required": "lacks the required property",
    "type": "must be of type",
    "enum": "must be one of",
    "const": "must be",
    "pattern": "must match the pattern",
    "format": "must have the format",
}
_BOUNDS = ("min", "max", "exclusive", "multipleOf")


class Schema(Protocol):
    document: Any  # as the model is shown it

    def check(self, value: Any, text: str | None) -> Any:
        """The fact for `value`, which was read from the JSON `text` if there is one."""


def link_schema(source: Any, linker: Linker, at: Place) -> Schema:
    found = linker.resolve(source, at) if isinstance(source, str) else source
    if isinstance(found, type) and issubclass(found, BaseModel):
        return ModelSchema(found, at)
    if isinstance(found, dict | bool):
        return JsonSchema(found, at)
    raise SpecError(f"{source} is neither a pydantic model nor a JSON Schema (a dict)", at)


class JsonSchema:
    def __init__(self, document: Any, at: Place) -> None:
        import jsonschema_rs

        try:
            self.document = json.loads(json.dumps(document, allow_nan=False))
            self._validator = jsonschema_rs.validator_for(self.document, offline=True)
        except (ValueError, TypeError, jsonschema_rs.ReferencingError) as error:
            place = tuple(getattr(error, "instance_path", ()))
            why = str(error).splitlines()[0]
            raise SpecError(
                f"this JSON Schema cannot be used: {why}"
                + "; no `$ref` is fetched, so put its target under `$defs`" * ("://" in why),
                (*at, *place),
            ) from None

    def check(self, value: Any, text: str | None) -> Any:
        try:
            errors = list(islice(self._validator.iter_errors(value), _VIOLATIONS_READ))
        except ValueError:
            raise Rejected("the reply holds a value that JSON cannot express", "schema") from None
        if errors:
            raise _rejection((error.instance_path, _violated(error.kind)) for error in errors)
        if text is None:  # a parser made it
            _refuse_nan(value)
        return value


class ModelSchema:
    def __init__(self, model: type[BaseModel], at: Place) -> None:
        self._model = model
        try:
            self.document = model.model_json_schema()
        except PydanticUserError as error:
            why = str(error).splitlines()[0]
            raise SpecError(f"{model.__name__} has no JSON Schema to show: {why}", at) from None

    def check(self, value: Any, text: str | None) -> Any:
        try:
            instance = self._validated(value, text)
            written = instance.model_dump(exclude_unset=True, warnings=False)
        except ValidationError as error:
            raise _rejection((found["loc"], _refused(found)) for found in error.errors()) from None
        except (Exception, SystemExit) as error:  # from one of the model's own validators
            raise _rejection([((), describe(error))]) from None
        _refuse_nan(written)  # pydantic reads the text "NaN" as a float
        return instance

    def _validated(self, value: Any, text: str | None) -> BaseModel:
        if text is None:
            return self._model.model_validate(value)
        if not _holds_decimal(value):
            return self._model.model_validate_json(text)
        # pydantic reads JSON numbers as floats, which would lose digits here.
        try:
            return self._model.model_validate(value)
        except ValidationError:  # a strict model takes a date as text only from JSON
            self._model.model_validate_json(text)
            return self._model.model_validate(value, strict=False)


def _holds_decimal(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_holds_decimal, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Decimal)


def _refuse_nan(value: Any) -> None:
    try:
        json.dumps(value, allow_nan=False, skipkeys=True, default=str)
    except ValueError:
        raise Rejected("the reply holds NaN or an infinity, which is not JSON", "json") from None


def wants_text(schema: Any) -> bool:
    """Whether the schema takes nothing but text, or else null."""
    if not isinstance(schema, dict):
        return False
    kinds = schema.get("type", [])
    listed = [*schema.get("enum", ()), schema.get("const")]
    is_textual = kinds in ("string", ["string"], ["string", "null"], ["null", "string"])
    return is_textual or {type(item) for item in listed if item is not None} == {str}


def is_strict(schema: Any) -> bool:
    """Whether every object is closed and requires all its properties, as strict mode demands."""
    if isinstance(schema, list):
        return all(map(is_strict, schema))
    if not isinstance(schema, dict):
        return True
    properties = schema.get("properties")
    if isinstance(properties, dict) or schema.get("type") == "object":
        required = schema.get("required", [])
        closed = schema.get("additionalProperties") is False
        if not closed or any(name not in required for name in properties or ()):
            return False
    return all(map(is_strict, schema.values()))


def _violated(kind: Any) -> str:
    keyword = kind.name
    if keyword in _TOLD_WITH:
        detail = kind.value
        if keyword == "type" or keyword.endswith("Properties"):
            return f"{_TOLD_WITH[keyword]} {', '.join(map(_short, sorted(detail)[:10]))}"
        return f"{_TOLD_WITH[keyword]} {_short(detail)}"
    if keyword.startswith(_BOUNDS):
        return f"breaks {keyword} {_short(kind.value)}"
    return "is not allowed" if keyword == "falseSchema" else f"breaks {keyword}"


def _refused(error: Mapping[str, Any]) -> str:
    context = error.get("ctx", {})
    if error["type"] in ("value_error", "assertion_error"):
        return f"is invalid: {context.get('error', error['msg'])}"
    if error["type"] == "missing":
        return "is required"
    kind, _, problem = error["type"].rpartition("_")
    if problem in ("type", "parsing"):
        return f"must be a valid {'object' if kind == 'model' else kind}"
    limits = (f"{name} {_short(limit)}" for name, limit in context.items() if name != "error")
    return " ".join([f"breaks {error['type']}", *sorted(limits)])


def _short(detail: Any) -> str:
    text = json.dumps(detail, ensure_ascii=False, default=str)
    return text if len(text) <= _LONGEST_DETAIL else f"{text[:_LONGEST_DETAIL]}..."


def _rejection(violations: Iterable[tuple[Iterable[str | int], str]]) -> Rejected:
    told = sorted(
        {
            f"{'.'.join(map(str, path))[:_LONGEST_DETAIL] or 'the value'} {what}"
            for path, what in violations
        }
    )
    listed = "; ".join(told[:_VIOLATIONS_TOLD]) + "; and more" * (len(told) > _VIOLATIONS_TOLD)
    return Rejected(f"the reply does not match the schema: {listed}", "schema")
