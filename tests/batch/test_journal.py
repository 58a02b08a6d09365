"""--resume never pays again for a reply that had arrived, and no other run gets it."""

import os
import shutil
import signal
import textwrap
import threading
import time

import pytest
from chat_stub import ChatStub
from project import ROOT

SPEC = """
models: {m: {url: "${URL}", model: stub, concurrency: 8}}
generators: {texts: {model: m, prompt: "Say {{ name }}", k: 3}}
facts: {limit: {expr: "open('limit.txt').read()"}}
questions: {ok: {expr: "limit == 'high'", returns: texts}}
"""
ROWS = [{"name": "alice"}, {"name": "bob"}]
RUN = ("run", "spec.yaml", "rows.jsonl")


@pytest.fixture
def stub(solvi, monkeypatch):
    solvi.write("spec.yaml", SPEC)
    solvi.write("limit.txt", "high")
    solvi.write("rows.jsonl", ROWS)
    with ChatStub(lambda body: f"{body['messages'][-1]['content']} {body.get('seed')}") as server:
        monkeypatch.setenv("URL", server.url)
        yield server


def cut_short(solvi, stub, stop, *flags):
    """Stop a run when each row has two of its three replies."""
    answer, over = stub.respond, threading.Event()
    stub.respond = lambda body: (body.get("seed") == 2 and over.wait(60), answer(body))[1]
    with solvi.start(*RUN, *flags) as process:
        while journalled(solvi).count(b'"text"') < 4 or len(stub.requests) < 6:
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(stop)
        process.communicate()
    over.set()
    stub.requests.clear()


def journalled(solvi):
    return b"".join(file.read_bytes() for file in solvi.folder.glob("traces.jsonl.journal/*"))


@pytest.mark.parametrize(
    ("stop", "flags"),
    [(signal.SIGKILL, []), (signal.SIGHUP, []), (signal.SIGKILL, ["--jobs", "2"])],
)
def test_replies_that_had_arrived_are_not_bought_again(solvi, stub, stop, flags):
    cut_short(solvi, stub, stop, *flags)
    assert solvi(*RUN, "--resume", *flags).code == 0
    assert [body["seed"] for body in stub.bodies] == [2, 2]
    assert not (solvi.folder / "traces.jsonl.journal").exists()
    assert solvi("replay").code == 0


def test_an_ordinary_run_asks_anew_and_leaves_other_rows_replies_for_a_month(solvi, stub):
    cut_short(solvi, stub, signal.SIGKILL)
    solvi.run(ROWS[0])
    assert len(stub.requests) == 3
    assert (b"alice" in journalled(solvi), b"bob" in journalled(solvi)) == (False, True)
    for file in solvi.folder.glob("traces.jsonl.journal/*"):
        os.utime(file, (0, time.time() - 31 * 86400))
    solvi.run(ROWS[0])
    assert not (solvi.folder / "traces.jsonl.journal").exists()


def test_erasure_takes_an_unfinished_rows_replies_and_no_others(solvi, stub):
    cut_short(solvi, stub, signal.SIGKILL, "--cache", "cache")
    solvi("erase", "traces.jsonl", "--where", "name=alice", "--cache", "cache")
    stored = [*solvi.folder.glob("cache/*/*"), *solvi.folder.glob("traces.jsonl.journal/*")]
    assert not any(b"alice" in file.read_bytes() for file in stored)
    assert journalled(solvi).count(b"Say bob") == 2


def test_rows_decided_again_for_a_changed_file_keep_their_replies(solvi, stub):
    assert solvi(*RUN).rows[0]["answers"]["ok"]["answer"] == "yes"
    solvi.write("limit.txt", "low")
    assert solvi(*RUN, "--resume").rows[0]["answers"]["ok"]["answer"] == "no"
    assert (len(stub.requests), solvi("replay").json["decisions"]) == (6, 4)


def test_a_functions_replies_are_not_kept_across_a_change_to_its_weights(solvi):
    solvi.write("spec.yaml", SPEC.replace('url: "${URL}"', "call: local.write"))
    solvi.write("local.py", "def write(body): return open('weights.txt').read()")
    solvi.write("limit.txt", "high")
    for weights in "old", "new":
        solvi.write("weights.txt", weights)
        result = solvi.run(ROWS[0], flags=["--resume"])
        assert result.answer["value"] == [weights] * 3


def test_a_journal_of_the_first_format_is_read(solvi, stub):
    shutil.copytree(ROOT / "tests/golden/journal-v1", solvi.folder / "traces.jsonl.journal")
    assert (solvi(*RUN, "--resume").code, len(stub.requests)) == (0, 2)


def test_a_reply_is_in_the_journal_before_its_row_goes_on(solvi, stub):
    spec = SPEC.replace(", k: 3", "").replace(
        """expr: "open('limit.txt').read()\"""", "call: rules.f"
    )
    solvi.write("spec.yaml", spec)
    solvi.write(
        "rules.py", "import os\ndef f(texts): return os.getenv('LIMIT') or os.kill(os.getpid(), 9)"
    )
    assert solvi.run(ROWS[0], fresh=True).code == -signal.SIGKILL
    assert solvi.run(ROWS[0], flags=["--resume"], env={"LIMIT": "high"}).code == 0
    assert len(stub.requests) == 1


def test_two_specs_models_of_one_name_keep_their_own_replies(solvi):
    def spec(function, more=""):
        return (
            f"models: {{m: {{call: rules.{function}}}}}\n"
            f"generators: {{said: {{model: m, prompt: Hi}}}}\n{more}"
        )

    solvi.write("inner.yaml", spec("inner", "questions: {q: {expr: 'True', returns: said}}"))
    outer = """
        uses: {other: {spec: inner.yaml}}
        facts: {both: rules.both}
        questions: {q: {expr: 'True', returns: both}}
    """
    solvi.write("spec.yaml", spec("outer", textwrap.dedent(outer)))
    solvi.write(
        "rules.py",
        """
        import os
        def inner(body): return "in"
        def outer(body): return "out"
        def both(said, other):
            if os.getenv("DIE"): os._exit(9)
            return [said, other]
        """,
    )
    solvi.run({}, env={"DIE": "1"})
    assert journalled(solvi).count(b'"text"') == 2
    assert solvi(*RUN, "--resume").answer["value"] == ["out", "in"]
