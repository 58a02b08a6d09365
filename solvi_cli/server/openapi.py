"""The OpenAPI document of an application's routes."""

from collections.abc import Iterable, Mapping
from typing import Any

from solvi_cli import __version__
from solvi_cli.server.app import Route
from solvi_cli.server.messages import JSON

Schema = dict[str, Any]

SCHEMAS_AT = "#/components/schemas/"

_ERROR: Schema = {
    "type": "object",
    "properties": {"error": {"type": "string"}},
    "required": ["error"],
}


def json_content(description: str, schema: Schema) -> Schema:
    """A response, or a request's body."""
    return {"description": description, "content": {JSON: {"schema": schema}}}


def refusal(description: str) -> Schema:
    return json_content(description, {"$ref": f"{SCHEMAS_AT}Error"})


def openapi_document(
    routes: Iterable[Route], title: str, description: str, schemas: Mapping[str, Schema]
) -> Schema:
    paths: dict[str, Schema] = {}
    for route in routes:
        if route.operation is not None:
            responses = _shared_refusals(route) | route.operation["responses"]
            paths.setdefault(route.path, {})[route.method.lower()] = {
                **route.operation,
                "security": [] if route.rights is None else [{"token": []}],
                "responses": dict(sorted(responses.items())),
            }
    return {
        "openapi": "3.1.0",
        "info": {"title": title, "description": description, "version": __version__},
        "paths": paths,
        "components": {
            "schemas": {**schemas, "Error": _ERROR},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _shared_refusals(route: Route) -> Schema:
    if route.rights is None:
        return {}
    refusals = {
        "401": "The token is missing or unknown.",
        "403": f"The token lacks the right to {' or '.join(sorted(route.rights))}.",
        "421": "The Host header names another server.",
        "422": "The request cannot be used; `error` says why.",
        "503": "An outage. Try again later.",
    }
    if route.method == "POST":
        refusals["413"] = "The body is too large."
    return {status: refusal(description) for status, description in refusals.items()}
