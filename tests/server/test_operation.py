"""Stopping, dying, workers and reloading."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import pytest
from served import Served, eventually


@contextmanager
def under_load(server, row):
    """Gives the list of responses so far. A request that gets none ends its client."""
    responses, stop = [], threading.Event()

    def client():
        while not stop.wait(0.005):
            responses.append(server.run(row))

    with ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(client) for _ in range(4)]
        try:
            eventually(lambda: len(responses) > 20)
            yield responses
        finally:
            stop.set()
    for ended in clients:
        ended.result()


def refuses_connections(server):
    try:
        server.get("/healthz")
    except httpx.TransportError as error:
        return isinstance(error, httpx.ConnectError)
    return False


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_lets_the_rows_under_way_finish(solvi, gated, workers):
    with Served(solvi, "serve", "--workers", workers) as server, ThreadPoolExecutor() as pool:
        slow = pool.submit(server.run, {"amount": 1, "until": "go"})
        eventually((solvi.folder / "go.reached").exists)
        server.process.terminate()
        eventually(lambda: refuses_connections(server))
        server.process.terminate()
        solvi.write("go", "")
        assert (slow.result().status_code, server.process.wait(60)) == (200, 0)
    assert [line.get("kind") for line in solvi.trace()].count("end") == workers
    assert solvi("verify").json["ok"]


def test_kill_9_under_load_loses_no_acknowledged_decision(solvi, gated):
    temporary = solvi.write("tmp/solvi-metrics-of-a-killed-server/in-use", "").parent.parent
    with Served(solvi, "serve", "--workers", 2, env={"TMPDIR": temporary}) as server:
        with suppress(httpx.TransportError), under_load(server, {"amount": 1}) as responses:
            server.process.kill()
            eventually(lambda: refuses_connections(server))  # its workers have gone too
        server.process.wait()
    assert not list(temporary.glob("solvi-*"))
    with Served(solvi, "serve") as server:
        responses.append(server.run({"amount": 1}))
    recorded = {decision["hash"] for decision in solvi.decisions()}
    assert {response.json()["record"] for response in responses} <= recorded
    assert solvi("replay").json["ok"]


def test_workers_share_a_budget_a_limit_and_their_metrics(solvi, asking, model):
    model.delay, model.respond = 0.02, lambda body: body["messages"][0]["content"]
    flags = "--workers", 2, "--max-requests", 20
    with Served(solvi, "serve", *flags) as server, ThreadPoolExecutor(16) as pool:
        responses = list(pool.map(server.run, [{"text": f"t{n}"} for n in range(16)]))
        assert (len(model.requests), model.most_in_flight <= 2) == (20, True)
        assert "budget is spent" in server.run({"text": "a"}).json()["error"]
        metrics = server.metrics()
        decided = sum(response.status_code == 200 for response in responses)
        assert metrics['solvi_decisions_total{outcome="ok"}'] == decided
        assert metrics['solvi_model_tokens_total{model="writer",type="input"}'] == 200
    assert solvi("verify").json["ok"]


def test_a_worker_that_dies_is_replaced(solvi, gated):
    def pid():
        with suppress(httpx.TransportError):
            fresh = {"Connection": "close"}
            result = server.post("/v1/run?facts=true", json={"amount": 1}, headers=fresh).json()
            return result["facts"]["pid"]

    with Served(solvi, "serve", "--workers", 2) as server:
        killed = set()
        for _ in range(2):
            killed.add(victim := eventually(lambda: (found := pid()) not in killed and found))
            os.kill(victim, signal.SIGKILL)
        assert eventually(lambda: pid() not in (*killed, None))
        eventually(lambda: len(server.events("worker_died")) == 2)


def test_a_change_is_taken_up_without_dropping_a_request_and_a_broken_one_is_not(solvi):
    spec = "questions: {q: {options: [a, b, c, d], rule: %s.answer}}"
    solvi.write("spec.yaml", spec % "rules")
    solvi.write("rules.py", "def answer(): return 'a'")
    solvi.write("letter", "c")
    with Served(solvi, "serve") as server, under_load(server, {}) as responses:

        def answers(letter):
            return eventually(lambda: responses[-1].json()["answers"]["q"]["answer"] == letter)

        solvi.write("rules.py", "def answer(): return 'b'")
        assert answers("b")
        solvi.write("spec.yaml", spec % "later")
        (refusal,) = eventually(lambda: server.events("reload_failed"))[:1]
        assert "later.py" in refusal["error"] and answers("b")
        assert server.metrics()["solvi_spec_stale"] == 1
        solvi.write("later.py", "LETTER = open('letter').read()\ndef answer(): return LETTER")
        assert answers("c") and server.metrics()["solvi_spec_stale"] == 0
        solvi.write("letter", "d")
        server.process.send_signal(signal.SIGHUP)
        assert answers("d")
    assert {response.status_code for response in responses} == {200}
    assert solvi("verify").json["ok"] and len(solvi.decisions()) == len(responses)


def test_a_log_that_nobody_reads_holds_up_nothing(solvi, gated):
    with solvi.start("serve", "--port", 0, env={"SOLVI_TOKEN": "t"}) as process:
        try:
            url = process.stdout.readline().split(b'"')[3].decode()
            with httpx.Client(trust_env=False, verify=False) as client:
                assert {client.get(f"{url}/x").status_code for _ in range(700)} == {401}
            process.terminate()
            assert process.wait(60) == 0
        finally:
            process.kill()
