"""A trace that is rotated, deleted, forked or cut by a power failure under its writers."""

import gzip
import os
import shutil
import threading

import pytest

from solvi_cli.trace.file import TraceFile
from solvi_cli.trace.follow import TraceRewritten, TraceRotated, follow
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.selection import Traces
from solvi_cli.trace.writer import TraceWriter


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "traces.jsonl"


def add(writer, row_id):
    return writer.append_record({"id": row_id, "input": {"n": row_id}, "answers": {}})


def ids_in(*paths):
    """Of traces that verify."""
    reader = TraceReader(Traces.of(paths))
    ids = [decision["id"] for _, decision in reader.decisions()]
    assert reader.verification.problems == []
    return ids


def move(trace, old):
    trace.rename(old)


def move_and_create(trace, old):
    trace.rename(old)
    trace.touch()


def copy_and_truncate(trace, old):
    shutil.copy(trace, old)
    os.truncate(trace, 0)


def move_with_sidecars(trace, old):
    for path in list(trace.parent.iterdir()):
        path.rename(str(path).replace(str(trace), str(old)))


def compress(trace, old):
    old.write_bytes(gzip.compress(trace.read_bytes()))
    trace.unlink()


def test_traces_that_began_in_one_millisecond_are_read_in_order(trace, monkeypatch):
    monkeypatch.setattr("solvi_cli.trace.writer.now", lambda: "2026-01-01T00:00:00.000+00:00")
    old = trace.with_name("old.jsonl")
    with TraceWriter(trace, {}) as writer:
        add(writer, 1)
        move(trace, old)
        add(writer, 2)
    assert ids_in(trace, old) == ids_in(old, trace) == [1, 2]


@pytest.mark.parametrize("is_live", [True, False])
@pytest.mark.parametrize(
    "rotate", [move, move_and_create, copy_and_truncate, move_with_sidecars, compress]
)
def test_writers_follow_the_name_and_every_file_verifies(trace, rotate, is_live):
    old = trace.with_name("old.gz" if rotate is compress else "old.jsonl")
    writers = [TraceWriter(trace, {}), TraceWriter(trace, {})]
    add(writers[0], 1)
    add(writers[1], 2)
    for writer in () if is_live else writers:
        writer.close()
    rotate(trace, old)
    assert ids_in(old) == [1, 2]
    writers = writers if is_live else [TraceWriter(trace, {}), TraceWriter(trace, {})]
    for row_id, writer in enumerate(writers * 2, 3):
        add(writer, row_id)
    for writer in writers:
        writer.close()
    assert (ids_in(old), ids_in(trace)) == ([1, 2], [3, 4, 5, 6])
    assert ids_in(*trace.parent.iterdir()) == [1, 2, 3, 4, 5, 6]


def test_a_moved_trace_is_closed_so_that_it_verifies_anywhere(trace, tmp_path_factory):
    for goes_on in (True, False):
        with TraceWriter(trace, {}) as writer:
            add(writer, 1)
            old = trace.rename(tmp_path_factory.mktemp("archive") / "old.jsonl")
            if goes_on:
                add(writer, 2)
        assert (ids_in(old)[-1], trace.exists()) == (1, goes_on)


def test_a_trace_missing_between_two_others_is_pointed_out(trace):
    with TraceWriter(trace, {}) as writer:
        for name in "abc":
            add(writer, name)
            trace.rename(trace.with_name(name))
    a, b, c = map(trace.with_name, "abc")
    assert TraceReader(Traces.of([a, b, c])).verify().notes == []
    assert "not among these" in TraceReader(Traces.of([a, c])).verify().notes[0]


@pytest.mark.parametrize("pattern", ["traces.jsonl", "*", "*.head", ""])
def test_a_record_is_stored_whatever_was_deleted(tmp_path, pattern):
    trace = tmp_path / "logs" / "traces.jsonl"
    with TraceWriter(trace, {}) as writer:
        add(writer, 1)
        for path in list(trace.parent.glob(pattern or "*")):
            path.unlink()
        if not pattern:
            trace.parent.rmdir()
        assert add(writer, 2) in trace.read_text()
    assert ids_in(trace)[-1] == 2


