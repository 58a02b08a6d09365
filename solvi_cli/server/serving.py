"""One process of `solvi serve`: its spec, its routes, and what runs beside them."""

import asyncio
import gc
import signal
import socket
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import NamedTuple

import uvloop
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.requests import Request
from starlette.responses import Response

from solvi_cli.models import attempts
from solvi_cli.models.governor import Governor
from solvi_cli.review.inbox import Inbox
from solvi_cli.review.questions import RecordedQuestions
from solvi_cli.server import metrics
from solvi_cli.server.app import App, Route, log_request
from solvi_cli.server.background import in_background
from solvi_cli.server.deciding import Deciding
from solvi_cli.server.hosts import Hosts
from solvi_cli.server.idempotency import Idempotency
from solvi_cli.server.listening import answer_until_stopped
from solvi_cli.server.live_spec import LiveSpec
from solvi_cli.server.logs import log
from solvi_cli.server.messages import json_response
from solvi_cli.server.monitoring import Monitoring
from solvi_cli.server.openapi import SCHEMAS_AT, json_content, openapi_document
from solvi_cli.server.options import HttpOptions, SpecOptions
from solvi_cli.server.pages.access import Proxy
from solvi_cli.server.pages.backlog import Backlog
from solvi_cli.server.pages.routes import review_routes
from solvi_cli.server.schemas import RowSchema, result_schema
from solvi_cli.server.shadow import Shadow
from solvi_cli.server.tokens import RIGHTS, Tokens
from solvi_cli.trace.selection import Traces
from solvi_cli.waiting.threads import Task

_GAUGE_SECONDS = 0.25


class Setup(NamedTuple):
    """The same for every worker."""

    served: SpecOptions
    http: HttpOptions
    tokens: Tokens
    listener: socket.socket
    proxy: Proxy | None = None


class Governors(NamedTuple):
    served: Governor
    shadow: Governor


class Serving:
    def __init__(self, setup: Setup, governors: Governors, monitors: bool = True) -> None:
        """Loads the spec. Of several workers, one `monitors`."""
        served, http, tokens, self._listener, proxy = setup
        assert served.trace
        self._live = live = LiveSpec(served, governors.served)
        try:
            self._shadow = Shadow(live, http, governors.shadow) if http.shadow else None
        except BaseException:
            live.loaded.close()
            raise
        self._specs = [live, self._shadow.live] if self._shadow else [live]
        self._monitoring = Monitoring(live, served.trace) if monitors else None
        self._idempotency = Idempotency(live, served.trace)
        self._deciding = Deciding(live, self._idempotency, self._shadow, http.max_queue)
        inbox = Inbox(Traces((served.trace,)), RecordedQuestions(), with_rotated=True)
        self._backlog = Backlog(inbox)
        routes = [
            *self._deciding.routes(),
            *review_routes(inbox, proxy, spec=lambda: live.spec),
            Route("GET", "/openapi.json", self._openapi, RIGHTS, _OPENAPI),
            Route("GET", "/metrics", self._metrics, RIGHTS, _METRICS),
        ]
        observers = [metrics.count_response, *[log_request] * http.log_requests]
        self._app = App(
            routes, tokens, Hosts(http.host, http.allow_hosts), http.max_body, observers
        )
        attempts.observers.append(metrics.count_attempt)

    def run(self, on_ready: Callable[[], object]) -> None:
        """Returns after SIGTERM or SIGINT, once every request is answered and the trace closed."""
        gc.freeze()
        uvloop.run(self._run(on_ready))

    async def _run(self, on_ready: Callable[[], object]) -> None:
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, self._reload)
        beside = [self._keep_gauges(), *(live.watch() for live in self._specs)]
        beside += [self._monitoring.run()] if self._monitoring else []
        async with AsyncExitStack() as stack:
            stack.callback(self._idempotency.keys.close)
            stack.push_async_callback(self._live.close)
            if self._shadow:
                stack.push_async_callback(self._shadow.close)
            stack.enter_context(in_background(*beside))
            await answer_until_stopped(self._app, self._listener, on_ready, self._live.stop_rows)
        log("stopped")

    def _reload(self) -> None:
        for live in self._specs:
            live.reload_soon()

    async def _keep_gauges(self) -> None:
        """Another worker may be the one that is asked for the metrics."""
        while True:
            self._set_gauges()
            await asyncio.sleep(_GAUGE_SECONDS)

    def _set_gauges(self) -> None:
        metrics.rows_in_progress.set(self._deciding.in_progress)
        metrics.spec_stale.set(any(live.is_stale for live in self._specs))
        if monitoring := self._monitoring:
            metrics.show_promises(monitoring.health, monitoring.is_failing)

    async def _metrics(self, _: Request) -> Response:
        await self._backlog.count()
        self._set_gauges()
        return Response(await Task(metrics.exposition), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    async def _openapi(self, _: Request) -> Response:
        spec, rows = self._live.spec, RowSchema(self._live.spec, SCHEMAS_AT)
        schemas = {
            "Row": rows.as_accepted(bool(self._live.allowed)),
            "Result": result_schema(self._live.loaded.questions),
            **rows.definitions,
        }
        description = spec.settings.description or ""
        return json_response(openapi_document(self._app.routes, spec.name, description, schemas))


_OPENAPI = {
    "operationId": "openapi",
    "summary": "This document.",
    "responses": {"200": json_content("Typed from the spec in service.", {"type": "object"})},
}
_METRICS = {
    "operationId": "metrics",
    "summary": "Metrics for Prometheus.",
    "responses": {"200": {"description": "Its text format.", "content": {"text/plain": {}}}},
}
