"""`POST /v1/run` and `POST /v1/ask`."""

from functools import partial
from time import perf_counter

from starlette.requests import Request
from starlette.responses import Response

from solvi_cli.runtime.outcome import outcome_of
from solvi_cli.server import metrics
from solvi_cli.server.app import Route
from solvi_cli.server.idempotency import MAX_KEY_LENGTH, Idempotency
from solvi_cli.server.live_spec import LiveSpec
from solvi_cli.server.messages import TRY_AGAIN, HttpError, header, json_response, read_body
from solvi_cli.server.openapi import SCHEMAS_AT, json_content, refusal
from solvi_cli.server.schemas import Schema
from solvi_cli.server.shadow import Shadow
from solvi_cli.server.tokens import Right
from solvi_cli.trace.results import result_of

_SUMMARIES = {
    "run": "Decide a row as the spec intends: search or refine if it says so, else ask.",
    "ask": "Answer the questions once for a row.",
}
_REPEATED = {"idempotent-replayed": "true"}


class Deciding:
    def __init__(
        self, live: LiveSpec, idempotency: Idempotency, shadow: Shadow | None, max_queue: int
    ) -> None:
        self._live, self._idempotency, self._shadow = live, idempotency, shadow
        self._max_queue = max_queue
        self.in_progress = 0

    def routes(self) -> list[Route]:
        rights = frozenset[Right](["decide"])
        return [
            Route("POST", f"/v1/{name}", partial(self._respond, name), rights, _operation(name))
            for name in _SUMMARIES
        ]

    async def _respond(self, command: str, request: Request) -> Response:
        if self.in_progress >= self._max_queue:
            why = f"{self._max_queue:,} rows are being decided, which is the limit (--max-queue)"
            raise HttpError(429, why, TRY_AGAIN)
        with_facts, started = _wants_facts(request), perf_counter()
        self.in_progress += 1
        try:
            body = await read_body(request)
            if key := header(request, b"idempotency-key"):
                decide = self._idempotency.decide(command, body, request.user, key)
                decision, is_repeat = await decide
            else:
                decision, is_repeat = await self._live.decide(command, body), False
        finally:
            self.in_progress -= 1
        outcome = outcome_of(decision)
        request.scope["log"].update(record=decision["hash"], outcome=outcome)
        result = result_of(decision, with_facts)
        if is_repeat:
            return json_response(result, headers=_REPEATED)
        metrics.count_decision(decision, outcome, perf_counter() - started)
        if "outage" in decision:
            return json_response({"error": decision["outage"], **result}, 503, TRY_AGAIN)
        if self._shadow:
            self._shadow.start(command, body, decision)
        return json_response(result)


def _wants_facts(request: Request) -> bool:
    if not request.scope["query_string"]:
        return False
    given = request.query_params.getlist("facts")
    if given not in ([], ["true"], ["false"]):
        raise HttpError(422, "write ?facts=true or ?facts=false")
    return given == ["true"]


def _operation(command: str) -> Schema:
    key = {
        "name": "Idempotency-Key",
        "in": "header",
        "description": "A retry with the same key and row gets the first decision, for 24 hours.",
        "schema": {"type": "string", "maxLength": MAX_KEY_LENGTH},
    }
    facts = {
        "name": "facts",
        "in": "query",
        "description": "Also give every computed fact.",
        "schema": {"type": "boolean"},
    }
    result = json_content("Any decision, an abstention too.", {"$ref": f"{SCHEMAS_AT}Result"})
    return {
        "operationId": command,
        "summary": _SUMMARIES[command],
        "parameters": [key, facts],
        "requestBody": json_content("The row.", {"$ref": f"{SCHEMAS_AT}Row"}) | {"required": True},
        "responses": {
            "200": result,
            "409": refusal("The Idempotency-Key was used for another request."),
            "429": refusal("Too many rows are being decided. Try again."),
        },
    }
