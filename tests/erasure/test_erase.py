"""`erase`: what goes, what stays, and what the chain still proves."""

import asyncio
import gzip
import hashlib
import json
import shutil
import threading

import pytest
from chat_stub import ChatStub
from project import ROOT

import solvi_cli
from solvi_cli.erasure.criteria import Criteria
from solvi_cli.erasure.erase import Erasure
from solvi_cli.erasure.scope import Scope
from solvi_cli.errors import SolviError
from solvi_cli.models.journal import Journal
from solvi_cli.trace import chain
from solvi_cli.trace.attachments import Attachments, digest_of
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.selection import Traces
from solvi_cli.trace.writer import TraceWriter

MARK = "zorblatt"
SPEC = """
models: {writer: {call: rules.reply}}
generators: {summary: {model: writer, prompt: "Sum up {{ email }}"}}
checks: {summed_up: {expr: len(summary) > 0, hard: true}}
questions:
  team:
    options: [a, b]
    decider: {about: email, call: rules.shares, memory: {file: learned/team.jsonl}}
"""
RULES = """
def reply(body): return body["messages"][-1]["content"]
def shares(email): return {"a": 0.9, "b": 0.1}
"""
ROWS = [
    {"id": "t1", "customer": MARK, "email": f"{MARK} wants the money back"},
    {"id": "t2", "customer": "other", "email": "where is my parcel, please?"},
    {"id": "t3", "customer": MARK, "email": f"{MARK} writes for a second time"},
]


def files_with(folder, text):
    def content(path):
        return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()

    files = (path for path in folder.rglob("*") if path.is_file())
    return sorted(str(p.relative_to(folder)) for p in files if text.encode() in content(p))


def decision(row_id, **row):
    return {"id": row_id, "input": row, "facts": {}, "answers": {}}


def write(trace, *records):
    with TraceWriter(trace, {}) as writer:
        return [writer.append_record(record) for record in records]


def erase(*paths, where=(), ids=()):
    traces = Traces.of(paths)
    return Erasure(Scope(traces, Criteria(traces, list(where), list(ids)), [], [])).run(None)


def verify(trace, head=None):
    return TraceReader(trace, head).verify()


def ids_in(trace):
    return [found["id"] for _, found in TraceReader(trace).decisions()]


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "traces.jsonl"


def test_a_customer_leaves_every_file_and_the_rest_is_still_proved(solvi, trace):
    solvi.write("spec.yaml", SPEC)
    solvi.write("rules.py", RULES)
    solvi.run(*ROWS, flags=["--cache", "replies"])
    for row in ("t1", "t2"):
        assert solvi("correct", trace, row, "--answer", "b", "--by", row).code == 0
    solvi("memory", "learn")
    solvi.write("rows.jsonl", [{**ROWS[2], "expected": {"team": "a"}}])
    solvi("memory", "add", "rows.jsonl")
    (solvi.folder / "rows.jsonl").unlink()
    solvi.write("traces.jsonl.torn", f'{{"hash":"12 {MARK}\n')
    solvi.write(".traces.jsonl.7.erasing", MARK)
    head = solvi("verify").json["head"]
    with trace.open("ab") as file:
        file.write(b'{"hash":"34 %b' % MARK.encode())

    before = files_with(solvi.folder, MARK)
    rehearsal = solvi("erase", trace, "--where", f"customer={MARK}", "--dry-run")
    assert (rehearsal.json["erased"], files_with(solvi.folder, MARK)) == (2, before)
    done = solvi("erase", trace, "--where", f"customer={MARK}")
    counts = [done.json[key] for key in ("erased", "corrections", "memory_cases", "replies")]
    assert (done.code, counts) == (0, [2, 1, 2, 2])
    assert (files_with(solvi.folder, MARK), MARK in done.stdout + done.stderr) == ([], False)
    assert len(files_with(solvi.folder, "parcel")) == 3
    assert not list(solvi.folder.glob(".*"))

    checked, replayed = solvi("verify", "--head", head).json, solvi("replay").json
    assert (checked["ok"], checked["erased"], checked["decisions"]) == (True, 3, 1)
    assert (replayed["ok"], replayed["erased"], replayed["decisions"]) == (True, 3, 1)
    assert "was erased" in solvi("explain", trace, done.json["records"][0]).stderr
    assert solvi("memory", "learn").json["team"]["n"] == 1
    code, shown = solvi.in_terminal("erase", trace, "--id", "t2", "--spec", "spec.yaml")
    assert (code, "erased 1 decision" in shown) == (0, True)
    assert solvi("replay").json["ok"]


