"""The review routes as the OpenAPI document describes them."""

from typing import Any

import msgspec

from solvi_cli.server.openapi import Schema, json_content, refusal
from solvi_cli.server.pages.api import CorrectionRow, ReviewsQuery

_TEXT, _OR_NULL = {"type": "string"}, {"type": ["string", "null"]}
_UNKNOWN = {"404": refusal("No decision has that record, or it was erased.")}


def _object(optional: tuple[str, ...] = (), **properties: Schema) -> Schema:
    required = [name for name in properties if name not in optional]
    return {"type": "object", "properties": properties, "required": required}


def _schema_of(struct: Any) -> Schema:
    schema: Schema = msgspec.json.schema_components([struct])[1][struct.__name__]
    return schema


_CORRECTION = _object(
    ("value", "note"),
    correction=_TEXT,
    question=_TEXT,
    answer={"description": "null says that no option fits, or that the returned value is wrong."},
    value={"description": "The value that should have been returned."},
    note=_TEXT,
    by=_OR_NULL,
    time=_TEXT,
)
_ROW = _schema_of(CorrectionRow) | {
    "anyOf": [{"required": [key]} for key in ("answer", "right", "value")]
}
_REVIEW = _object(
    ("value",),
    record=_TEXT,
    question=_TEXT,
    reason={"enum": ["escalated", "spot check", "outage"]},
    time=_TEXT,
    id={},
    input={"type": "object"},
    why=_TEXT,
    proposed={"description": "The answer that was given or withheld; null for a blind spot check."},
    value={},
    options={
        "type": "array",
        "items": _object(option={}, probability={"type": ["number", "null"]}),
    },
    open_with=_OR_NULL,
)

DECISION = {
    "operationId": "decision",
    "summary": "One decision, as `solvi explain` prints it, with what people have said since.",
    "parameters": [{"name": "record", "in": "path", "required": True, "schema": _TEXT}],
    "responses": {
        "200": json_content(
            "`corrected` has the correction that stands for each question.",
            _object(
                record=_TEXT,
                answers={"type": "object"},
                corrections={"type": "array", "items": _CORRECTION},
                corrected={"type": "object", "additionalProperties": _CORRECTION},
            ),
        ),
        "403": refusal("It waits for a blind spot check, and the token may only review."),
        **_UNKNOWN,
    },
}
REVIEWS = {
    "operationId": "reviews",
    "summary": "What waits for a person, the oldest first.",
    "parameters": [
        {"name": name, "in": "query", "schema": schema}
        for name, schema in _schema_of(ReviewsQuery)["properties"].items()
    ],
    "responses": {
        "200": json_content(
            "`waiting` counts all of that question and reason.",
            _object(
                waiting={"type": "integer"},
                reviews={"type": "array", "items": _REVIEW},
                next=_OR_NULL,
            ),
        )
    },
}
CORRECT = {
    "operationId": "correct",
    "summary": "Record what an answer should have been, or that it was right.",
    "requestBody": {"required": True, **json_content("One correction.", _ROW)},
    "responses": {
        "200": json_content(
            "It is recorded. `replaced` is an earlier one that said otherwise.", _CORRECTION
        ),
        "409": refusal("Somebody else has said otherwise; `conflict` is their correction."),
        **_UNKNOWN,
    },
}
