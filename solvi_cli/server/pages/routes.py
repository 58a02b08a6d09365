"""The inbox's routes, for `solvi serve` and for `solvi review --web`."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import uvloop
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from solvi_cli.render.page import Shell
from solvi_cli.review.inbox import Inbox
from solvi_cli.server.app import App, Route, log_request
from solvi_cli.server.hosts import Hosts
from solvi_cli.server.listening import answer_until_stopped, open_port, url_of
from solvi_cli.server.logs import log
from solvi_cli.server.openapi import Schema
from solvi_cli.server.pages import operations
from solvi_cli.server.pages.access import Proxy
from solvi_cli.server.pages.api import Api
from solvi_cli.server.pages.handling import PRIVATE, Work, handler_of
from solvi_cli.server.pages.listing import Listing
from solvi_cli.server.pages.reviewing import Reviewing
from solvi_cli.server.tokens import Right, Tokens

if TYPE_CHECKING:
    from solvi_cli.spec.loader import Spec

_REVIEW: frozenset[Right] = frozenset(["review"])
_ASSETS = ("inbox.html", "inbox.css", "session.js", "queue.js", "choices.js", "item.js", "inbox.js")


def review_routes(
    inbox: Inbox,
    proxy: Proxy | None,
    source: str = "human",
    by: str | None = None,
    spec: Callable[[], "Spec | None"] = lambda: None,
) -> list[Route]:
    """`by` names those whose token has no name. `spec` gives the one that a server has loaded."""
    api, reviewing, listing = Api(inbox, source), Reviewing(inbox, source), Listing(inbox, spec)
    identify = proxy.caller_of if proxy else None

    async def page(request: Request) -> Response:
        """It holds no data. It asks for a token if need be, and sends that with each request."""
        caller = request.app.caller_of(request) or (identify and identify(request))
        status = 401 if not caller else 200 if "review" in caller.rights else 403
        html, headers = _page()
        challenge = {} if caller else {"www-authenticate": "Bearer"}
        return HTMLResponse(html, status, headers | challenge)

    def for_programs(method: str, path: str, work: Work, operation: Schema, *also: Right) -> Route:
        return Route(
            method, path, handler_of(work, inbox.open, by), _REVIEW | {*also}, operation, identify
        )

    def for_the_page(name: str, work: Work, opens_inbox: bool = True) -> Route:
        handler = handler_of(work, inbox.open if opens_inbox else nullcontext, by)
        return Route("POST", f"/inbox/{name}", handler, _REVIEW, identify=identify)

    return [
        for_programs("GET", "/v1/decisions/{record}", api.decision, operations.DECISION, "decide"),
        for_programs("GET", "/v1/reviews", api.reviews, operations.REVIEWS),
        for_programs("POST", "/v1/corrections", api.correct, operations.CORRECT),
        Route("GET", "/", page, rights=None),
        for_the_page("queue", listing.queue),
        for_the_page("overview", listing.overview),
        for_the_page("promises", listing.promises, opens_inbox=False),
        for_the_page("next", reviewing.next),
        for_the_page("item", reviewing.item),
        for_the_page("rows", reviewing.returned_rows, opens_inbox=False),
        for_the_page("answer", reviewing.answer),
        for_the_page("undo", reviewing.undo),
        for_the_page("reveal", reviewing.reveal),
        for_the_page("leave", reviewing.leave),
    ]


def serve_alone(
    routes: Sequence[Route],
    host: str,
    port: int,
    token_file: Path | None,
    allowed_hosts: Sequence[str],
    announce: Callable[[str, str | None], object],
) -> None:
    """Until SIGTERM or Ctrl-C. `announce` is given the URL, and the token if one was made."""
    tokens = Tokens(token_file)
    app = App(routes, tokens, Hosts(host, allowed_hosts), observers=[log_request])
    with open_port(host, port) as listener, log:
        uvloop.run(
            answer_until_stopped(app, listener, lambda: announce(url_of(listener), tokens.made))
        )


@cache
def _page() -> tuple[str, dict[str, str]]:
    shell = Shell(*(f"inbox/{name}" for name in _ASSETS))
    policy = f"{shell.policy}; frame-ancestors 'none'"
    headers = {"content-security-policy": policy, "referrer-policy": "same-origin", **PRIVATE}
    return "".join(shell.html("Inbox · solvi")), headers
