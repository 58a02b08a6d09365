"""Naming traces, times and decisions on the command line."""

import gzip
import re
import shutil

import pytest
from project import ROOT

from solvi_cli.errors import SolviError
from solvi_cli.trace.lookup import find_decision
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.selection import Traces
from solvi_cli.trace.times import read_time
from solvi_cli.trace.writer import TraceWriter

SPEC = """
facts: {clock: {call: rules.clock, recorded: true}}
questions:
  team: {options: [a, b], text: "Which team?", decider: {about: n, call: rules.shares, memory: {}}}
  late: {expr: clock > 0}
"""
RULES = """
import time
open("imported", "w")
def shares(n): return {"a": 0.9, "b": 0.1}
def clock():
    time.sleep(0.01)
    return time.time()
"""


def test_every_command_reads_several_traces_and_chooses_by_time(solvi):
    solvi.write("spec.yaml", SPEC)
    solvi.write("rules.py", RULES)
    solvi.run({"id": "r", "n": 1}, {"id": "old", "n": 2})
    trace = solvi.folder / "traces.jsonl"
    solvi.write("traces.jsonl.1.gz", gzip.compress(trace.read_bytes()))
    trace.unlink()
    solvi.run({"id": "r", "n": 3})
    (latest,) = solvi.decisions()
    assert re.fullmatch(r"20..-..-..T..:..:..\.\d{3}\+00:00", latest["time"])
    assert latest["seconds"] >= 0.01
    both = sorted(path.name for path in solvi.folder.glob("traces.jsonl*"))
    since = ["--since", latest["time"]]

    (solvi.folder / "imported").unlink()
    assert solvi("correct", *both, "old", "--question", "team", "--answer", "B").code == 0
    assert solvi("review", *both, "--all", *since, stdin="b\n").json["left"] == 1
    assert not (solvi.folder / "imported").exists()
    assert solvi("explain", *both, "old").json["corrections"][0]["answer"] == "b"
    assert solvi("explain", *both, "r").code == 2
    assert solvi("explain", *both, "r", *since).json["time"] == latest["time"]
    assert solvi("verify", *both).json["decisions"] == 3
    assert solvi("replay", *both, *since).json["decisions"] == 1
    assert solvi("diff", *both, "spec.yaml", "--until", "0s").json["decisions"] == 3
    assert solvi("report", *both).json["explained"] == 3
    learned = solvi("memory", "learn", "--trace", both[0], "--trace", both[1])
    assert learned.json["team"]["added"] == 2
    assert solvi("replay", *both, "--until", "2020-01-01").code == 1


def test_a_decision_of_format_1_counts_as_made_when_its_run_started():
    golden = [ROOT / "tests/golden/trace-1/traces.jsonl"]
    windows = [("2027-01-02T09:21:55+01:00", "2027-01-02"), ("2027-01-02 08:21:56", None)]
    assert [TraceReader(Traces.of(golden, *w)).verify().decisions for w in windows] == [6, 0]
    assert read_time("2027-01-02", end_of_day=True) == "2027-01-02T23:59:59.999+00:00"
    for window in [("yesterday", None), (None, "02/03/2027"), ("9" * 30 + "d", None), ("1h", "2h")]:
        with pytest.raises(SolviError, match=r"--since|--until"):
            Traces.of(golden, *window)


def test_a_cut_gzip_file_is_an_error(solvi):
    whole = gzip.compress((ROOT / "tests/golden/trace-1/traces.jsonl").read_bytes())
    solvi.write("t.gz", whole[:-20])
    result = solvi("verify", "t.gz")
    assert (result.code, "gzip" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("row_id", "prefix", "is_refused"),
    [
        ("r{}", r"\d{4}", True),
        ("{}", r"\d{7}", True),
        ("{}", r"\d{8}", False),
        ("1000000{}", r"\d{8}", True),
        ("e{}", r"e\d{3}", True),
        ("E{}", r"e\d{3}", True),
        ("e{}", r"\d[a-f]..", False),
        ("a{:03x}", r"\d[a-f]..", True),
        ("{:04}", r"\d[a-f]..", False),
        ("1000000{}", r"\d{12}", False),
    ],
)
def test_the_id_of_an_absent_row_is_not_taken_for_a_record(tmp_path, row_id, prefix, is_refused):
    trace, ids = tmp_path / "traces.jsonl", [row_id.format(n % 100) for n in range(6000)]
    with TraceWriter(trace, {}) as writer:
        hashes = writer.append([b'{"id":"%b","input":{}}' % each.encode() for each in ids])
    starts = [found[0] for record in hashes if (found := re.match(prefix, record.decode()))]
    wanted = next(start for start in starts if starts.count(start) == 1 and start not in ids)
    if is_refused:
        with pytest.raises(SolviError, match="first 12 characters"):
            find_decision(trace, wanted)
    else:
        assert any(line.hash.startswith(wanted) for line in TraceReader(trace).lines())
        assert find_decision(trace, wanted)[1]["hash"].startswith(wanted)


def test_memory_remove_takes_no_number_for_a_case(solvi):
    shutil.copytree(ROOT / "tests/golden/memory-v1", solvi.folder, dirs_exist_ok=True)
    memory = solvi.folder / "team.memory.jsonl"
    memory.write_text(re.sub(r'"id":"....', '"id":"4727', memory.read_text(), count=1))
    before = memory.read_text()
    assert (solvi("memory", "remove", "4727").code, memory.read_text()) == (2, before)