@pytest.mark.parametrize("kept", [0, 2])
def test_a_cut_under_a_running_writer_shows_for_good(trace, kept):
    with TraceWriter(trace, {}) as writer:
        add(writer, 1)
        add(writer, 2)
        trace.write_bytes(b"".join(trace.read_bytes().splitlines(keepends=True)[:kept]))
        add(writer, 3)
    assert not TraceReader(trace).verify().ok


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_workers_and_their_threads_keep_one_chain(trace):
    def work(name):
        hashes = [add(writer, f"{name}-{n}") for n in range(100)]
        (trace.parent / f"{name}.out").write_text("\n".join(hashes))

    with TraceWriter(trace, {}) as writer:
        busy, children = threading.Thread(target=work, args=["parent"]), []
        busy.start()
        for child in range(4):
            if pid := os.fork():
                children.append(pid)
                continue
            try:
                threads = [threading.Thread(target=work, args=[f"{child}{t}"]) for t in "ab"]
                for step in (threading.Thread.start, threading.Thread.join):
                    list(map(step, threads))
                if child % 2:
                    writer.close()
            finally:
                os._exit(0)
        busy.join()
        for pid in children:
            os.waitpid(pid, 0)
    returned = {h for out in trace.parent.glob("*.out") for h in out.read_text().split()}
    assert len(ids_in(trace)) == len(returned) == 900
    assert returned == {decision["hash"] for _, decision in TraceReader(trace).decisions()}
    with pytest.raises(ValueError, match="closed"):
        add(writer, 1)


def unclosed(trace):
    """A closed run of one row, then an open one of three, as a crash leaves them."""
    with TraceWriter(trace, {}) as writer:
        add(writer, 0)
    writer = TraceWriter(trace, {})
    for row_id in (1, 2, 3):
        add(writer, row_id)
    writer._file.close()
    return trace.read_bytes().splitlines(keepends=True)


@pytest.mark.parametrize(
    "left",
    [
        lambda lines: lines[:5],
        lambda lines: [*lines[:5], lines[5][:120]],
        lambda lines: [*lines[:5], b"\0" * 300],
        lambda lines: [*lines[:5], lines[5][:50] + b"\0" * 60 + lines[5][110:], lines[6]],
    ],
)
def test_what_a_power_cut_took_is_recorded_by_the_next_run(trace, left):
    lines = unclosed(trace)
    head = TraceReader(trace).verify().head
    trace.write_bytes(b"".join(left(lines)))
    assert not TraceReader(trace).verify().ok
    with TraceWriter(trace, {}) as writer:
        add(writer, 4)
    found = TraceReader(trace).verify()
    assert (ids_in(trace), found.losses, "power" in writer.warnings[-1]) == ([0, 1, 4], 1, True)
    assert not TraceReader(trace, head).verify().ok


def test_a_power_cut_may_take_a_whole_new_trace_or_the_head(trace):
    writer = TraceWriter(trace, {})
    add(writer, 1)
    writer._file.close()
    trace.write_bytes(b"\0" * trace.stat().st_size)
    TraceWriter(trace, {}).close()
    assert ids_in(trace) == []
    unclosed(trace)
    trace.with_name("traces.jsonl.head").write_bytes(b"\0" * 65)
    TraceWriter(trace, {}).close()
    assert ids_in(trace) == [0, 1, 2, 3]


def test_a_cut_of_what_was_synced_is_no_power_cut(trace):
    lines = unclosed(trace)
    trace.write_bytes(b"".join(lines[:2]))
    TraceWriter(trace, {}, resuming=True).close()
    assert not TraceReader(trace).verify().ok


def test_resume_after_a_power_cut_decides_the_lost_rows_again(solvi, trace):
    solvi.write("rules.py", "import os\ndef ok(n): return n < 2 or os.path.exists('mended')")
    solvi.write("spec.yaml", "questions: {ok: {rule: rules.ok}}")
    rows = [{"id": n, "n": n} for n in range(4)]
    solvi.run(*rows)
    trace.write_bytes(trace.read_bytes()[:-450])
    solvi.write("mended", "")
    resumed = solvi.run(*rows, flags=["--resume"])
    assert ("power" in resumed.stderr, resumed.rows[3]["answers"]["ok"]["answer"]) == (True, "yes")
    found = solvi("verify").json
    assert (found["ok"], found["losses"], found["decisions"]) == (True, 1, 4)


def test_following_a_trace_through_growth_erasure_and_rotation(solvi, trace):
    def since(position, path=trace):
        return [line for _, line in follow(path, position)]

    assert since(None) == []
    with TraceWriter(trace, {"name": "ours"}) as writer:
        add(writer, 1)
        add(writer, 2)
        _, first, second = since(None)
        with trace.open("ab") as file:
            file.write(b'{"hash":"half')
        assert since(second.position) == []
        third = add(writer, 3)
        assert [(line.hash, line.sound) for line in since(second.position)][1:] == [(third, True)]
        solvi("erase", trace, "--id", "1")
        with pytest.raises(TraceRewritten):
            since(second.position)
        with TraceFile(trace) as file:
            assert file.fetch(first.position).kind == "erased"
            second = file.fetch(second.position)
            assert (second.record()["id"], file.header_of(second)["name"]) == (2, "ours")
        old = trace.rename(trace.with_name("traces.jsonl.1"))
        add(writer, 4)
    with pytest.raises(TraceRotated) as rotation:
        since(second.position)
    assert (rotation.value.moved_to, since(second.position, old)[1].hash) == (old, third)
