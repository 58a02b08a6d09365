import json
import time

import jsonschema_rs
from served import eventually

SPEC = """
    name: Pay an invoice
    inputs: {invoice: rules.Invoice, scan: path, limit: {type: decimal, default: 100}}
    facts: {total: rules.total}
    checks:
      small: {expr: total <= limit, reason: "{{ total }} is too much", hard: true, then: {pay: no}}
    questions: {pay: {text: Pay it now?, expr: "True", returns: total}}
"""
RULES = """
    import sys, time
    from decimal import Decimal
    from pydantic import BaseModel
    from solvi_cli import Outage

    print("noise at import", sys.stdin.read())

    class Invoice(BaseModel):
        lines: list[Decimal]

    def total(invoice):
        print("noise")
        time.sleep(0.3)
        if not invoice.lines:
            raise Outage("the ledger is down")
        return sum(invoice.lines)
"""


def test_the_spec_is_a_typed_tool_that_gives_its_reasons(solvi):
    solvi.write("spec.yaml", SPEC)
    solvi.write("rules.py", RULES)
    client = {"protocolVersion": "2025-06-18", "capabilities": {}}
    rows = [{"invoice": {"lines": lines}} for lines in ([0.1, 0.2], [500], ["x"], [])]
    requests = [
        ("initialize", client | {"clientInfo": {"name": "test", "version": "1"}}),
        ("tools/list", {}),
        *(("tools/call", {"name": "Pay_an_invoice", "arguments": row}) for row in rows),
        ("tools/call", {"name": "Pay_an_invoice", "arguments": {"scan": "rules.py"}}),
        ("tools/call", {"name": "Pay_an_invoice", "arguments": {"note": "x" * 200}}),
        ("tools/call", {"name": "other"}),
        ("tools/call", {"name": "Pay_an_invoice", "arguments": {"id": 1, "note": "x" * 20_000}}),
    ]
    lines = [{"id": n, "method": m, "params": p} for n, (m, p) in enumerate(requests)]
    lines.insert(1, {"method": "notifications/initialized"})
    lines.insert(2, {"params": lines[-1]["params"], "method": "tools/call", "id": len(requests)})
    done = solvi(
        "mcp",
        "--max-body",
        200,
        stdin="".join(json.dumps({"jsonrpc": "2.0", **x}) + "\n" for x in lines),
    )
    responses = sorted(done.rows, key=lambda response: response["id"])
    _, listed, paid, refused, *failures = [response["result"] for response in responses[:-3]]

    (tool,) = listed["tools"]
    assert "Pay it now?" in tool["description"]
    takes, gives = (jsonschema_rs.validator_for(tool[f"{x}putSchema"]) for x in ("in", "out"))
    assert (
        takes.is_valid(rows[0]) and not takes.is_valid({}) and not takes.is_valid({"invoice": {}})
    )
    for result in paid, refused:
        gives.validate(result["structuredContent"])
        assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
    assert paid["structuredContent"]["answers"]["pay"]["value"] == "0.3"
    assert not refused["isError"] and "500 is too much" in refused["content"][0]["text"]
    for result, word in zip(
        failures, ("lines.0", "ledger is down", "--allow", "200 bytes"), strict=True
    ):
        assert result["isError"] and word in result["content"][0]["text"]
    for response, word in zip(responses[-3:], ("only tool", "200 bytes", "200 bytes"), strict=True):
        assert word in response["error"]["message"]
    assert (done.code, len(solvi.decisions())) == (0, 3)


def test_a_client_that_reads_late_gets_every_result(solvi):
    solvi.write("spec.yaml", "name: echo\nquestions: {q: {expr: 'True', returns: text}}")
    client = {"protocolVersion": "2025-06-18", "capabilities": {}}
    requests = [("initialize", client | {"clientInfo": {"name": "test", "version": "1"}})]
    requests += [("tools/call", {"name": "echo", "arguments": {"text": "x" * 50_000}})] * 5
    lines = [{"id": n, "method": m, "params": p} for n, (m, p) in enumerate(requests)]
    calls = solvi.write("calls.jsonl", [{"jsonrpc": "2.0", **line} for line in lines])
    trace = solvi.write("traces.jsonl", "")
    with calls.open() as stdin, solvi.start("mcp", stdin=stdin) as process:
        eventually(lambda: trace.read_bytes().count(b'"salt"') == 5)
        time.sleep(0.5)  # the pipe is full, and the input has ended
        responses = map(json.loads, process.communicate()[0].splitlines())
    assert ["result" in response for response in responses] == [True] * 6
