"""Reading a request's body, and the shape of a response and of a refusal."""

from collections.abc import Mapping

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from solvi_cli.values.jsontext import Json, dumps

JSON = "application/json"
TRY_AGAIN = {"retry-after": "1"}


class HttpError(Exception):
    """Becomes the response `{"error": message}`."""

    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.headers = status, headers

    def response(self) -> Response:
        return json_response({"error": str(self)}, self.status, self.headers)


def json_response(
    tree: Json, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(dumps(tree), status, headers, JSON)


def header(request: Request, name: bytes) -> bytes | None:
    """`name` is in lower case. Quicker than `request.headers`, which matters for a decision."""
    for key, value in request.scope["headers"]:
        if key == name:
            return value  # type: ignore[no-any-return]
    return None


async def read_body(request: Request) -> bytes:
    """Raises HttpError as soon as the body is known to be past the server's limit."""
    limit, body = request.app.max_body, bytearray()
    size = int(header(request, b"content-length") or 0)
    while size <= limit:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        body += message["body"]
        if (size := len(body)) <= limit and not message["more_body"]:
            return bytes(body)
    raise HttpError(413, f"a request's body may be {limit:,} bytes at most (--max-body)")
