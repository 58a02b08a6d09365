"""What waits, who gets it and what they said: on the terminal, and through the HTTP routes."""

import gzip
import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from served import Served, eventually

SPEC = """
    name: desk
    inputs: {text: str}
    facts:
      reachable: {call: rules.reachable, recorded: true}
    checks:
      short: {expr: len(text) < 5 and reachable, hard: true}
    questions:
      team: {options: [billing, card_arrival, card_lost], expr: "'billing'"}
"""
RULES = """
    import os

    def reachable(text):
        if os.environ.get("DOWN"):
            raise ConnectionError
        return True
"""
TOKENS = "ana review token-of-ana\nben review token-of-ben\nshop decide token-of-shop\n"


def bearer(name):
    return {"Authorization": f"Bearer token-of-{name}"}


def decide(solvi, *names, **options):
    rows = ({"id": name, "text": f"Grüße from {name}"} for name in names)
    return {row["id"]: row["record"] for row in solvi.run(*rows, **options).rows}


@pytest.fixture
def records(solvi):
    solvi.write("spec.yaml", SPEC)
    solvi.write("rules.py", RULES)
    solvi.write("tokens", TOKENS)
    return decide(solvi, "a", "b", "c")


def waiting(server, **query):
    found = server.get("/v1/reviews", params=query).json()
    assert "search" in query or found["next"] or found["waiting"] >= len(found["reviews"])
    return [review["id"] for review in found["reviews"]]


def await_prompt(process):
    assert any(b"answer>" in chunk for chunk in iter(process.stderr.read1, b""))


def standing(solvi, record):
    made = solvi("explain", "traces.jsonl", record).json["corrected"].get("team")
    return made and (made["answer"], made["by"])


def test_the_terminal_searches_undoes_and_keeps_a_note(solvi, records):
    typed = "/lost\ncard\nCard Arrival\nu\nnote by phone\n3\n\nq\n"
    done = solvi("review", "--by", "ana", stdin=typed)
    assert done.json == {"corrected": 1, "skipped": 1, "left": 1}
    assert "3  card_lost\nanswer> team: 'card' is not an option" in done.stderr
    made = solvi("explain", "traces.jsonl", "a").json
    assert [each["answer"] for each in made["corrections"]] == ["card_arrival", None, "card_lost"]
    assert made["corrected"]["team"]["note"] == "by phone"
    assert solvi("review", "--search", "GRÜ c", stdin="1\n").json["corrected"] == 1
    assert standing(solvi, "c") == ("billing", None)
    assert solvi("review", "--question", "tem").code == 2


def test_two_terminals_get_different_items_and_see_a_conflict(solvi, records):
    with solvi.start("review", "--by", "ana") as ana:
        await_prompt(ana)
        ben = solvi("review", "--by", "ben", stdin="1\n1\n1\n")
        assert (ben.json["corrected"], "with ana" in ben.stderr) == (2, True)
        solvi("correct", "traces.jsonl", "a", "--answer", "card_lost", "--by", "lead")
        assert b"lead said card_lost" in ana.communicate(b"1\nn\n")[1]
    assert standing(solvi, "a") == ("card_lost", "lead")
    again = solvi("correct", "traces.jsonl", "a", "--answer", "billing", "--by", "ana")
    assert "lead said card_lost before" in again.stderr
    for expected in ("card_lost", "lead"), None:
        solvi("correct", "traces.jsonl", "a", "--undo")
        assert standing(solvi, "a") == expected
    assert solvi("review", "--export", "w.csv").json["exported"] == 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP])
def test_a_terminal_that_is_stopped_gives_its_item_back(solvi, records, stop):
    with solvi.start("review") as ana:
        await_prompt(ana)
        ana.send_signal(stop)
        ana.wait()
    assert solvi("review", stdin="1\n1\n1\n").json["corrected"] == 3


def test_a_server_that_is_stopped_gives_its_items_back(solvi, records):
    with Served(solvi, "review", "--web") as server:
        assert server.post("/inbox/next", json={"session": "tab"}).json()["id"] == "a"
    assert solvi("review", stdin="1\n1\n1\n").json["corrected"] == 3


