"""A request that repeats an `Idempotency-Key` gets the first one's decision."""

import asyncio
import hmac
from functools import partial
from pathlib import Path

from solvi_cli.engine.tape import without_outages
from solvi_cli.errors import Outage
from solvi_cli.server.live_spec import LiveSpec
from solvi_cli.server.logs import log
from solvi_cli.server.messages import HttpError
from solvi_cli.server.tokens import Caller
from solvi_cli.trace.idempotency_keys import IdempotencyKeys
from solvi_cli.trace.records import Decision
from solvi_cli.values.codec import Unrecordable, encode
from solvi_cli.values.jsontext import sorted_dumps
from solvi_cli.waiting.threads import Task

MAX_KEY_LENGTH = 255

_POLL_SECONDS = 0.02


class Idempotency:
    def __init__(self, live: LiveSpec, trace: Path) -> None:
        self._live, self.keys = live, IdempotencyKeys(trace)

    async def decide(
        self, command: str, body: bytes, caller: Caller, given_key: bytes
    ) -> tuple[Decision, bool]:
        """The decision, and whether it is an earlier one. It waits for one that is under way."""
        if len(given_key) > MAX_KEY_LENGTH:
            raise HttpError(422, f"an Idempotency-Key may be {MAX_KEY_LENGTH} characters at most")
        # Keyed by the token: callers cannot meet, and a stored digest confirms no masked value.
        digest = partial(hmac.digest, caller.token.encode(), digest="sha256")
        key, request = digest(given_key), digest(command.encode() + self._canonical(body))
        while not self.keys.try_lock(key):
            await asyncio.sleep(_POLL_SECONDS)
        try:
            return await self._decide_once(command, body, key, request)
        finally:
            self.keys.unlock(key)

    async def _decide_once(
        self, command: str, body: bytes, key: bytes, request: bytes
    ) -> tuple[Decision, bool]:
        paid_for = None
        if found := await Task(partial(self.keys.get, key)):
            first_request, first = found
            if first_request != request:
                raise HttpError(409, "this Idempotency-Key was used for another request")
            if "outage" not in first:
                return first, True
            paid_for = without_outages(first.get("recorded", {}))
        decision = await self._live.decide(command, body, paid_for)
        try:
            await Task(partial(self.keys.put, key, request, decision))
        except Outage as error:  # the decision stands, and a refusal would only invite a retry
            log("idempotency_key_lost", "error", record=decision["hash"], error=str(error))
        return decision, False

    def _canonical(self, body: bytes) -> bytes:
        try:
            return sorted_dumps(encode(self._live.loaded.read_row(body)))
        except Unrecordable:  # deciding will refuse it
            return body
