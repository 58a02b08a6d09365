"""OpenTelemetry spans for decisions and model requests, under the GenAI conventions.

They hold no input, prompt, reply or error text. Only a process whose variables ask imports this.
"""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from opentelemetry import propagate, trace
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer

from solvi_cli import __version__
from solvi_cli.engine.tape import Tape
from solvi_cli.models import attempts
from solvi_cli.runtime.outcome import false_checks, outcome_of
from solvi_cli.trace.records import Decision

Decide = Callable[..., Decision]

_OTLP_EXPORTERS = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}
# A request's field -> its attribute, after `gen_ai.request.`
_PARAMETERS = {
    **{name: name for name in ("model", "temperature", "top_p", "seed", "max_tokens")},
    "max_completion_tokens": "max_tokens",
    "n": "choice.count",
}


def with_spans(decide: Decide, spec_name: str, command: str) -> Decide:
    attributes = {
        "gen_ai.operation.name": "invoke_workflow",
        "gen_ai.workflow.name": spec_name,
        "solvi.command": command,
    }

    def decide_in_span(
        row_id: Any, row: Mapping[str, Any], tape: Tape | None = None, is_plain: bool = False
    ) -> Decision:
        if tape is not None and not tape.live:
            return decide(row_id, row, tape, is_plain)
        with _span(f"invoke_workflow {spec_name}", attributes=attributes) as span:
            decision = decide(row_id, row, tape, is_plain)
            span.set_attribute("solvi.outcome", outcome_of(decision))
            span.set_attribute("solvi.false_checks", false_checks(decision))
            if "outage" in decision:
                mark_failed(span, "outage")
            return decision

    return decide_in_span


@contextmanager
def server_span(method: str, route: str, headers: Mapping[str, str]) -> Iterator[Span]:
    """It continues the caller's trace, if the request has a `traceparent`."""
    attributes = {"http.request.method": method, "http.route": route}
    parent = propagate.extract(headers)
    name = f"{method} {route}"
    with _span(name, context=parent, kind=SpanKind.SERVER, attributes=attributes) as span:
        yield span


def mark_failed(span: Span, kind: str) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(StatusCode.ERROR)


@contextmanager
def _span(name: str, **options: Any) -> Iterator[Span]:
    """By default a span would take an exception's message, which may quote the row."""
    with _tracer().start_as_current_span(
        name, record_exception=False, set_status_on_exception=False, **options
    ) as span:
        try:
            yield span
        except BaseException as error:
            mark_failed(span, type(error).__name__)
            raise


def _add_model_span(attempt: attempts.Attempt) -> None:
    request, replies = attempt.request, attempt.replies
    operation = "embeddings" if request.route == "embeddings" else "chat"
    attributes: dict[str, Any] = {
        "gen_ai.operation.name": operation,
        "gen_ai.provider.name": "python" if attempt.is_function else "openai",  # the API's flavour
        "gen_ai.request.model": request.model,
        "gen_ai.response.model": replies[0].model if replies else None,
        "gen_ai.response.finish_reasons": [r.finish for r in replies if r.finish] or None,
        "solvi.model": request.model,
    }
    for field, name in _PARAMETERS.items():
        if request.body.get(field) is not None:
            attributes[f"gen_ai.request.{name}"] = request.body[field]
    if not attempt.fault and (bill := attempt.bill):
        attributes |= {
            "gen_ai.usage.input_tokens": bill.input_tokens,
            "gen_ai.usage.output_tokens": bill.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": bill.cached_tokens or None,
            "solvi.cost": bill.cost or None,
        }
    span = _tracer().start_span(
        f"{operation} {attributes['gen_ai.request.model']}",
        kind=SpanKind.CLIENT,
        attributes={key: value for key, value in attributes.items() if value is not None},
        start_time=attempt.started,
    )
    if attempt.fault:
        mark_failed(span, attempt.fault)
    span.end()


def _tracer() -> Tracer:
    """The application's own provider if it has set one, and else ours, which stays private."""
    provider = trace.get_tracer_provider()
    return _tracer_of(None if isinstance(provider, trace.ProxyTracerProvider) else provider)


@cache
def _tracer_of(provider: trace.TracerProvider | None) -> Tracer:
    return (provider or _own_provider()).get_tracer("solvi_cli", __version__)


def _own_provider() -> TracerProvider:
    """The SDK reads the other variables, and sends what is left as the process ends."""
    resource = Resource.create({"service.name": "solvi"}).merge(OTELResourceDetector().detect())
    provider = TracerProvider(resource=resource)
    protocol = (
        os.environ.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL")
        or os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL")
        or "http/protobuf"
    )
    for name in map(str.strip, (os.environ.get("OTEL_TRACES_EXPORTER") or "otlp").split(",")):
        name = _OTLP_EXPORTERS.get(protocol, protocol) if name == "otlp" else name
        try:
            (exporter, *_) = entry_points(group="opentelemetry_traces_exporter", name=name)
            provider.add_span_processor(BatchSpanProcessor(exporter.load()()))
        except Exception:  # telemetry must not stop decisions
            logging.getLogger("opentelemetry").warning(
                "solvi: the span exporter '%s' is not installed, or its settings are wrong", name
            )
    return provider


attempts.observers.append(_add_model_span)
