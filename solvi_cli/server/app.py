"""The ASGI application: from a request to its route, past the checks that every route shares."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import compile_path
from starlette.types import Receive, Scope, Send

from solvi_cli.errors import Outage, SolviError
from solvi_cli.runtime.telemetry import spans_wanted
from solvi_cli.server.hosts import Hosts
from solvi_cli.server.logs import log
from solvi_cli.server.messages import TRY_AGAIN, HttpError, header, json_response
from solvi_cli.server.options import DEFAULT_MAX_BODY
from solvi_cli.server.tokens import Caller, Right, Tokens


@dataclass(frozen=True)
class Route:
    """A handler finds its `Caller` in `request.user`, and this `App` in `request.app`.

    It runs on the event loop, so it must not block. It may raise HttpError; an Outage becomes 503
    and any other SolviError 422. What it puts in `request.scope["log"]` is logged.
    """

    method: str
    path: str  # may hold parameters, as in /v1/decisions/{record}
    handler: Callable[[Request], Awaitable[Response]]
    rights: frozenset[Right] | None  # the caller needs one of these; None lets anybody in
    operation: Mapping[str, Any] | None = None  # for OpenAPI, which adds the shared refusals
    # Another way than a bearer token to know the caller, tried if no token is valid.
    identify: Callable[[Request], Caller | None] | None = None


# Told of each response: the request, its route's path, the status, and the seconds that it took.
Observer = Callable[[Request, str, int, float], None]


class App:
    def __init__(
        self,
        routes: Iterable[Route],
        tokens: Tokens,
        hosts: Hosts,
        max_body: int = DEFAULT_MAX_BODY,
        observers: Sequence[Observer] = (),
    ) -> None:
        self.routes = [*routes, _HEALTH]
        self.tokens, self.max_body = tokens, max_body
        self._hosts, self._observers = hosts, observers
        self._respond = self._handle_in_span if spans_wanted() else self._handle
        by_path: dict[str, dict[str, Route]] = {}
        for route in self.routes:
            by_path.setdefault(route.path, {})[route.method] = route
        self._plain = {path: found for path, found in by_path.items() if "{" not in path}
        self._patterns = [(compile_path(p)[0], found) for p, found in by_path.items() if "{" in p]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = perf_counter()
        scope["app"], scope["log"] = self, {}
        request = Request(scope, receive)
        by_method = self._plain.get(scope["path"]) or self._match(scope)
        # The route's path, since the request's own is the caller's text.
        path = next(iter(by_method.values())).path if by_method else "other"
        try:
            response = await self._respond(request, by_method, path)
        except ClientDisconnect:
            return
        for observe in self._observers:
            observe(request, path, response.status_code, perf_counter() - started)
        await response(scope, receive, send)

    def caller_of(self, request: Request) -> Caller | None:
        """Whose bearer token the request has."""
        scheme, _, token = (header(request, b"authorization") or b"").partition(b" ")
        return self.tokens.caller_of(token.strip()) if scheme.lower() == b"bearer" else None

    async def _handle(self, request: Request, by_method: Mapping[str, Route], _: str) -> Response:
        try:
            return await self._admitted(request, by_method).handler(request)
        except ClientDisconnect:
            raise
        except (Exception, KeyboardInterrupt, SystemExit) as error:  # a spec's code may raise these
            return _as_http_error(error).response()

    async def _handle_in_span(
        self, request: Request, by_method: Mapping[str, Route], path: str
    ) -> Response:
        from solvi_cli.runtime.spans import mark_failed, server_span

        if path in (_HEALTH.path, "/metrics"):
            return await self._handle(request, by_method, path)
        with server_span(request.method, path, request.headers) as span:
            response = await self._handle(request, by_method, path)
            span.set_attribute("http.response.status_code", response.status_code)
            if record := request.scope["log"].get("record"):
                span.set_attribute("solvi.record", record)
            if response.status_code >= 500:
                mark_failed(span, str(response.status_code))
            return response

    def _match(self, scope: Scope) -> Mapping[str, Route]:
        for pattern, by_method in self._patterns:
            if found := pattern.fullmatch(scope["path"]):
                scope["path_params"] = found.groupdict()
                return by_method
        return {}

    def _admitted(self, request: Request, by_method: Mapping[str, Route]) -> Route:
        method = request.scope["method"]
        route = by_method.get("GET" if method == "HEAD" else method)
        if route is not _HEALTH and not self._hosts.allow(header(request, b"host") or b""):
            raise HttpError(421, "this server does not go by that name; see --allow-host")
        if route and route.rights is None:
            return route
        if by_method and route is None:
            allowed = ", ".join(by_method)
            raise HttpError(405, f"this route takes {allowed}", {"allow": allowed})
        caller = self.caller_of(request)
        if caller is None and route and route.identify:
            caller = route.identify(request)
        if caller is None:
            challenge = {"www-authenticate": "Bearer"}
            raise HttpError(401, "send a valid token, as `Authorization: Bearer TOKEN`", challenge)
        request.scope["user"] = caller
        if route is None:
            paths = dict.fromkeys(route.path for route in self.routes if route.operation)
            raise HttpError(404, f"no such route; there are: {', '.join(paths)}")
        if route.rights and route.rights.isdisjoint(caller.rights):
            needed = " or ".join(f"`{right}`" for right in sorted(route.rights))
            raise HttpError(403, f"this route needs a token with the right {needed}")
        return route


def log_request(request: Request, path: str, status: int, seconds: float) -> None:
    scope = request.scope
    if path == _HEALTH.path:
        return
    if (caller := scope.get("user")) and caller.name:
        scope["log"]["caller"] = caller.name
    log(
        "request",
        "info" if status < 500 else "error",
        method=scope["method"],
        route=path,
        status=status,
        seconds=round(seconds, 6),
        **scope["log"],
    )


def _as_http_error(error: BaseException) -> HttpError:
    if isinstance(error, HttpError):
        return error
    if isinstance(error, Outage):
        return HttpError(503, str(error), TRY_AGAIN)
    if isinstance(error, SolviError):
        return HttpError(422, str(error))
    log.crash(error)
    return HttpError(500, "a bug in solvi; the server's log shows where")


async def _health(_: Request) -> Response:
    return json_response({"ok": True})


_HEALTH = Route(
    "GET",
    "/healthz",
    _health,
    rights=None,
    operation={
        "operationId": "health",
        "summary": "Whether the server is alive.",
        "responses": {"200": {"description": "It is."}},
    },
)
