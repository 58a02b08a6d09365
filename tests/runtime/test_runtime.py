"""A loaded spec inside an application: event loops, forks, deadlines, closing and learning."""

import asyncio
import json
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from chat_stub import ChatStub, completion, failure
from project import ROOT

import solvi_cli

WRITER = """
models:
  writer: {url: "%s", max_tokens: 10, price: {input: 0, output: 1000000}, concurrency: 64}
generators: {text: {model: writer, prompt: "{{ topic }}", k: %d, seeds: false}}
questions: {ok: {expr: "True", returns: text}}
"""


@pytest.fixture
def stub():
    with ChatStub(respond=lambda body: body["messages"][0]["content"]) as server:
        yield server


def load_rule(solvi, source, timeout=None, **options):
    solvi.write("rules.py", source)
    check = {"call": "rules.fine"} | ({"timeout": timeout} if timeout else {})
    spec = {"facts": {"fine": check}, "questions": {"ok": {"expr": "fine"}}}
    return solvi_cli.load(solvi.write("spec.yaml", json.dumps(spec)), **options)


def load_writer(solvi, stub, k=1, **options):
    return solvi_cli.load(solvi.write("spec.yaml", WRITER % (stub.url, k)), **options)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_module_level_client_serves_every_row_of_parts_and_models(solvi, stub):
    source = f"""
        import httpx
        client = httpx.AsyncClient()
        async def write(body):
            return (await client.post("{stub.url}/chat/completions", json=body)).json()
        async def fine(text):
            return bool(await write({{"messages": [{{"content": text}}]}}))
        """
    solvi.write("rules.py", source)
    spec = """
        models: {writer: {call: rules.write, retries: 0}}
        generators: {text: {model: writer, prompt: "{{ n }}"}}
        questions: {ok: {rule: rules.fine}}
        """
    with solvi_cli.load(solvi.write("spec.yaml", spec)) as loaded:
        results = [loaded.ask({"n": n}) for n in range(3)]
        results += [asyncio.run(loaded.aask({"n": n})) for n in range(3)]
    assert [result.answers["ok"]["answer"] for result in results] == ["yes"] * 6


@pytest.mark.parametrize("timeout", [None, 60])
@pytest.mark.parametrize("fine", ["logged(check)", "blocking(check)", "Checker()"])
def test_an_async_part_may_be_decorated_or_an_object(solvi, fine, timeout):
    source = f"""
        import asyncio, functools
        async def check(n): return n > 1
        def logged(f): return functools.wraps(f)(lambda n: f(n))
        def blocking(f): return functools.wraps(f)(lambda n: asyncio.run(f(n)))
        class Checker:
            async def __call__(self, n): return n > 1
        fine = {fine}
        """
    with load_rule(solvi, source, timeout) as spec:
        assert [spec.ask({"n": n}).answers["ok"]["answer"] for n in (1, 2)] == ["no", "yes"]


def test_a_coroutine_that_timed_out_is_cancelled(solvi):
    source = """
        import asyncio, pathlib
        async def fine(mark):
            try:
                await asyncio.sleep(600)
            except asyncio.CancelledError:
                pathlib.Path(mark).touch()
        """
    mark = solvi.folder / "cancelled"
    with load_rule(solvi, source, timeout=0.5) as spec:
        assert "timed out" in spec.ask({"mark": str(mark)}).answers["ok"]["why"]
        wait_until(mark.exists)


def test_calls_that_hang_leave_few_threads_and_the_part_recovers(solvi):
    source = """
        import os
        def fine(mark):
            return os.path.exists(mark) or open(mark + ".fifo").read()
        """
    mark = solvi.folder / "mended"
    subprocess.run(["mkfifo", f"{mark}.fifo"], check=True)
    before = threading.active_count()
    with load_rule(solvi, source, timeout=0.01) as spec:
        results = [spec.ask({"mark": str(mark)}) for _ in range(300)]
        assert threading.active_count() - before < 50
        assert "still hang" in results[-1].outage
        mark.touch()
        with open(f"{mark}.fifo", "w"):
            wait_until(lambda: not spec.ask({"mark": str(mark)}).needs_person)


def test_forked_workers_ask_models_and_share_the_trace(solvi, stub):
    solvi.write("spec.yaml", WRITER % (stub.url, 1))
    program = """
        import asyncio, json, multiprocessing, solvi_cli
        spec = solvi_cli.load("spec.yaml", trace="traces.jsonl")
        def work(n):
            row = {"topic": str(n)}
            result = spec.ask(row) if n % 2 else asyncio.run(spec.aask(row))
            assert result.facts["text"] == [str(n)]
            return result.record
        records = [work(0), work(1)]
        with multiprocessing.get_context("fork").Pool(4) as pool:
            records += pool.map(work, range(2, 100))
        print(json.dumps([*records, work(100)]))
        """
    command = [sys.executable, solvi.write("program.py", program)]
    done = subprocess.run(command, cwd=solvi.folder, capture_output=True, timeout=120)
    assert done.stderr == b""
    assert sorted(json.loads(done.stdout)) == sorted(d["hash"] for d in solvi.decisions())
    assert solvi("replay").json["ok"]


