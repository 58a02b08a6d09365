"""Kills, full disks, closed pipes and crowds: what was printed is recorded, and nothing twice."""

import errno
import itertools
import json
import os
import random
import resource
import signal
import time
from contextlib import suppress

import pytest

from solvi_cli.errors import Outage
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.writer import TraceWriter

RUN = ("run", "spec.yaml", "rows.jsonl")


def prepare(solvi, count, pause=0):
    solvi.write("rules.py", f"import time\ndef ok(n):\n  time.sleep({pause})\n  return n % 2 == 0")
    solvi.write("spec.yaml", "questions: {ok: {rule: rules.ok}}")
    solvi.write("rows.jsonl", [{"id": f"r{n}", "n": n} for n in range(count)])


def printed_records(stdout):
    return {json.loads(line)["record"] for line in stdout.split(b"\n")[:-1]}


def assert_resumes_whole(solvi, count, printed, *flags):
    result = solvi(*RUN, "--resume", *flags)
    assert [row["id"] for row in result.rows] == [f"r{n}" for n in range(count)]
    assert printed <= {row["record"] for row in result.rows}
    assert [row["record"] for row in result.rows] == [d["hash"] for d in solvi.decisions()]
    assert solvi("replay").code == result.code == 0


def test_100_kills_at_random_moments_lose_and_repeat_nothing(solvi):
    count, chance, printed = 6000, random.Random(4), set()
    prepare(solvi, count, pause=0.0005)
    trace = solvi.folder / "traces.jsonl"
    for _ in range(100):
        size = trace.stat().st_size if trace.exists() else 0
        with (
            open(solvi.folder / "out", "wb") as out,
            solvi.start(*RUN, "--resume", stdout=out) as process,
        ):
            # Most kills come once it is writing, since those are the moments that matter.
            while chance.random() < 0.998 and not (
                trace.exists() and trace.stat().st_size > size + 900
            ):
                time.sleep(0.001)
            time.sleep(chance.random() * 0.02)
            process.kill()
        printed |= printed_records((solvi.folder / "out").read_bytes())
        assert not printed or TraceReader(trace).verify().ok
    assert printed
    assert_resumes_whole(solvi, count, printed)


@pytest.mark.parametrize("flags", [[], ["--jobs", "2"]])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL, "closed pipe"])
def test_a_stopped_run_resumes(solvi, stop, flags):
    prepare(solvi, 600, pause=0.002)
    with solvi.start(*RUN, *flags) as process:
        stdout = process.stdout.readline()
        if stop == "closed pipe":
            process.stdout.close()
        else:
            process.send_signal(stop)
            stdout += process.stdout.read()
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode in (130, 141, -signal.SIGKILL)
    assert solvi("verify").code == 0
    assert_resumes_whole(solvi, 600, printed_records(stdout), *flags)


@pytest.mark.parametrize("room", [0, 100, 5000, 40_000])
def test_a_full_disk_is_an_outage(solvi, room):
    prepare(solvi, 400, pause=0.0005)
    result = solvi(*RUN, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert (result.code, "--resume" in result.stderr) == (4, True)
    assert_resumes_whole(solvi, 400, printed_records(result.stdout.encode()))


class Killed(BaseException):
    pass


@pytest.mark.parametrize("fault", [Killed(), OSError(errno.ENOSPC, "No space left on device")])
@pytest.mark.parametrize("kept", [0, 5, 120, -1])
@pytest.mark.parametrize("start", [b"", b'{"hash":"torn'])
def test_failing_each_write_in_turn_leaves_a_trace_that_mends(
    tmp_path, monkeypatch, fault, kept, start
):
    real = {name: getattr(os, name) for name in ("write", "pwrite", "ftruncate", "fsync")}
    for doomed in itertools.count():
        trace, calls, confirmed = tmp_path / f"{doomed}.jsonl", itertools.count(), []
        if start:
            TraceWriter(trace, {}).close()
            trace.write_bytes(trace.read_bytes() + start)

        def faulty(name, calls=calls, doomed=doomed):
            def call(descriptor, *arguments):
                if next(calls) != doomed:
                    return real[name](descriptor, *arguments)
                if name == "write":
                    real[name](descriptor, arguments[0][:kept])
                raise fault

            return call

        with monkeypatch.context() as patch, suppress(Killed, Outage):
            for name in real:
                patch.setattr(os, name, faulty(name))
            writer = TraceWriter(trace, {})
            for batch in range(3):
                confirmed += writer.append([b'{"id":%d}' % batch] * 2)
            writer.close()
        assert not confirmed or TraceReader(trace).verify().ok
        TraceWriter(trace, {}).close()
        assert TraceReader(trace).verify().problems == []
        assert all(trace.read_bytes().count(b'{"hash":"' + line) == 1 for line in confirmed)
        if next(calls) <= doomed:
            break
    assert doomed > 10


def test_a_torn_line_is_set_aside_and_that_is_recorded(solvi):
    prepare(solvi, 2)
    solvi(*RUN)
    with (solvi.folder / "traces.jsonl").open("ab") as trace:
        trace.write(b'{"hash":"12ab')
    assert solvi("verify").code == 0
    assert "torn" in solvi(*RUN).stderr
    assert (solvi.folder / "traces.jsonl.torn").read_bytes() == b'{"hash":"12ab\n'
    assert [r["torn_bytes"] for r in solvi.trace() if r.get("kind") == "repair"] == [13]
    assert solvi("replay").code == 0


def test_several_processes_append_to_one_trace(solvi):
    prepare(solvi, 300, pause=0.002)
    processes = [solvi.start(*RUN) for _ in range(4)]
    printed = set().union(*(printed_records(p.communicate()[0]) for p in processes))
    assert printed == {decision["hash"] for decision in solvi.decisions()}
    report = solvi("replay").json
    assert (report["ok"], report["decisions"]) == (True, 1200)


def test_resume_reuses_a_record_only_for_the_same_row_and_spec(solvi):
    prepare(solvi, 3)
    records = [row["record"] for row in solvi(*RUN).rows]
    edited = [{"n": 2, "id": "r2"}, {"id": "r1", "n": 8}, {"id": "r0", "n": 0}]
    rows = solvi.run(*edited, flags=["--resume", "--facts"]).rows
    assert [row["record"] in records for row in rows] == [True, False, True]
    assert rows[1]["answers"]["ok"]["answer"] == "yes"
    solvi.write("rules.py", "def ok(n): return False")
    rows = solvi.run(*edited, flags=["--resume"]).rows
    assert [row["answers"]["ok"]["answer"] for row in rows] == ["no"] * 3


def test_resume_does_not_trust_an_edited_line(solvi):
    prepare(solvi, 2)
    solvi(*RUN)
    trace = solvi.folder / "traces.jsonl"
    trace.write_bytes(trace.read_bytes().replace(b'"answer":"no"', b'"answer":"yes"'))
    assert solvi(*RUN, "--resume").rows[1]["answers"]["ok"]["answer"] == "no"


def test_a_report_does_not_replace_the_trace_that_its_own_run_began(solvi):
    prepare(solvi, 2)
    result = solvi(*RUN, "--expect", "ok=yes", "--junit", "traces.jsonl")
    assert (result.code, "name another file" in result.stderr) == (2, True)
    assert [row["record"] for row in result.rows] == [d["hash"] for d in solvi.decisions()]