def test_what_remains_of_a_line_confirms_no_guess(trace):
    write(trace, decision(1, pin=1234), decision(1, pin=1234))
    salts = [json.loads(line)["salt"] for line in trace.read_bytes().splitlines()[1:3]]
    erase(trace, where=["pin=1234"])
    first, second = map(json.loads, trace.read_bytes().splitlines()[1:3])
    assert first.keys() == {"hash", "run", "kind", "digest"}
    assert first["digest"] != second["digest"]
    assert not any(salt in trace.read_text() for salt in salts)


def relinked(lines):
    """As a forger would: every hash that can be worked out is made to follow."""
    previous, result = b"", []
    for line in lines:
        line = line[:9] + chain.hash_of(line, previous) + line[73:]
        previous = line[chain.HASH]
        result.append(line)
    return result


def test_no_edit_passes_as_an_erasure(trace):
    write(trace, *(decision(n, n=n) for n in range(3)))
    head, lines = verify(trace).head, trace.read_bytes().splitlines()
    forged_start = relinked([lines[0].replace(b'"format":2', b'"format":1'), lines[1]])
    as_in_format_1 = lines[2][:94] + b'"kind":"erased"}'
    forgeries = [
        [*lines[:2], chain.erased(lines[2].replace(b'"n":1', b'"n":7')), *lines[3:]],
        [*lines[:2], chain.erased(lines[2])[:-1] + b',"n":7}', *lines[3:]],
        [lines[0], chain.erased(lines[2]), *lines[3:]],
        [*lines[:2], as_in_format_1, *lines[3:]],
        [*forged_start, as_in_format_1, *lines[3:]],
    ]
    for forged in forgeries:
        trace.write_bytes(b"\n".join([*forged, b""]))
        chain_head = trace.with_name("traces.jsonl.head")
        chain_head.write_text(head)
        at = next(n for n, line in enumerate(forged) if chain.kind_of(line) == "erased")
        name = forged[at][chain.HASH].decode()
        link = chain.hash_of(forged[at], forged[at - 1][chain.HASH]).decode()
        TraceWriter(trace, {}).close({"lines": [name], "links": {name: link}})
        assert not verify(trace, head).ok
    trace.write_bytes(b"\n".join([*lines[:2], chain.erased(lines[2]), *lines[3:], b""]))
    chain_head.write_text(head)
    (problem,) = verify(trace).problems
    assert (problem["line"], "no erasure on record" in problem["why"]) == (3, True)


@pytest.mark.parametrize("old", [False, True])
def test_erasing_hides_no_damage(trace, old):
    if old:
        shutil.copy(ROOT / "tests/golden/trace-1/traces.jsonl", trace)
    else:
        write(trace, decision("a"), decision("b", amount=500), decision("c"))
    lines = trace.read_bytes().splitlines(keepends=True)
    at = next(n for n, line in enumerate(lines) if b'"id":"b"' in line)
    edited = [*lines[:at], lines[at].replace(b'"amount":500', b'"amount":5'), *lines[at + 1 :]]
    for damaged, row in ((edited, "b"), (lines[:at] + lines[at + 1 :], "c"), (lines[:-1], "b")):
        trace.write_bytes(b"".join(damaged))
        trace.with_name("traces.jsonl.head").write_bytes(lines[-1][chain.HASH])
        report = erase(trace, ids=[row])
        assert (report.erased, report.exit_code, verify(trace).ok) == (1, 1, False)


