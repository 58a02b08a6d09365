"""A row in, the command's result out; and the limits on the way."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

from chat_stub import failure
from served import Served, eventually

ROWS = [
    '{"id": "a", "amount": 12.50, "day": "2027-03-04"}',
    '{"id": 7, "amount": 99.999999999999999999999}',
    '\ufeff{"id": "b", "amount": "1,200.50", "day": "03.04.2027", "note": "\\ud800"}',
    '{"id": "nothing"}',
]
BAD_ROWS = {
    b"": "not JSON",
    b'{"amount": ': "not JSON",
    b'{"amount": 1} {"amount": 2}': "not JSON",
    b'[{"amount": 1}]': "a row is a JSON object",
    b'{"amount": 1, "amount": 500}': "duplicate key",
    b'{"amount": NaN}': "NaN",
    b'{"amount": "many"}': "amount",
    b'{"day": "03/04/2027"}': "write a date as",
    b'{"id": [1]}': "id",
    b'{"note": "\xff"}': "UTF-8",
    b'{"note": ' + b"[" * 150 + b"]" * 150 + b"}": "nested",
    b'{"note": ' + b"[" * 400_000: "nested",
}


def test_results_and_records_are_those_of_the_command(solvi, gated):
    solvi.write("rows.jsonl", "\n".join(ROWS))
    expected = solvi("run", "rows.jsonl", "--trace", "batch.jsonl").rows
    with Served(solvi, "serve") as server:
        for row, result in zip(ROWS, expected, strict=True):
            response = server.post("/v1/run", content=row)
            record = solvi.decisions()[-1]["hash"]  # it is there as soon as the response is
            assert (response.status_code, response.json()) == (200, result | {"record": record})
        for body, word in BAD_ROWS.items():
            response = server.post("/v1/run", content=body)
            assert (response.status_code, word in response.json()["error"]) == (422, True), word
        inputs = [[d["input"] for d in solvi.decisions(n)] for n in ("traces.jsonl", "batch.jsonl")]
        assert inputs[0] == inputs[1]
        assert server.post("/v1/ask?facts=true", json={"amount": 1}).json()["facts"]["small"]
    assert solvi("replay").json["decisions"] == len(ROWS) + 1


def test_a_blocked_row_holds_up_no_other_and_each_limit_refuses(solvi, gated):
    limits = "--max-queue", 3, "--max-body", 1000, "--timeout", 50
    with Served(solvi, "serve", *limits) as server, ThreadPoolExecutor() as pool:

        def blocked(name):
            response = pool.submit(server.run, {"amount": 1, "until": name})
            eventually((solvi.folder / f"{name}.reached").exists)
            return response

        waiting = [blocked("a"), blocked("b")]
        assert server.run({"amount": 1}).status_code == 200
        large = json.dumps({"note": "x" * 1000}).encode()
        for body in large, iter([large[:600], large[600:]]), large * 20_000:
            assert server.post("/v1/run", content=body).status_code == 413

        waiting.append(blocked("c"))
        full = server.run({"amount": 1})
        assert (full.status_code, full.headers["retry-after"]) == (429, "1")
        assert server.metrics()["solvi_rows_in_progress"] == 3
        for name in "abc":
            solvi.write(name, "")
        assert [response.result().status_code for response in waiting] == [200] * 3

        with socket.create_connection(("127.0.0.1", server.client.base_url.port)) as connection:
            connection.sendall(b"GET /healthz HTTP/1.1\r\nX-Long: " + b"x" * 66_000)
            assert connection.recv(100).startswith(b"HTTP/1.1 400")


def test_a_row_past_the_timeout_is_a_recorded_outage(solvi, gated):
    with Served(solvi, "serve", "--timeout", 0.2) as server:
        late = server.run({"amount": 1, "until": "never"})
        assert (late.status_code, "timeout of 0.2 s" in late.json()["error"]) == (503, True)
    assert solvi.decisions()[0]["hash"] == late.json()["record"]
    assert solvi("replay").json["ok"]


def test_it_recovers_from_a_refused_key_and_from_a_trace_that_cannot_be_written(
    solvi, asking, model
):
    model.will_reply(failure(401))
    with Served(solvi, "serve") as server:
        assert [server.run({"text": "a"}).status_code for _ in range(2)] == [503, 200]
        trace = solvi.folder / "traces.jsonl"
        trace.rename(solvi.folder / "old.jsonl")
        trace.mkdir()
        unwritten = server.run({"text": "a"})
        assert (unwritten.status_code, "answers" in unwritten.json()) == (503, False)
        trace.rmdir()
        assert server.run({"text": "a"}).status_code == 200


def test_a_mistake_at_start_is_one_line(solvi, gated):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = solvi("serve", "--port", taken.getsockname()[1])
    assert (result.code, "already in use" in result.stderr) == (2, True)
    solvi.write("spec.yaml", "questions: {q: {expr: 'True', retruns: x}}")
    result = solvi("serve", "--port", 0, "--workers", 2)
    assert (result.code, result.stderr.count("\n"), "spec.yaml:1" in result.stderr) == (2, 1, True)
