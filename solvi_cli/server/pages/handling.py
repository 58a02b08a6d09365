"""What the inbox's routes share: each reads its request, and then works off the event loop."""

import re
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from typing import NamedTuple, TypeVar

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from solvi_cli.review.inbox import START, Cursor
from solvi_cli.server.messages import HttpError, json_response, read_body
from solvi_cli.server.pages.access import refuse_other_sites
from solvi_cli.values.jsontext import Json
from solvi_cli.waiting.threads import Task

T = TypeVar("T")

CURSOR_PATTERN = "^([0-9T:.-]*~[0-9]{1,17})?$"
PRIVATE = {"cache-control": "no-store", "x-content-type-options": "nosniff"}


class Refusal(HttpError):
    """One with more to say than `error`."""

    def __init__(self, status: int, message: str, **more: Json) -> None:
        super().__init__(status, message)
        self._more = more

    def response(self) -> Response:
        return json_response({"error": str(self), **self._more}, self.status, PRIVATE)


class Call(NamedTuple):
    request: Request
    data: bytes
    name: str | None  # of the token or the proxy's header; failing that, of --by

    def body(self, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(self.data, type=kind, strict=False)
        except (ValueError, RecursionError, msgspec.DecodeError) as error:
            raise HttpError(422, f"the body cannot be used: {error}") from None

    def query(self, kind: type[T]) -> T:
        try:
            return msgspec.convert(dict(self.request.query_params), kind, strict=False)
        except msgspec.ValidationError as error:
            raise HttpError(422, f"the query cannot be used: {error}") from None


Work = Callable[[Call], Json]


def handler_of(
    work: Work, within: Callable[[], AbstractContextManager[object]], by: str | None
) -> Callable[[Request], Awaitable[Response]]:
    def worked(call: Call) -> Response:
        with within():
            return json_response(work(call), headers=PRIVATE)

    async def handle(request: Request) -> Response:
        refuse_other_sites(request)
        data = await read_body(request) if request.method == "POST" else b""
        return await Task(lambda: worked(Call(request, data, request.user.name or by)))

    return handle


def cursor_text(place: tuple[str, int, *tuple[object, ...]]) -> str:
    """With no plus sign, which a query string would turn into a space."""
    return f"{place[0].removesuffix('+00:00')}~{place[1]}"


def as_cursor(text: str) -> Cursor:
    if not re.fullmatch(CURSOR_PATTERN, text):
        raise HttpError(422, "`after` takes the `next` of an earlier response")
    time, _, number = text.partition("~")
    return (f"{time}+00:00", int(number)) if text else START