def test_format_1_is_appended_to_and_erased_from_with_a_weaker_proof(solvi, trace):
    shutil.copytree(ROOT / "tests/golden/trace-1", solvi.folder, dirs_exist_ok=True)
    old_head = verify(trace).head
    solvi.run({"id": "new", "amount": 500}, env={"GOLDEN_MODEL": "golden"})
    report = erase(trace, where=["amount=500"])
    assert (report.erased, "confirm a guess" in report.notes[-1]) == (2, True)
    found = verify(trace, old_head)
    assert (found.ok, found.erased, "format 1" in found.notes[0]) == (True, 2, True)
    assert solvi("replay").json["ok"]
    lines = trace.read_bytes().splitlines(keepends=True)
    trace.write_bytes(b"".join(lines[:1] + lines[2:]))
    assert not verify(trace).ok


def test_a_memory_that_no_run_names_is_found_through_the_spec(solvi, trace):
    solvi.write("spec.yaml", SPEC)
    solvi.write("rules.py", RULES + "open('imported', 'w')")
    solvi.write("cases.jsonl", [{**row, "expected": {"team": "a"}} for row in ROWS])
    solvi("memory", "add", "cases.jsonl")
    (solvi.folder / "imported").unlink()
    with TraceWriter(trace, {"spec": "spec.yaml"}) as writer:
        writer.append_record(decision("t1", **ROWS[0]))
    assert solvi("erase", trace, "--id", "t1").json["memory_cases"] == 1
    assert not (solvi.folder / "imported").exists()


def test_the_last_line_of_a_killed_format_1_run_is_erased(trace):
    lines = (ROOT / "tests/golden/trace-1/traces.jsonl").read_bytes().splitlines(keepends=True)
    for goes_on in (False, True):
        trace.write_bytes(b"".join(lines[:2]))
        head = lines[1][chain.HASH].decode()
        trace.with_name("traces.jsonl.head").write_text(head)
        if goes_on:
            write(trace, decision("later"))
        assert (erase(trace, ids=["b"]).erased, verify(trace).problems) == (1, [])
        assert "proves nothing" in verify(trace, head).problems[0]["why"]


def test_writers_go_on_and_lose_nothing(solvi, trace):
    solvi.write("spec.yaml", "questions: {ok: {expr: n >= 0}}")
    records, stop = [], threading.Event()
    with solvi_cli.load(solvi.folder / "spec.yaml", trace=trace) as spec:
        for n in range(3):
            spec.ask({"n": n, "customer": f"c{n}"})

        def serve():
            while not stop.wait(0.0005):
                records.append(spec.ask({"n": 9, "customer": "stays"})["record"])

        thread = threading.Thread(target=serve)
        thread.start()
        erasures = [solvi.start("erase", trace, "--where", f"customer=c{n}") for n in range(3)]
        erased = [json.loads(process.communicate()[0])["erased"] for process in erasures]
        stop.set()
        thread.join()
        records.append(spec.ask({"n": 9})["record"])
    assert (erased, verify(trace).problems, verify(trace).erased) == ([1, 1, 1], [], 3)
    assert [found["hash"] for found in solvi.decisions()] == records


def test_a_row_that_arrives_meanwhile_is_erased_too(trace, monkeypatch):
    from solvi_cli.erasure import stores

    with TraceWriter(trace, {}) as writer:
        first = writer.append_record(decision(1, who=MARK))
        late = [decision(2, who=MARK), {"kind": "correction", "record": first, "answer": MARK}]

        def arrive(scope):
            return len([writer.append_record(late.pop()) for _ in late[:]])

        monkeypatch.setitem(stores.BESIDE_WRITERS, "late", arrive)
        report = erase(trace, where=[f"who={MARK}"])
    assert (report.erased, report.corrections, files_with(trace.parent, MARK)) == (2, 1, [])
    assert verify(trace).ok