@pytest.mark.skipif(sys.platform != "linux", reason="uses the C library's exit handlers")
def test_a_process_exits_cleanly_and_its_exit_handlers_can_still_ask(solvi, stub):
    solvi.write("spec.yaml", WRITER % (stub.url, 1))
    program = """
        import asyncio, atexit, ctypes, solvi_cli
        spec = solvi_cli.load("spec.yaml", trace="traces.jsonl")
        atexit.register(lambda: print(spec.ask({"topic": "last"}).facts["text"]))
        spec.ask({"topic": "first"})

        # As on a busy machine, the loop has something to do just after Python has shut down.
        from solvi_cli.waiting.loops import request_loop
        async def wake_later():
            asyncio.get_running_loop().call_later(0.5, int)
        request_loop.run(wake_later)
        libc = ctypes.CDLL(None)
        libc.__cxa_atexit(libc.sleep, ctypes.c_void_p(1), None)
        """
    command = [sys.executable, solvi.write("program.py", program)]
    done = subprocess.run(command, cwd=solvi.folder, capture_output=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"['last']\n", b"")
    assert [line.get("kind") for line in solvi.trace()] == ["run", None, None, "end"]


def test_a_rule_that_blocks_holds_up_neither_other_rows_nor_the_loop(solvi):
    source = """
        import threading
        everyone = threading.Barrier(200)
        def fine(waits):
            return not waits or everyone.wait(60) >= 0
        """

    async def main():
        async with load_rule(solvi, source, trace=solvi.folder / "traces.jsonl") as spec:
            blocked = [asyncio.create_task(spec.arun({"waits": True})) for _ in range(199)]
            quick = await asyncio.gather(*(spec.aask({"waits": False}) for _ in range(500)))
            assert not any(task.done() for task in blocked)
            return [*quick, await spec.aask({"waits": True}), *await asyncio.gather(*blocked)]

    results = asyncio.run(main())
    assert not any(result.needs_person for result in results)
    assert sorted(r.record for r in results) == sorted(d["hash"] for d in solvi.decisions())
    assert solvi("verify").code == 0


def test_async_methods_raise_what_the_plain_ones_do(solvi):
    spec = load_rule(solvi, "def fine(n: int): return True")
    with pytest.raises(solvi_cli.SolviError, match="n: 'x' is not"):
        asyncio.run(spec.aask({"n": "x"}))
    for method in spec.arefine, spec.asearch:
        with pytest.raises(solvi_cli.SolviError, match="section"):
            asyncio.run(method({"n": 1}))


def test_cancelling_a_call_frees_its_slot_and_spares_a_call_that_shares_its_request(solvi, stub):
    stub.will_reply(completion("never", delay=600))
    spec = WRITER.replace("64", "1").replace(", seeds: false", "") % (stub.url, 1)

    async def main():
        trace = solvi.folder / "traces.jsonl"
        async with solvi_cli.load(solvi.write("spec.yaml", spec), trace=trace) as loaded:
            first = asyncio.create_task(loaded.aask({"topic": "tea"}))
            await asyncio.to_thread(wait_until, lambda: stub.requests)
            second = asyncio.create_task(loaded.aask({"topic": "tea"}))
            await asyncio.sleep(0.05)
            first.cancel()
            return await asyncio.wait_for(second, 60)

    result = asyncio.run(main())
    assert result.facts["text"] == ["tea"]
    assert [decision["hash"] for decision in solvi.decisions()] == [result.record]


def test_a_deadline_ends_a_wait_for_a_model_as_a_recorded_outage(solvi, stub):
    stub.respond = completion("late", delay=600)
    with load_writer(solvi, stub, trace=solvi.folder / "traces.jsonl") as spec:
        row = {"topic": "tea"}
        results = [spec.ask(row, timeout=0.2), asyncio.run(spec.arun(row, timeout=0.2))]
        stub.respond = "in time"
        assert spec.ask(row, timeout=60).facts["text"] == ["in time"]
    for result in results:
        assert "timeout of 0.2 s" in result.outage and result.needs_person and result.record
    assert solvi("replay").json["ok"]


def test_a_deadline_ends_a_busy_loop_and_replay_does_not_enter_it(solvi):
    source = """
        import pathlib
        def fine(mark):
            try:
                while mark: len(mark)
            finally:
                pathlib.Path(mark).touch()
        """
    mark = solvi.folder / "ended"
    with load_rule(solvi, source, trace=solvi.folder / "traces.jsonl") as spec:
        assert spec.ask({"mark": str(mark)}, timeout=0.5).answers["ok"]["status"] == "abstain"
        wait_until(mark.exists)
    assert solvi("replay").json["ok"]


