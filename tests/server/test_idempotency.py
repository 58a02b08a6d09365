import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from chat_stub import failure
from project import ROOT
from served import Served, eventually

from solvi_cli.trace.idempotency_keys import IdempotencyKeys

ROW = {"id": "r1", "text": "marker-8841"}


def keyed(key, **more):
    return {"headers": {"Idempotency-Key": key, **more}}


def test_a_retry_gets_the_same_record_without_paying_again(solvi, asking, model):
    go = threading.Event()
    model.will_reply(lambda _: go.wait(60) and "first", "marker-reply")
    env = {"SOLVI_DECIDE_TOKEN": "other"}
    with Served(solvi, "serve", "--workers", 2, env=env) as server, ThreadPoolExecutor(8) as pool:
        at_once = [pool.submit(server.run, ROW, **keyed("k")) for _ in range(8)]
        eventually(lambda: server.metrics()["solvi_rows_in_progress"] == 8)
        go.set()
        (first,) = {response.result().text for response in at_once}
        assert (len(model.requests), len(solvi.decisions())) == (2, 1)
        assert server.run({"text": "b"}, **keyed("k")).status_code == 409
        assert server.run(ROW, **keyed("k" * 256)).status_code == 422
        assert server.run(ROW, **keyed("k", Authorization="Bearer other")).text != first
        server.process.kill()
        server.process.wait()

    with Served(solvi, "serve") as server:
        again = server.post("/v1/run", content='{"text":"marker-8841", "id":"r1"}', **keyed("k"))
        assert (again.text, again.headers["idempotent-replayed"]) == (first, "true")

        model.requests.clear()
        model.will_reply("paid", failure(500))
        statuses = [server.run({"text": "c"}, **keyed("k2")).status_code for _ in range(3)]
        assert (statuses, model.prompts.count("c")) == ([503, 200, 200], 1)

        assert solvi("erase", "traces.jsonl", "--id", "r1").json["kept_results"] == 2
        for file in filter(lambda path: path.is_file(), solvi.folder.rglob("traces.jsonl*/*")):
            assert b"marker" not in file.read_bytes() and file.stat().st_mode & 0o077 == 0
        assert server.run(ROW, **keyed("k")).text != first
    assert solvi("replay").json["ok"]


def test_a_result_that_is_kept_just_after_its_erasure_is_not_kept(tmp_path):
    with closing(IdempotencyKeys(tmp_path / "traces.jsonl")) as keys:
        assert keys.try_lock(b"erased") and keys.get(b"erased") is None
        with closing(IdempotencyKeys(tmp_path / "traces.jsonl")) as erasing:
            erasing.erase(["erased"])
        for record in ("erased", "other"):
            keys.put(record.encode(), b"request", {"hash": record})
        assert (keys.get(b"erased"), keys.get(b"other")) == (None, (b"request", {"hash": "other"}))


def test_keys_of_format_1_still_answer(solvi, gated):
    shutil.copytree(ROOT / "tests/golden/idempotency-1", solvi.folder / "traces.jsonl.idempotency")
    with Served(solvi, "serve") as server:
        response = server.run({"id": "golden", "amount": 12.5}, **keyed("golden"))
    assert (response.json()["answers"]["pay"]["value"], solvi.decisions()) == ("12.5", [])
