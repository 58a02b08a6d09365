"""A `call:` model: the user's function in place of a server."""

import copy
import inspect
from collections.abc import Callable
from typing import Any

from solvi_cli.errors import describe
from solvi_cli.models import wire
from solvi_cli.models.faults import Fault, Remedy
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request


class FunctionTransport:
    """The function returns text, a vector for each text to embed, or a whole response body."""

    def __init__(self, call: Callable[..., Any]) -> None:
        self._call = call

    def attempt(self, request: Request) -> Reply:
        try:
            result = self._call(copy.deepcopy(request.body))
            if inspect.iscoroutine(result):
                import asyncio

                result = asyncio.run(result)
        except Exception as error:
            raise _as_fault(error) from error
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
        return Reply(text=str(result or ""))

    def close(self) -> None:
        """A function holds nothing of ours."""


def _as_fault(error: Exception) -> Fault:
    """SDKs put the HTTP status on their errors. A plain bug would only happen again."""
    if isinstance(status := getattr(error, "status_code", None), int):
        return Fault.of_status(status, describe(error))
    passing = isinstance(error, ConnectionError | TimeoutError)
    return Fault(describe(error), Remedy.RETRY if passing else Remedy.NONE, billed=True)
