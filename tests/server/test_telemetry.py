"""Metrics, logs and spans: what they hold, and what they must not."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from chat_stub import failure
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from served import TOKEN, Served

TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.append(self.rfile.read(int(self.headers["content-length"])))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def collector():
    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        server.received = []
        server.env = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def spans(collector, name):
    batches = map(ExportTraceServiceRequest.FromString, collector.received)
    scopes = [scope for b in batches for of in b.resource_spans for scope in of.scope_spans]
    return [span for scope in scopes for span in scope.spans if span.name == name]


def attributes(span):
    return {pair.key: pair.value.ListFields()[0][1] for pair in span.attributes}


def test_a_server_reports_what_happened_and_nothing_that_was_said(solvi, asking, model, collector):
    model.respond = "marker-reply"
    masked = "{text: str, card: {type: int, mask: solvi_cli.masks.cards}, n: int, "
    masked += "born: {type: date, mask: solvi_cli.masks.drop}}"
    asking.write_text(asking.read_text().replace("{text: str}", masked))
    with Served(solvi, "serve", env=collector.env) as server:
        parent = {"traceparent": f"00-{TRACE_ID}-00f067aa0ba902b7-01"}
        row = {"id": "marker-id", "text": "marker-input", "card": 4111111111111111}
        record = server.run(row, headers=parent | {"Idempotency-Key": "marker-key"}).json()[
            "record"
        ]
        server.run({"text": "marker " * 10})
        assert "marker" in server.run({"n": "marker"}).text
        assert "4111" not in server.run({"card": "x4111111111111111"}).text
        assert "1987" not in server.run({"born": "03/04/1987"}).text
        server.get("/marker?marker")
        model.will_reply(failure(500, "marker-echo"))
        server.run({"text": "a"})
        metrics = server.metrics()

    expected = {
        'decisions_total{outcome="ok"}': 1,
        'decisions_total{outcome="forced"}': 1,
        'decisions_total{outcome="outage"}': 1,
        'false_checks_total{check="short"}': 1,
        'http_responses_total{route="/v1/run",status="422"}': 3,
        'model_requests_total{model="writer",outcome="http"}': 1,
        'model_tokens_total{model="writer",type="output"}': 10,
        'model_cost_total{model="writer"}': pytest.approx(0.04),
        "decision_seconds_count": 3,
    }
    assert {name: metrics[f"solvi_{name}"] for name in expected} == expected
    line = server.events("request")[0]
    assert (line["record"], line["outcome"], line["status"]) == (record, "ok", 200)

    request, decision = (
        spans(collector, "POST /v1/run")[0],
        spans(collector, "invoke_workflow notes")[0],
    )
    chat, _, failed = spans(collector, "chat small")
    assert (request.trace_id.hex(), attributes(request)["solvi.record"]) == (TRACE_ID, record)
    assert (decision.parent_span_id, chat.parent_span_id) == (request.span_id, decision.span_id)
    assert attributes(chat)["gen_ai.usage.input_tokens"] == 10
    assert attributes(failed)["error.type"] == "http"

    told = server.stderr + str(metrics) + str(collector.received)
    assert not any(secret in told for secret in ("marker", "4111111111111111", TOKEN))
    stored = [file.read_bytes() for file in solvi.folder.rglob("*") if file.is_file()]
    assert not any(b"4111111111111111" in content for content in stored)


def test_run_and_the_python_api_send_spans_only_when_asked(solvi, asking, collector):
    solvi.run({"text": "a"}, env=collector.env | {"OTEL_SDK_DISABLED": "true"})
    assert solvi("replay", env=collector.env).code == 0 and not collector.received
    solvi.run({"text": "a"}, env=collector.env)
    solvi.run({"text": "a"}, env=collector.env, flags=["--jobs", 2])
    program = [sys.executable, "-c", "import solvi_cli; solvi_cli.load().run({'text': 'a'})"]
    subprocess.run(program, cwd=solvi.folder, env=os.environ | collector.env, check=True)
    assert len(spans(collector, "invoke_workflow notes")) == 3
    assert len(spans(collector, "chat small")) == 6