def test_programs_read_what_waits_and_correct_it(solvi, records):
    with Served(solvi, "serve", "--tokens", "tokens") as server:

        def correct(name, **row):
            return server.post(
                "/v1/corrections", json={"record": record, **row}, headers=bearer(name)
            )

        record = server.run({"id": "d", "text": "a long one"}).json()["record"]
        first = server.get("/v1/reviews?limit=3").json()
        assert (first["waiting"], waiting(server, after=first["next"])) == (4, ["d"])
        assert waiting(server, search="grüße B") == ["b"]
        assert correct("ana", answer="BILLING", by="ben").json()["by"] == "ana"
        clash = correct("ben", answer="card_lost")
        assert (clash.status_code, clash.json()["conflict"]["by"]) == (409, "ana")
        forced = correct("ben", answer="card_lost", replaces=clash.json()["conflict"]["correction"])
        assert forced.json()["replaced"]["answer"] == "billing"
        refused = [correct("ben", answer="sales"), correct("ben"), correct("shop", right=False)]
        assert [each.status_code for each in refused] == [422, 422, 403]
        told = server.get(f"/v1/decisions/{record[:12]}", headers=bearer("shop")).json()
        assert told == solvi("explain", "traces.jsonl", "d").json
        assert told["corrected"]["team"]["answer"] == "card_lost"
        for name in "d", record[:11], record[:20] + "0" * 44:
            assert server.get(f"/v1/decisions/{name}").status_code == 404
        eventually(lambda: server.metrics().get('solvi_rows_waiting{kind="escalated"}') == 3)


def test_a_row_of_an_export_is_posted_with_its_cells_as_text(solvi, records):
    with Served(solvi, "review", "--web") as server:

        def correct(answer, right):
            row = {"record": records["a"], "question": "", "answer": answer, "right": right}
            return server.post("/v1/corrections", json=row | {"by": "", "reason": "escalated"})

        assert correct("billing", "").json()["answer"] == "billing"
        assert correct("", "No").json()["answer"] is None
        assert [correct("", right).status_code for right in ("", "maybe")] == [422, 422]


def test_a_reviewer_reads_a_spot_checks_decision_only_after_answering(solvi):
    question = {"expr": "True", "guarantee": {"signal": "n", "max_risk": 0.2, "spot_check": 1}}
    solvi.write("spec.yaml", json.dumps({"questions": {"fine": question}}))
    solvi("calibrate", solvi.write("labelled.jsonl", [{"n": 1, "expected": "yes"}] * 9))
    drawn, escalated = (row["record"] for row in solvi.run({"n": 1}, {"n": 0}).rows)
    with Served(solvi, "review", "--web", "--tokens", solvi.write("tokens", TOKENS)) as server:

        def status(name, record):
            return server.get(f"/v1/decisions/{record}", headers=bearer(name)).status_code

        assert (status("ana", drawn), status("shop", drawn)) == (403, 200)
        assert status("ana", escalated) == 200
        row = {"record": drawn, "answer": "no"}
        made = server.post("/v1/corrections", json=row, headers=bearer("ana")).json()
        assert status("ana", drawn) == 200
        undo = {"session": "tab", "item": [drawn, "fine"], "seen": made["correction"]}
        assert "has been shown" in server.post("/inbox/undo", json=undo, headers=bearer("ana")).text


def test_a_proxy_names_reviewers_and_other_sites_are_refused(solvi, records):
    row, ana = {"record": records["a"], "answer": "billing"}, {"X-User": "Ana Müller".encode()}
    flags = "review", "--web", "--proxy-header", "X-User", "--trusted-proxy"
    with Served(solvi, *flags, "192.0.2.0/24") as server:
        del server.client.headers["Authorization"]
        assert [server.get(path, headers=ana).status_code for path in ("/", "/v1/reviews")] == [
            401
        ] * 2
    with Served(solvi, *flags, "127.0.0.1") as server:
        del server.client.headers["Authorization"]
        policy = server.get("/", headers=ana).headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        foreign = {"Origin": "http://elsewhere.example"}, {"Sec-Fetch-Site": "same-site"}
        for headers in *foreign, {"Host": "elsewhere.example"}:
            sent = server.post("/v1/corrections", json=row, headers=ana | headers)
            assert sent.status_code in (403, 421)
        assert standing(solvi, "a") is None
        own = ana | {"Origin": server.url}
        assert server.post("/v1/corrections", json=row, headers=own).json()["by"] == "Ana Müller"
    assert solvi("review", "--web", "--proxy-header", "X-User").code == 2