@pytest.mark.parametrize("way_in", ["batch", "api"])
def test_a_row_in_flight_is_waited_for(solvi, trace, way_in):
    asked, answer = threading.Event(), threading.Event()

    def reply(body):
        asked.set()
        return answer.wait(60) and MARK

    def decide():
        if way_in == "batch":
            solvi(
                "run", "spec.yaml", "-", "--cache", "replies", stdin=json.dumps(ROWS[0]), fresh=True
            )
            return
        with solvi_cli.load(solvi.folder, trace=trace) as spec:
            spec.run(ROWS[0])

    where = ("erase", trace, "--where", f"customer={MARK}")
    with ChatStub(reply) as stub:
        solvi.write("spec.yaml", SPEC.replace("call: rules.reply", f"url: '{stub.url}'"))
        solvi.write("rules.py", RULES)
        (deciding := threading.Thread(target=decide)).start()
        assert asked.wait(60)
        early = solvi(*where, "--wait", 0)
        assert (early.code, "still being decided" in early.json["remaining"][0]) == (1, True)
        threading.Timer(1, answer.set).start()
        done = solvi(*where)
        deciding.join()
    assert (done.code, done.json["erased"], files_with(solvi.folder, MARK)) == (0, 1, [])
    assert not list(solvi.folder.glob("*.deciding"))


@pytest.mark.parametrize("way_in", ["run", "arun"])
def test_a_row_is_in_flight_until_it_is_recorded(solvi, trace, monkeypatch, way_in):
    def append(writer, *arguments):
        marked.append(any(trace.parent.glob("*.deciding")))
        return write_lines(writer, *arguments)

    solvi.write("spec.yaml", SPEC)
    solvi.write("rules.py", RULES)
    name = "append" if way_in == "arun" else "append_record"
    marked, write_lines = [], getattr(TraceWriter, name)
    with solvi_cli.load(solvi.folder, trace=trace) as spec, monkeypatch.context() as patch:
        spec.run(ROWS[0])
        patch.setattr(TraceWriter, name, append)
        asyncio.run(spec.arun(ROWS[0])) if way_in == "arun" else spec.run(ROWS[0])
    assert marked == [True]


def test_a_linked_trace_is_erased_with_its_journal_and_a_hard_link_fails_it(trace, tmp_path):
    write(trace, decision(1, who=MARK), decision(2, who="other"))
    (link := tmp_path / "link.jsonl").symlink_to(trace)
    Journal(link).add("row", {"id": 3, "input": {"who": MARK}, "replies": {"k": {"text": MARK}}})
    assert (erase(link, where=[f"who={MARK}"]).exit_code, files_with(tmp_path, MARK)) == (0, [])
    (tmp_path / ".kept").hardlink_to(trace)
    assert "hard link" in erase(link, where=["who=other"]).remaining[0]


def test_rotated_and_compressed_traces_are_erased_together(trace):
    with TraceWriter(trace, {}) as writer:
        record = writer.append_record(decision(1, who=MARK))
        writer.append_record(decision(2, who="other"))
        packed = trace.with_name("traces.jsonl.1.gz")
        packed.write_bytes(gzip.compress(trace.read_bytes()))
        packed.chmod(0o640)
        trace.unlink()
        writer.append_record({"kind": "correction", "record": record, "answer": MARK})
    head = TraceReader(Traces.of([trace, packed])).verify().head
    alone = erase(packed, where=[f"who={MARK}"])
    assert (alone.erased, alone.exit_code) == (1, 1)
    assert alone.remaining == [f"{trace} holds 1 matching record; name that trace too"]
    assert erase(*trace.parent.iterdir(), where=[f"who={MARK}"]).corrections == 1
    assert (files_with(trace.parent, MARK), packed.stat().st_mode & 0o777) == ([], 0o640)
    assert TraceReader(Traces.of([trace, packed]), head).verify().problems == []
    assert sorted(path.name for path in trace.parent.iterdir())[1:] == [
        "traces.jsonl.1.gz",
        "traces.jsonl.head",
    ]


