"""Fitting a request's JSON Schema to what OpenAI's strict mode takes, as the request is sent.

The prompt shows the whole schema and the reply is held to it here, so the server may get less.
"""

import re
from collections import Counter
from typing import Any

_KEPT = {
    *("type", "enum", "const", "required", "additionalProperties", "title", "description"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minItems", "maxItems", "minLength", "maxLength"),
}
_LEFT_OUT = {
    *("$schema", "$comment", "default", "examples", "deprecated", "readOnly", "writeOnly"),
    *("uniqueItems", "minProperties", "maxProperties", "contentEncoding", "contentMediaType"),
}
_FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
_MOST = {"properties": 5000, "enum": 1000}
_DEEPEST = 10


class _Unfit(Exception):
    """Strict mode cannot express the schema."""


def fit_strict_mode(body: dict[str, Any]) -> dict[str, Any]:
    """The body with a schema that strict mode takes, or else with `strict: false`."""
    wanted: Any = body.get("response_format")
    match wanted:
        case {"json_schema": {"strict": True, "schema": dict(schema)} as wrapper}:
            try:
                if schema.get("type") != "object" or "anyOf" in schema:
                    raise _Unfit
                wrapper = wrapper | {"schema": _fitted(schema, 0, Counter())}
            except _Unfit:
                wrapper = wrapper | {"strict": False}
            return body | {"response_format": wanted | {"json_schema": wrapper}}
    return body


def _fitted(schema: Any, depth: int, counts: Counter[str]) -> dict[str, Any]:
    if not _has_strict_shape(schema):
        raise _Unfit
    depth += "properties" in schema or "items" in schema
    counts.update({keyword: len(schema.get(keyword, ())) for keyword in _MOST})
    if depth > _DEEPEST or any(counts[keyword] > most for keyword, most in _MOST.items()):
        raise _Unfit
    fitted: dict[str, Any] = {}
    for keyword, value in schema.items():
        if keyword in ("properties", "$defs", "definitions"):
            fitted[keyword] = {name: _fitted(each, depth, counts) for name, each in value.items()}
        elif keyword == "anyOf":
            fitted[keyword] = [_fitted(each, depth, counts) for each in value]
        elif keyword == "items":
            fitted[keyword] = _fitted(value, depth, counts)
        elif _is_taken(keyword, value):
            fitted[keyword] = value
    if "$ref" in fitted and len(fitted) > 1:  # a $ref may have nothing beside it
        if fitted.keys() - {"$ref", "title", "description"}:
            raise _Unfit
        fitted["anyOf"] = [{"$ref": fitted.pop("$ref")}]
    return fitted


def _has_strict_shape(schema: Any) -> bool:
    if not isinstance(schema, dict) or not schema.keys() & {"type", "anyOf", "$ref"}:
        return False
    kinds = schema.get("type", ())
    if "object" in kinds:
        all_required = set(schema.get("required", ())) == set(schema.get("properties", ()))
        return all_required and schema.get("additionalProperties") is False
    return "array" not in kinds or "items" in schema


def _is_taken(keyword: str, value: Any) -> bool:
    """Whether to send a keyword. Raises _Unfit if it can be neither sent nor left out."""
    if keyword == "format":
        return value in _FORMATS
    if keyword == "pattern":  # with no lookaround, which pydantic writes for a Decimal
        return not re.search(r"\(\?<?[=!]", value)
    if keyword == "$ref" and re.fullmatch(r"#(/(\$defs|definitions)/[^/]+)?", value):
        return True
    if keyword in _KEPT or keyword in _LEFT_OUT:
        return keyword in _KEPT
    raise _Unfit