def test_the_queue_follows_the_trace_and_is_rebuilt_from_it(solvi, records):
    trace, index = solvi.folder / "traces.jsonl", solvi.folder / "traces.jsonl.index"
    with Served(solvi, "review", "--web") as server:
        down = {"id": "down", "text": "ok"}
        assert solvi.run(down, env={"DOWN": "1"}).code == 4
        assert waiting(server, reason="outage") == ["down"]
        assert solvi.run(down, flags=["--resume"]).code == 0
        decide(solvi, "a")
        solvi.run({"id": "c", "text": "another text, and so another row"})
        assert waiting(server) == ["b", "c", "a", "c"]

        assert solvi("erase", "traces.jsonl", "--id", "b").json["review_items"] == 1
        assert not any(records["b"].encode() in file.read_bytes() for file in index.iterdir())
        assert waiting(server) == ["c", "a", "c"]
        assert server.get(f"/v1/decisions/{records['b']}").status_code == 404

        rotated = trace.rename(solvi.folder / "traces.jsonl.1")
        decide(solvi, "c")
        assert waiting(server) == ["a", "c", "c"]
        solvi.write("traces.jsonl.1.gz", gzip.compress(rotated.read_bytes()))
        rotated.unlink()
        (first, *_) = server.get("/v1/reviews").json()["reviews"]
        row = {"record": first["record"], "right": False}
        assert server.post("/v1/corrections", json=row).status_code == 200
        shutil.rmtree(index)
        assert waiting(server) == ["c", "c"]
    for file in index.iterdir():
        file.write_bytes(b"not a database" * 100)
    with Served(solvi, "serve") as server:
        assert waiting(server) == ["c", "c"]
    assert solvi("review", "--export", "w.csv").json["exported"] == 1  # only the trace named


def test_an_edited_trace_is_not_reviewed_until_it_is_restored(solvi, records):
    trace = solvi.folder / "traces.jsonl"
    assert solvi("review", "--export", "w.csv").json["exported"] == 3
    good = trace.read_bytes()
    trace.write_bytes(good.replace(b"from b", b"from x"))
    refused = solvi("review", "--export", "w.csv")
    assert (refused.code, "solvi verify" in refused.stderr) == (2, True)
    trace.write_bytes(good)
    assert solvi("review", "--export", "w.csv").json["exported"] == 3


def test_an_undone_correction_leaves_the_memory(solvi):
    spec = "questions: {team: {options: [a, b], decider: {about: text, call: rules.p, memory: {}}}}"
    solvi.write("spec.yaml", spec)
    solvi.write("rules.py", "def p(text): return {'a': 0.5, 'b': 0.5}")
    solvi.run({"id": "r", "text": "x"})
    for verdict, cases in (["--answer", "b"], 1), (["--undo"], 0):
        solvi("correct", "traces.jsonl", "r", *verdict)
        assert solvi("memory", "learn").json["team"]["n"] == cases


def test_reviewers_on_two_workers_each_get_their_own_rows(solvi, records):
    decide(solvi, *range(40))
    with Served(solvi, "serve", "--workers", 2, "--tokens", "tokens") as server:

        def work(name, session):
            def post(route, **body):  # each on a new connection, so on either worker
                headers = bearer(name) | {"Connection": "close"}
                sent = server.post(
                    f"/inbox/{route}", json={"session": session, **body}, headers=headers
                )
                return sent.raise_for_status().json()

            item = post("next")
            while item:
                item = post("answer", item=item["key"], after=item["cursor"], options=[0])["next"]

        with ThreadPoolExecutor() as pool:
            list(pool.map(work, ["ana", "ana", "ben", "ben"], "1212"))
    corrected = [each["record"] for each in solvi.trace() if each.get("kind") == "correction"]
    assert sorted(corrected) == sorted(decision["hash"] for decision in solvi.decisions())
