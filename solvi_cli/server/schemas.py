"""JSON Schemas of a spec's rows and results, for OpenAPI and for MCP."""

from collections.abc import Iterable
from typing import Any

from pydantic import PydanticUserError, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from solvi_cli.binding.file_inputs import is_database
from solvi_cli.binding.inputs import Input
from solvi_cli.binding.types import core_type
from solvi_cli.engine.parts import Question
from solvi_cli.spec.loader import Spec

Schema = dict[str, Any]

_TYPES: dict[str, Schema] = {
    "str": {"type": "string"},
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "decimal": {"type": "number"},
    "bool": {"type": "boolean"},
    "date": {"type": "string", "format": "date"},
    "datetime": {"type": "string", "format": "date-time"},
    "path": {"type": "string", "description": "A path or a URL that the server allows."},
    "document": {"type": "string", "description": "The path of a file that the server allows."},
    "list": {"type": "array"},
    "dict": {"type": "object"},
    "any": {},
}
_NUMERAL = {"type": "string", "pattern": r"^-?[0-9]{1,300}(\.[0-9]+)?$"}
# What an input of each type is also converted from.
_OTHER_SPELLINGS: dict[str, Schema] = {
    "str": {"type": "integer"},
    "int": {"type": "string", "pattern": r"^-?[0-9]+(\.0+)?$"},
    "float": _NUMERAL,
    "decimal": _NUMERAL,
    "bool": {"enum": [0, 1, "0", "1", "true", "false", "yes", "no", "y", "n", "t", "f"]},
}
_NULL = {"type": "null"}


class RowSchema:
    """`definitions` holds the nested models, which `schema` refers to under `at`."""

    def __init__(self, spec: Spec, at: str) -> None:
        self._inputs, self._from_loops = spec.inputs.by_name.values(), spec.linker.given
        self._types: dict[str, Schema] = {}
        self.definitions: dict[str, Schema] = {}
        for item in self._inputs:
            self._types[item.name] = _TYPES[item.label] if item.label else self._nested(item, at)

    def as_intended(self) -> Schema:
        """For a model to fill in: each input in its own type, and the needed ones required."""
        shown = [item for item in self._inputs if item.name not in self._from_loops]
        return {
            "type": "object",
            "properties": {item.name: self._types[item.name] for item in shown},
            "required": [item.name for item in shown if item.required],
        }

    def as_accepted(self, files_allowed: bool) -> Schema:
        """Any input may be null or left out, and then what needs it abstains."""
        row_id = {"type": ["string", "number", "boolean", "null"], "description": "Your own name."}
        properties: Schema = {"id": row_id}
        for item in self._inputs:
            own, other = self._types[item.name], _OTHER_SPELLINGS.get(item.label or "")
            if item.label in ("path", "document") and not files_allowed:
                properties[item.name] = _NULL | {"description": "This server allows no file."}
            elif is_database(item) and not files_allowed and item.label in ("str", "any"):
                properties[item.name] = {"type": ["string", "null"], "pattern": r"^[\w-]*$"}
            else:
                properties[item.name] = own and {"anyOf": [*filter(None, (own, other)), _NULL]}
        return {"type": "object", "properties": properties}

    def _nested(self, item: Input, at: str) -> Schema:
        try:
            schemas, found = TypeAdapter.json_schemas(
                [(item.name, "validation", TypeAdapter(core_type(item.hint)))],
                ref_template=f"{at}{item.name}.{{model}}",
                schema_generator=_AnythingIfUnknown,
            )
        except PydanticUserError:
            return {}
        for name, definition in found.get("$defs", {}).items():
            self.definitions[f"{item.name}.{name}"] = definition
        return schemas[item.name, "validation"]


class _AnythingIfUnknown(GenerateJsonSchema):
    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Schema:
        return {}


def result_schema(questions: Iterable[Question]) -> Schema:
    answers = {question.name: _answer_schema(question) for question in questions}
    return {
        "type": "object",
        "properties": {
            "id": {"description": "The row's `id`, or else a running number."},
            "record": {"type": "string", "description": "The decision's hash in the trace."},
            "answers": {"type": "object", "properties": answers, "required": list(answers)},
            "refine": {"type": "object"},
            "search": {"type": "object"},
            "facts": {"type": "object"},
            "outage": {"type": "string"},
        },
        "required": ["id", "record", "answers"],
    }


def _answer_schema(question: Question) -> Schema:
    options: list[Any] = list(question.options)
    chosen = {"type": ["array", "null"], "items": {"enum": options}}
    properties: Schema = {
        "answer": chosen if question.multi else {"enum": [*options, None]},
        "status": {
            "enum": ["ok", "forced", "abstain"],
            "description": "forced: a false check decided. abstain: a person must decide.",
        },
        "why": {"type": "string"},
        "spot_check": {"type": "boolean", "description": "A person will check this answer."},
    }
    if question.returns:
        properties["value"] = {"description": f"The fact `{question.returns}`, if it is ok."}
        properties["evidence"] = {"type": "array", "items": {"type": "object"}}
    described = {"description": question.text} if question.text else {}
    required = ["answer", "status", "why"]
    return {"type": "object", **described, "properties": properties, "required": required}
