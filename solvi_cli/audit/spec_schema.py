"""A spec's JSON Schema: the loader's own models, and what it accepts before they see it."""

from typing import Any

from solvi_cli.spec.settings import SpecSettings

_VARIABLE = {"type": "string", "pattern": r"\$\{"}


def spec_schema() -> dict[str, Any]:
    schema = SpecSettings.model_json_schema()
    models = schema["$defs"]
    for name in ("ModelSettings", "Price"):
        for key, field in models[name]["properties"].items():
            models[name]["properties"][key] = _or(field, _VARIABLE)
    for key, section in schema["properties"].items():
        if key not in schema["required"]:  # with its entries commented out, a section is null
            schema["properties"][key] = _or(section, {"type": "null"})
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "Spec"}


def _or(field: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    notes: dict[str, Any] = {
        key: field.pop(key) for key in ("title", "description", "default") if key in field
    }
    forms = field.get("anyOf", [field])
    return {**notes, "anyOf": forms if other in forms else [*forms, other]}
