"""The client, against a loopback server that fails in the ways that real ones do."""

import json
import shutil
import signal
import socket
import time
from email.utils import formatdate
from itertools import pairwise

import pytest
from chat_stub import ChatStub, Response, completion, failure
from project import ROOT

from solvi_cli.models.governor import Governor, Limits, Usage

KEY = "sk-live/0123456789abcdefWXYZ"
ROW = {"topic": "tea"}


@pytest.fixture
def stub():
    with ChatStub() as server:
        yield server


def write_spec(solvi, url, generator=None, **model):
    source = {"url": url, "model": "m1"} if url else {}
    spec = {
        "models": {"writer": {**source, **model}},
        "generators": {"text": {"model": "writer", "prompt": "{{ topic }}", **(generator or {})}},
        "questions": {"use": {"expr": "True", "returns": "text"}},
    }
    solvi.write("spec.yaml", json.dumps(spec))


def topics(count):
    return [{"topic": f"topic {number}"} for number in range(count)]


def echo(body):
    return body["messages"][-1]["content"]


def everything_written(solvi, result):
    files = (path for path in solvi.folder.rglob("*.json*") if path.is_file())
    return result.stdout + result.stderr + "".join(path.read_text() for path in files)


def test_only_what_was_set_is_sent(solvi, stub):
    write_spec(
        solvi,
        stub.url + "/?api-version=7",
        {"max_tokens": 9},
        api_key_env="KEY",
        headers={"X-Team": "blue"},
        extra_body={"top_p": 0.5, "temperature": None},
        max_completion_tokens=99,
    )
    proxy = "http://127.0.0.1:1"  # not for this machine's own servers
    assert solvi.run(ROW, env={"KEY": KEY + "\n", "HTTP_PROXY": proxy}).answer["value"] == "ok"
    (request,) = stub.requests
    assert request.path == "/v1/chat/completions?api-version=7"
    assert (request.headers["authorization"], request.headers["x-team"]) == (
        f"Bearer {KEY}",
        "blue",
    )
    assert request.body == {
        "model": "m1",
        "messages": [{"role": "user", "content": "tea"}],
        "top_p": 0.5,
        "max_completion_tokens": 9,
    }


def test_passing_faults_are_retried(solvi, stub):
    faults = [failure(status, retry_after=0) for status in (408, 409, 429, 402, 500, 503, 529)]
    stub.will_reply(Response(hang_up=True), *faults)
    write_spec(solvi, stub.url, retries=8, timeout=20)
    result = solvi.run(ROW)
    assert (result.code, result.answer["value"], len(stub.requests)) == (0, "ok", 9)


def test_what_is_no_reply_is_an_outage_of_its_row_alone(solvi, stub):
    partial = {"message": {"content": "half"}, "error": {"code": 502, "message": "upstream fell"}}
    faults = {
        "HTTP 200: overloaded": Response({"error": {"message": "overloaded"}}),
        "upstream fell": Response({"choices": [partial]}),
        "broke off": completion("half", finish="error"),
        "no reply of the": Response(b"<html>"),
        "HTTP 500: in a list": Response([{"error": {"message": "in a list"}}], 500),
        "over 16 MB": Response(b" " * (17 << 20)),
    }
    stub.respond = lambda body: faults.get(echo(body), "fine")
    write_spec(solvi, stub.url, retries=0)
    result = solvi.run(*({"topic": topic} for topic in [*faults, "tea"]))
    *failed, last = (row["answers"]["use"] for row in result.rows)
    assert (result.code, last["value"]) == (4, "fine")
    for words, answer in zip(faults, failed, strict=True):
        assert answer["status"] == "abstain" and words in answer["why"]
    assert solvi("replay", "traces.jsonl").json["ok"]


def test_the_timeout_covers_a_reply_that_keeps_trickling_in(solvi, stub):
    stub.respond = Response(completion("slow").body, trickle=0.1)
    write_spec(solvi, stub.url, retries=0, timeout=0.5)
    result = solvi.run(ROW)
    assert result.code == 4 and "timed out" in result.answer["why"]


def test_retries_are_bounded(solvi, stub):
    stub.respond = failure(503, retry_after=0)
    write_spec(solvi, stub.url)
    result = solvi.run(ROW)
    assert (result.code, len(stub.requests)) == (4, 4)
    assert "(4 attempts)" in result.answer["why"]


