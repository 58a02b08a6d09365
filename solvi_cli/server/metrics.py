"""Prometheus metrics. Their labels are names from the spec, and never a row's values.

Under `--workers`, prometheus_client keeps each process's values in a folder that all can read.
"""

import os
import time
from collections.abc import Mapping
from functools import cache
from typing import Any

from prometheus_client import (
    REGISTRY,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.requests import Request

from solvi_cli.models.attempts import Attempt
from solvi_cli.review.health import Health
from solvi_cli.runtime.outcome import OUTCOMES, Outcome, false_checks
from solvi_cli.trace.records import Decision

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)

disable_created_metrics()  # type: ignore[no-untyped-call]


def _counter(name: str, text: str, *labels: str) -> Counter:
    return Counter(f"solvi_{name}", text, labels)


def _gauge(name: str, text: str, *labels: str, of_workers: Any = "livemostrecent") -> Gauge:
    return Gauge(f"solvi_{name}", text, labels, multiprocess_mode=of_workers)


def _histogram(name: str, text: str, *labels: str) -> Histogram:
    return Histogram(f"solvi_{name}", text, labels, buckets=_SECONDS)


_responses = _counter("http_responses", "Responses.", "route", "status")
_decisions = _counter("decisions", "Decisions, by how they came out.", "outcome")
_answers = _counter("answers", "Answers, by their status.", "question", "status")
_false_checks = _counter("false_checks", "Decisions in which a check was false.", "check")
_decision_seconds = _histogram("decision_seconds", "From a row's arrival to its record.")
_model_requests = _counter("model_requests", "Requests sent, retries too.", "model", "outcome")
_model_seconds = _histogram("model_request_seconds", "The latency of a request.", "model")
_tokens = _counter("model_tokens", "Tokens billed.", "model", "type")
_cost = _counter("model_cost", "What the requests cost.", "model")
_broken = _gauge("promise_broken", "1 if spot checks show it broken.", "question")
_drift = _gauge("promise_drift", "1 if the signal has drifted.", "question")
_untested = _gauge("promise_untested", "1 if its spot checks are not being done.", "question")
_monitor_failing = _gauge("monitor_failing", "1 if the monitor cannot read the trace.")
rows_in_progress = _gauge("rows_in_progress", "Rows being decided.", of_workers="livesum")
rows_waiting = _gauge("rows_waiting", "What waits for a person.", "kind")
spec_stale = _gauge("spec_stale", "1 if a changed file was refused.", of_workers="livemax")
shadow_rows = _counter("shadow_rows", "Rows given to the shadow spec.", "outcome")
shadow_flips = _counter("shadow_flips", "Answers that the shadow spec changes.", "question")

for _outcome in OUTCOMES:
    _decisions.labels(_outcome)


@cache
def _series(counter: Counter, *labels: object) -> Counter:
    """`labels()` costs more than the counting does."""
    return counter.labels(*labels)


def count_response(_: Request, route: str, status: int, seconds: float) -> None:
    _series(_responses, route, status).inc()


def count_decision(decision: Decision, outcome: Outcome, seconds: float) -> None:
    _series(_decisions, outcome).inc()
    _decision_seconds.observe(seconds)
    for question, answer in decision["answers"].items():
        _series(_answers, question, answer["status"]).inc()
    for check in false_checks(decision):
        _series(_false_checks, check).inc()


def count_attempt(attempt: Attempt) -> None:
    model = attempt.request.model
    _series(_model_requests, model, attempt.fault or "ok").inc()
    _model_seconds.labels(model).observe((time.time_ns() - attempt.started) / 1e9)
    if bill := attempt.bill:
        _series(_tokens, model, "input").inc(bill.input_tokens)
        _series(_tokens, model, "output").inc(bill.output_tokens)
        _series(_cost, model).inc(bill.cost)


def show_promises(health: Mapping[str, Health], is_failing: bool) -> None:
    _monitor_failing.set(is_failing)
    for question, found in health.items():
        _broken.labels(question).set(found.broken)
        _drift.labels(question).set(found.drift)
        _untested.labels(question).set(found.untested is not None)


def exposition() -> bytes:
    if FOLDER_VARIABLE not in os.environ:
        return generate_latest(REGISTRY)
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)