@pytest.mark.parametrize("budget", [{"max_requests": 3}, {"max_cost": 22}])
def test_a_calls_budget_stops_that_call_alone(solvi, stub, budget):
    with load_writer(solvi, stub, k=5) as spec, ThreadPoolExecutor(2) as threads:
        capped = threads.submit(spec.ask, {"topic": "capped"}, **budget)
        free = threads.submit(spec.ask, {"topic": "free"})
        assert f"this call's {next(iter(budget))}" in capped.result().outage
        assert free.result().facts["text"] == ["free"] * 5
    assert stub.prompts.count("capped") == 3


def test_a_halt_belongs_to_its_call(solvi, stub):
    """Neither do other calls lift it, nor does it stop them."""
    stub.respond = lambda body: failure(401) if "bad" in str(body) else "fine"
    spec = WRITER.replace("64", "1") % (stub.url, 20)
    with solvi_cli.load(solvi.write("spec.yaml", spec)) as loaded, ThreadPoolExecutor(8) as threads:
        rows = [{"topic": f"bad {n}" if n % 2 else "good"} for n in range(16)]
        assert ["outage" in result for result in threads.map(loaded.ask, rows)] == [False, True] * 8
    assert sum("bad" in prompt for prompt in stub.prompts) == 8


def test_it_recovers_from_an_outage_by_itself(solvi, stub):
    stub.respond = failure(503, retry_after=0)
    with load_writer(solvi, stub) as spec:
        assert all("HTTP 503" in spec.ask({"topic": n}).outage for n in range(10))
        stub.will_reply(failure(429, retry_after=3600))
        assert "pause" in spec.ask({"topic": "tea"}).outage
        stub.respond = "back"
        assert spec.ask({"topic": "tea"}).facts["text"] == ["back"]


def test_closing_ends_calls_under_way_and_refuses_new_ones(solvi, stub):
    stub.respond = lambda body: completion("ok", delay=600 if "slow" in str(body) else 0.2)
    spec = load_writer(solvi, stub, trace=solvi.folder / "traces.jsonl")
    with ThreadPoolExecutor(2) as threads:
        slow, quick = (threads.submit(spec.ask, {"topic": topic}) for topic in ("slow", "quick"))
        wait_until(lambda: len(stub.requests) == 2)
        spec.close(grace=2)
        assert "closed" in slow.result().outage and not quick.result().needs_person
    for method in spec.ask, spec.run, lambda row: asyncio.run(spec.aask(row)):
        with pytest.raises(solvi_cli.SolviError, match="was closed"):
            method({"topic": "tea"})
    assert [line.get("kind") for line in solvi.trace()] == ["run", None, None, "end"]


@pytest.mark.parametrize("trace", [None, "traces.jsonl"])
def test_closing_gives_plain_rules_their_grace_and_no_more(solvi, trace):
    solvi.write(
        "waiter.py",
        """
        import pathlib, time
        def ok(mark, go):
            pathlib.Path(mark).touch()
            while not pathlib.Path(go).exists():
                time.sleep(0.01)
            return True
        """,
    )
    path = solvi.write("spec.yaml", "questions: {ok: {rule: waiter.ok}}")
    spec = solvi_cli.load(path, trace=trace and solvi.folder / trace)
    marks = [solvi.folder / name for name in ("slow", "quick")]
    with ThreadPoolExecutor(2) as threads:
        slow, quick = (threads.submit(spec.ask, {"mark": str(m), "go": f"{m}.go"}) for m in marks)
        wait_until(lambda: all(mark.exists() for mark in marks))
        solvi.write("quick.go", "")
        spec.close(grace=1)
        solvi.write("slow.go", "")
    assert "closed" in slow.result().outage and not quick.result().needs_person
    if trace:
        recorded = {line["hash"]: line["input"]["mark"] for line in solvi.decisions()}
        assert [recorded[call.result().record] for call in (slow, quick)] == list(map(str, marks))


def test_a_changed_memory_is_picked_up_and_changed_code_is_not(solvi):
    shutil.copytree(ROOT / "tests/golden/memory-v1", solvi.folder, dirs_exist_ok=True)
    memory, trace = solvi.folder / "team.memory.jsonl", solvi.folder / "traces.jsonl"
    cases, code = memory.read_bytes(), (solvi.folder / "router.py").read_bytes()
    row = json.loads(cases.splitlines()[1])["facts"]
    memory.unlink()
    with solvi_cli.load(solvi.folder / "spec.yaml", trace=trace) as spec:
        before = spec.ask(row)
        memory.write_bytes(cases)
        solvi.write("router.py", "raise RuntimeError")
        after = asyncio.run(spec.aask(row))
    solvi.write("router.py", code)
    afresh = solvi_cli.load(solvi.folder / "spec.yaml").ask(row)
    for result in before, after, afresh:
        result.answers["team"].pop("spot_check", None)  # it is drawn at random
    assert after.answers == afresh.answers
    assert after.answers != before.answers
    first, second = (line for line in solvi.trace() if line.get("kind") == "run")
    assert first["learned"] != second["learned"] and first["code"] == second["code"]
    assert solvi("replay").json["ok"]