@pytest.mark.parametrize("header", ["seconds", "milliseconds", "date"])
def test_a_hint_to_wait_holds_back_every_row(solvi, stub, header):
    def refuse(_):
        hints = {
            "seconds": {"Retry-After": "1.0"},
            "milliseconds": {"retry-after-ms": 1000, "Retry-After": 0},
            "date": {"Retry-After": formatdate(time.time() + 2, usegmt=True)},
        }
        return Response({"error": "slow down"}, 429, hints[header])

    stub.will_reply(refuse)
    stub.respond = completion("ok", delay=0.4)
    write_spec(solvi, stub.url, concurrency=2)
    assert solvi.run(*topics(3)).code == 0
    first, _, *later = (request.at for request in stub.requests)
    assert len(later) == 2 and min(later) - first >= 0.99


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (failure(401), "KEY is not set"),
        (failure(400, "API key not valid"), "KEY is not set"),
        (failure(404, "no such model"), "check `model`"),
        (failure(402), "out of credit"),
        (failure(429, "quota", type="insufficient_quota"), "out of credit"),
        (failure(429, retry_after=3600), "a pause of 3600 s"),
        (Response(b"", 307, {"Location": "/elsewhere"}), "redirects are not followed"),
    ],
)
def test_a_lasting_fault_stops_the_batch_and_keeps_what_was_paid_for(solvi, stub, fault, advice):
    stub.will_reply("a", "b", "c", fault)
    write_spec(solvi, stub.url, {"k": 2}, concurrency=1, api_key_env="KEY")
    stopped = solvi.run(*topics(20))
    assert (stopped.code, len(stub.requests)) == (4, 4)
    assert advice in stopped.stderr
    assert solvi.run(*topics(20), flags=["--resume"]).code == 0
    assert len(stub.requests) == 40 + 1


def test_a_server_that_is_not_there_stops_the_batch(solvi):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unanswered.getsockname()[1]}"
        write_spec(solvi, f"http://{address}/v1", retries=1)
        result = solvi.run(*topics(500))
    assert result.code == 4 and "cannot connect" in result.stderr and len(result.rows) < 500
    assert address not in everything_written(solvi, result)


def test_a_refused_prompt_is_no_outage(solvi, stub):
    stub.will_reply(failure(400, "the context is too small"), failure(403, "flagged by moderation"))
    write_spec(solvi, stub.url, concurrency=1)
    result = solvi.run(*topics(3))
    assert (result.code, len(stub.requests)) == (3, 3)
    assert "the context is too small" in result.stdout


def test_a_refusal_that_quotes_a_customers_words_is_not_the_accounts_fault(solvi, stub):
    stub.will_reply(failure(400, "invalid input: 'what is my credit balance?'"))
    write_spec(solvi, stub.url, concurrency=1)
    assert (solvi.run(*topics(3)).code, len(stub.requests)) == (3, 3)


def test_no_key_is_kept_even_when_the_server_echoes_it(solvi, stub):
    stub.will_reply(
        f"you sent {KEY}",
        failure(400, "x" * 390 + KEY),
        Response(json.dumps(KEY).replace("/", r"\/").encode() + b"!", 422),
        completion(None, refusal="the gate is open-sesame-123"),
        failure(401, f"Incorrect API key provided: {KEY[:8]}******{KEY[-4:]}"),
    )
    headers = {"X-Api-Key": "${GATE}"}
    write_spec(solvi, stub.url, api_key_env="KEY", headers=headers, concurrency=1)
    env = {"KEY": KEY, "GATE": "open-sesame-123"}
    result = solvi.run(*topics(5), flags=["--cache", "cache", "--facts"], env=env)
    written = everything_written(solvi, result)
    assert "you sent [hidden]" in written and "check the key in KEY" in written
    assert not any(piece in written for piece in ("sk-live", "WXYZ", "sesame"))


def test_a_key_that_cannot_be_sent_is_not_quoted(solvi, stub):
    write_spec(solvi, stub.url, api_key_env="KEY")
    result = solvi.run(ROW, env={"KEY": "sk-first\nsecond-hälf"})
    assert (result.code, stub.requests) == (4, [])
    assert "the key in KEY holds a character" in result.stderr
    assert "sk-first" not in everything_written(solvi, result)