@pytest.mark.parametrize(
    ("where", "erased", "near"),
    [
        (["who=42"], [1, 2, 3, 4], [5]),
        (["who=42", "shop=x"], [1], []),
        (["who=420", "who=042"], [5, 6], [1, 2, 3, 4]),
        (["user.email=ann@example.org"], [7], [8, 9]),
        (["a.b=c=d"], [9], []),
    ],
)
def test_which_rows_match(trace, where, erased, near):
    rows = [
        {"who": 42, "shop": "x"},
        {"who": "42"},
        {"who": 42.0},
        {"who": [7, {"$decimal": "42"}]},
        {"who": "042"},
        {"who": 420, "other": 42},
        {"user": {"email": "ann@example.org"}},
        {"user": {"email": "Ann@Example.org "}},
        {"text": "write to ann@example.org", "a.b": "c=d"},
    ]
    hashes = write(trace, *(decision(n, **row) for n, row in enumerate(rows, 1)))
    report = erase(trace, where=where)
    assert [hashes.index(record) + 1 for record in report.records] == erased
    assert [hashes.index(record) + 1 for record in report.near_matches] == near
    assert ids_in(trace) == [n for n in range(1, 10) if n not in erased]


def test_a_slip_erases_nothing(trace):
    write(trace, decision(1, customer="a"), decision("t", id="t", n=1))
    write(trace, decision(1, customer="b"), decision("t", id="t", n=2))
    before = trace.read_bytes()
    slips = {
        "did you mean 'customer'": {"where": ["custmer=a"]},
        "FIELD=VALUE": {"where": ["customer="]},
        "either": {},
        "numbered anew": {"ids": ["1"]},
    }
    for message, wanted in slips.items():
        with pytest.raises(SolviError, match=message):
            erase(trace, **wanted)
    assert (erase(trace, where=["customer=c"]).erased, trace.read_bytes()) == (0, before)
    assert (erase(trace, ids=["t"]).erased, ids_in(trace)) == (2, [1, 1])
    with pytest.raises(SolviError, match="did you mean"):
        erase(trace, where=["custmer=a"])


def test_a_value_that_was_masked_does_not_pass_for_erased(solvi, trace):
    solvi.write("spec.yaml", "inputs: {who: {mask: rules.pseudonym}}")
    with TraceWriter(trace, {"spec": "spec.yaml"}) as writer:
        writer.append_record(decision(1, who="p-7"))
    assert "stored masked" in erase(trace, where=["who=ann@example.org"]).remaining[0]
    assert erase(trace, where=["who=p-7"]).exit_code == 0


def test_an_attachment_goes_with_the_last_row_that_uses_it(trace):
    shared, own = b"a logo", b"a passport"
    with TraceWriter(trace, {}) as writer:
        for n, contents in ((1, [shared]), (2, [shared, own])):
            names = {"attachments": list(map(digest_of, contents))}
            writer.append_record(decision(n, n=n) | names, contents)
            if n == 1:
                rotated = trace.rename(trace.with_name("traces.jsonl.1"))
    store = Attachments(trace)
    assert store.get(hashlib.sha256(own).hexdigest()) == own
    assert erase(trace, where=["n=2"]).in_stores["attachments"] == 1
    assert ([path.read_bytes() for path in store.folder.iterdir()], verify(rotated).ok) == (
        [shared],
        True,
    )
    (store.folder / digest_of(shared)).write_bytes(b"another")
    assert "not as it was stored" in verify(rotated).problems[0]["why"]
    erase(rotated, where=["n=1"])
    assert (list(store.folder.iterdir()), verify(rotated).ok) == ([], True)


def test_the_cached_embedding_of_a_case_goes_though_no_decision_matches(solvi, trace):
    with ChatStub() as stub:
        spec = f"""
            models: {{vectors: {{url: '{stub.url}'}}}}
            questions:
              team:
                options: [a, b]
                decider: {{about: email, call: rules.shares, memory: {{embedding: vectors}}}}
        """
        solvi.write("spec.yaml", spec)
        solvi.write("rules.py", RULES)
        solvi.write("cases.jsonl", [{**ROWS[0], "expected": {"team": "a"}}])
        assert solvi("memory", "add", "cases.jsonl", "--cache", "replies").code == 0
    with TraceWriter(trace, {"spec": "spec.yaml", "cache": "replies"}) as writer:
        writer.append_record(decision("t2", **ROWS[1]))
    done = solvi("erase", trace, "--where", f"email={ROWS[0]['email']}").json
    assert (done["erased"], done["memory_cases"], done["replies"]) == (0, 1, 1)
