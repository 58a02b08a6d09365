"""Checking a spec's shape, and wording what pydantic finds."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast, get_args

from solvi_cli.binding.deferred import Deferred
from solvi_cli.engine.parts import brief
from solvi_cli.errors import Place, SpecError, suggest
from solvi_cli.plain_settings import PlainSettings
from solvi_cli.spec.settings import SpecSettings

if TYPE_CHECKING:
    from pydantic import BaseModel, ValidationError

_WORDING = {
    "dict_type": "expected a mapping (`key: value` lines)",
    "model_type": "expected a mapping (`key: value` lines)",
    "list_type": "expected a list, such as [a, b]",
    "string_type": "expected text; put it in quotes",
    "too_short": "it must not be empty",
}


def validated(document: Any) -> SpecSettings:
    if not isinstance(document, dict):
        raise SpecError("a spec is a mapping with `questions:`; `solvi init` writes a starter")
    # A section whose entries are all commented out reads as null.
    sections = SpecSettings().as_dict()
    given = {key: item for key, item in document.items() if item is not None or key not in sections}
    try:
        return SpecSettings.model_validate(given)
    except ValueError as failure:
        errors = cast("ValidationError", failure).errors()
    # A misspelt key also makes the right one go missing, and the misspelling says more.
    error = min(errors, key=lambda found: (found["type"] != "extra_forbidden", -len(found["loc"])))
    at = _place(document, error["loc"])
    where = ".".join(map(str, at))
    key = error["loc"][-1] if error["loc"] else ""
    if error["type"] == "extra_forbidden":
        inside = f" in {where.rpartition('.')[0]}" if len(at) > 1 else ""
        hint = suggest(key, _keys_at(at[:-1]))
        if error["input"] is None:  # YAML reads `{expr: max(a, b)}` as two keys, `expr` and `b)`
            hint += " (inside { }, a comma ends a value unless the value is in quotes)"
        raise SpecError(f"unknown key '{key}'{inside}{hint}", at)
    if error["type"] == "missing":
        raise SpecError(f"{where or 'the spec'} needs `{key}:`", at)
    message = _WORDING.get(error["type"], error["msg"].removeprefix("Value error, "))
    if error["type"] in ("dict_type", "model_type") and key == "then":
        message = "name the question that gets the answer, as in `then: {QUESTION: no}`"
    if error["type"] == "literal_error":
        allowed = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        message = f"{brief(error['input'])} is not allowed{suggest(error['input'], allowed)}"
    raise SpecError(f"{where}: {message.replace('Input should', 'it should')}", at)


def _place(document: Any, location: Place) -> Place:
    """The location without the steps that pydantic adds for unions and shorthands."""
    at: list[str | int] = []
    for step in location:
        listed = isinstance(document, list) and isinstance(step, int) and step < len(document)
        if listed or (isinstance(document, dict) and step in document):
            document = document[step]
            at.append(step)
    return tuple(at)


def _keys_at(at: Place) -> list[str]:
    models = [SpecSettings.model()]
    named = False  # the next step is a name that the user chose
    for step in at:
        if named or isinstance(step, int):
            named = False
            continue
        fields = [f for m in models for n, f in m.model_fields.items() if (f.alias or n) == step]
        named = any("dict[" in str(field.annotation) for field in fields)
        models = [model for field in fields for model in _models_in(field.annotation)]
    return [field.alias or name for model in models for name, field in model.model_fields.items()]


def _models_in(annotation: Any) -> Iterator["type[BaseModel]"]:
    from pydantic import BaseModel

    if isinstance(annotation, Deferred):
        yield annotation.model
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    if isinstance(annotation, type) and issubclass(annotation, PlainSettings):
        yield annotation.model()
    for member in get_args(annotation):
        yield from _models_in(member)