def test_rows_overlap_up_to_the_limit_and_come_out_in_order(solvi, stub):
    stub.gather(6)
    stub.respond = lambda body: completion(echo(body), delay=0.2 if "0" in echo(body) else 0.02)
    write_spec(solvi, stub.url, {"k": 2}, concurrency=6)
    result = solvi.run(*topics(9))
    assert stub.most_in_flight == 6
    values = [row["answers"]["use"]["value"] for row in result.rows]
    assert values == [[row["topic"]] * 2 for row in topics(9)]


def test_the_rate_limit_spaces_requests():
    governor, limits, starts = Governor(), Limits("writer", 8, 1200, 60), []
    while len(starts) < 4:
        before = time.monotonic()
        if governor.admit(limits, 0).ticket is not None:
            starts.append((before, time.monotonic()))
    assert all(later - earlier >= 0.05 for (earlier, _), (_, later) in pairwise(starts))


def test_the_rate_limit_holds_across_rows_and_samples(solvi, stub):
    write_spec(solvi, stub.url, {"k": 3}, requests_per_minute=600)
    started = time.monotonic()
    assert solvi.run(*topics(4)).code == 0
    assert stub.requests[-1].at - started > 1  # eleven gaps of 0.1 s


def test_the_slot_of_a_worker_that_died_is_freed_and_its_cost_counted(monkeypatch):
    governor, limits = Governor(max_cost=2.5), Limits("writer", 1, None, 60)
    assert governor.admit(limits, 1).ticket is not None
    assert governor.admit(limits, 1).wait
    later = time.monotonic() + 600
    monkeypatch.setattr(time, "monotonic", lambda: later)
    governor.settle(limits, governor.admit(limits, 1).ticket, Usage(cost=1))
    assert "budget is spent" in governor.admit(limits, 1).denied


def test_max_requests_counts_retries_and_is_never_passed(solvi, stub):
    stub.will_reply(failure(500, retry_after=0))
    write_spec(solvi, stub.url, {"k": 5}, concurrency=16)
    result = solvi.run(*topics(1), flags=["--max-requests", 5])
    # Four replies of five would do after an outage, but not when the fifth was never asked for.
    assert (result.code, len(stub.requests), result.answer["status"]) == (4, 5, "abstain")
    assert solvi.run(*topics(4), flags=["--max-requests", 20]).code == 0


@pytest.mark.parametrize("usage", [(40, 100), (5000, 100), None])
def test_max_cost_is_never_passed(solvi, stub, usage):
    stub.respond = completion("ok", usage=usage, delay=0.02)
    price = {"input": 1000, "output": 1000}
    write_spec(solvi, stub.url, price=price, max_tokens=100, concurrency=32)
    each = sum(usage or (40, 100)) / 1000
    result = solvi.run(*topics(60), flags=["--max-cost", each * 10.5])
    assert result.code == 4 and 7 <= len(stub.requests) <= 10


def test_max_cost_needs_a_price_and_allows_for_the_longest_reply(solvi, stub):
    write_spec(solvi, stub.url)
    unpriced = solvi.run(ROW, flags=["--max-cost", 1])
    write_spec(solvi, stub.url, price={"input": 1, "output": 1})
    uncapped = solvi.run(ROW, flags=["--max-cost", 0.1])
    assert (unpriced.code, uncapped.code, stub.requests) == (2, 4, [])
    assert "price" in unpriced.stderr and "max_tokens" in uncapped.stderr
    assert solvi.run(*topics(5), flags=["--max-cost", 0.2]).code == 0


def test_usage_counts_hidden_thinking_and_the_servers_own_price(solvi, stub):
    thought, billed = completion("a"), completion("b")
    thought.body["usage"]["total_tokens"] = 110
    billed.body["usage"]["cost"] = 0.5
    stub.will_reply(thought, billed)
    write_spec(solvi, stub.url, {"k": 2}, price={"input": 1000, "output": 2000})
    assert "20 tokens in, 105 out, cost 0.71" in solvi.run(ROW).stderr


