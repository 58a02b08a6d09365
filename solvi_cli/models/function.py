"""A `call:` model: the user's function in place of a server."""

import asyncio
import copy
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from solvi_cli.errors import describe, is_transient
from solvi_cli.models import wire
from solvi_cli.models.faults import Fault, Remedy
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.models.settings import ModelSettings
from solvi_cli.waiting.loops import user_loop
from solvi_cli.waiting.pending import Pending
from solvi_cli.waiting.threads import LimitedCalls


class FunctionTransport:
    """The function returns text, a vector for each text to embed, or a whole response body."""

    server = ""

    def __init__(self, call: Callable[..., Any], settings: ModelSettings) -> None:
        self._call, self._timeout = call, settings.timeout
        self._calls = LimitedCalls(settings.slots)

    async def attempt(self, request: Request) -> list[Reply]:
        result = await self._result(partial(self._call, copy.deepcopy(request.body)))
        if hasattr(result, "model_dump"):  # an SDK's response object
            result = result.model_dump()
        if isinstance(result, dict) and result.keys() & {"choices", "data", "error"}:
            return wire.read_body(result, request)
        if request.route == "embeddings":
            return wire.read_body({"data": [{"embedding": vector} for vector in result]}, request)
        if not isinstance(result, str | None):
            raise Fault(f"its function returned {type(result).__name__}, not text", Remedy.NONE)
        if len(result or "") > wire.MAX_REPLY_BYTES:
            raise wire.too_large()
        return [Reply(text=str(result or ""))]

    async def close(self) -> None:
        """A function holds nothing of ours."""

    async def _result(self, call: Callable[[], Any]) -> Any:
        if inspect.iscoroutinefunction(self._call):
            return await self._in_time(user_loop.start(call))
        running = asyncio.create_task(self._in_time(self._calls.start(call)))
        try:
            result = await asyncio.shield(running)
        except asyncio.CancelledError:
            # The call runs on, and must keep its slot: the function may not be thread-safe.
            await asyncio.gather(running, return_exceptions=True)
            raise
        if inspect.isawaitable(result):
            return await self._in_time(user_loop.start(lambda: result))
        return result

    async def _in_time(self, pending: Pending[Any]) -> Any:
        try:
            async with asyncio.timeout(self._timeout) as limit:
                return await pending
        except BaseException as error:
            if limit.expired():
                raise Fault.timed_out(self._timeout) from None
            if not pending.done:  # this was cancelled, as opposed to the function raising that
                raise
            raise _as_fault(error) from error


def _as_fault(error: BaseException) -> Fault:
    """SDKs put the HTTP status on their errors. A plain bug would only happen again."""
    for holder in (error, getattr(error, "response", None)):
        if isinstance(status := getattr(holder, "status_code", None), int):
            return Fault.of_status(status, describe(error))
    return Fault(describe(error), Remedy.RETRY if is_transient(error) else Remedy.NONE, billed=True)