def test_the_cache_keeps_each_sample_and_serves_offline(solvi, stub):
    stub.will_reply("a", "b", "c")
    write_spec(solvi, stub.url, {"k": 3, "seeds": False})
    cached = ["--cache", "cache"]
    first = solvi.run(ROW, ROW, flags=cached).rows
    assert sorted(first[0]["answers"]["use"]["value"]) == ["a", "b", "c"]
    offline = solvi.run(ROW, {"topic": "new"}, flags=[*cached, "--offline"])
    assert first[0]["answers"] == first[1]["answers"] == offline.rows[0]["answers"]
    assert (offline.code, len(stub.requests)) == (4, 3)
    assert "--offline" in offline.rows[1]["answers"]["use"]["why"]


def test_outages_and_damaged_entries_are_asked_again(solvi, stub):
    stub.will_reply(failure(500), failure(400), "kept", "damaged")
    write_spec(solvi, stub.url, {"k": 4}, retries=0, concurrency=1, samples_per_request=1)
    solvi.run(ROW, flags=["--cache", "cache"])
    for entry in solvi.folder.glob("cache/*/*"):
        entry.write_text(entry.read_text().partition("damaged")[0])
    assert solvi.run(ROW, flags=["--cache", "cache"]).answer["value"] == ["ok", "ok", "kept", "ok"]


def test_processes_share_a_cache(solvi, stub):
    stub.respond = echo
    write_spec(solvi, stub.url)
    solvi.write("rows.jsonl", topics(60))
    command = ("run", "spec.yaml", "rows.jsonl", "--cache", "cache", "--no-trace")
    running = [solvi.start(*command) for _ in range(3)]
    outputs = {process.communicate()[0].decode() for process in running}
    assert outputs == {solvi(*command, "--offline").stdout}


def test_a_cache_of_the_first_format_still_answers(solvi):
    shutil.copytree(ROOT / "tests/golden/cache-v1", solvi.folder / "cache")
    write_spec(solvi, "http://127.0.0.1:1/v1")
    assert solvi.run(ROW, flags=["--cache", "cache", "--offline"]).answer["value"] == "Assam"


def test_a_cache_that_cannot_be_written_stops_the_run_and_loses_no_reply(solvi, stub):
    write_spec(solvi, stub.url)
    solvi.write("cache", "a file")
    result = solvi.run(ROW, flags=["--cache", "cache/replies"])
    assert (result.code, result.answer["value"]) == (4, "ok")
    assert "cannot write to the cache" in result.stderr


def test_a_function_is_a_model_and_its_code_is_in_the_cache_key(solvi):
    write_spec(solvi, None, call="local.write")
    for case in ("upper", "title"):
        source = f"async def write(body): return body['messages'][0]['content'].{case}()"
        solvi.write("local.py", source)
        value = solvi.run(ROW, flags=["--cache", "cache"]).answer["value"]
        assert value == getattr("tea", case)()


def test_a_function_that_fails_is_an_outage(solvi):
    solvi.write(
        "local.py",
        """
        import os, sys, time
        def write(body):
            return eval(body["messages"][0]["content"])
        """,
    )
    write_spec(solvi, None, call="local.write", retries=0)
    faults = {
        "7": "returned int, not text",
        "sys.exit(0)": "SystemExit",
        "int(os.environ['SDK_API_KEY'])": "ValueError",
    }
    result = solvi.run(*({"topic": code} for code in faults), env={"SDK_API_KEY": KEY})
    assert result.code == 4 and KEY not in everything_written(solvi, result)
    for words, row in zip(faults.values(), result.rows, strict=True):
        assert words in row["answers"]["use"]["why"]
    write_spec(solvi, None, call="local.write", timeout=0.2, retries=0)
    hung = solvi.run(*[{"topic": f"time.sleep({seconds})"} for seconds in (600, 700)])
    assert hung.code == 4 and all("timed out" in row["outage"] for row in hung.rows)


def test_ctrl_c_does_not_wait_for_the_server(solvi, stub):
    stub.delay = 600
    write_spec(solvi, stub.url)
    solvi.write("rows.jsonl", topics(3))
    with solvi.start("run", "spec.yaml", "rows.jsonl") as process:
        while not stub.requests and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
