"""--resume reuses a record only while the files that it rests on are as they were."""

import gzip
import json
import os
import sqlite3
from contextlib import closing

import pytest

RESUME = ("run", "spec.yaml", "rows.jsonl", "--resume")
RETURNS = "facts: {found: rules.found}\nquestions: {ok: {expr: 'True', returns: found}}"
HEAD = """
import functools, importlib, json, os, subprocess
from pathlib import Path
HERE = Path(__file__).parent
"""
# How code reads, and the file whose change it must notice.
WAYS = {
    "at import": ("R = (HERE / 'a.txt').read_text()\ndef found(n): return R", "a.txt"),
    "once, by a computed name": (
        "@functools.cache\ndef rate(): return (HERE / 'data' / f'{1 + 1}.txt').read_text()\n"
        "def found(n): return rate()",
        "data/2.txt",
    ),
    "a new file in a glob": (
        "def found(n): return ''.join(f.read_text() for f in sorted(HERE.glob('*.txt')))",
        "+z.txt",
    ),
    "a file that was not there": (
        "def found(n):\n  f = HERE / 'own.txt'\n  return f.read_text() if f.exists() else '1'",
        "+own.txt",
    ),
    "a flag in a folder": (
        "def found(n): return '77' if (HERE / 'data' / str(5 + 5)).exists() else '1'",
        "+data/10",
    ),
    "outside Python": (
        "D = HERE / 'data'\n"
        "def found(n): return subprocess.check_output(['cat', D / '2.txt'], text=True)",
        "data/2.txt",
    ),
    "a module on PYTHONPATH, imported late": (
        "def found(n):\n  import space.limits\n  return str(space.limits.RATE)",
        "lib/space/limits.py",
    ),
}


def values(result):
    return [row["answers"]["ok"].get("value") for row in result.rows]


def records(result):
    return [row["record"] for row in result.rows]


@pytest.mark.parametrize("way", WAYS)
def test_a_changed_data_file_is_noticed_and_an_unchanged_one_is_not(solvi, way):
    code, changed = WAYS[way]
    solvi.write("spec.yaml", RETURNS)
    solvi.write("rules.py", HEAD + code)
    solvi.write("a.txt", "1")
    solvi.write("data/2.txt", "1")
    solvi.write("lib/space/limits.py", "RATE = 1")
    env = {"PYTHONPATH": str(solvi.folder / "lib")}
    flags = ["--jobs", "2"] if "computed" in way else []
    first = solvi.run({"n": 1}, {"n": 2}, env=env, flags=flags)
    os.utime(solvi.folder / "a.txt", (0, 0))
    solvi.write("unrelated.csv", "x")
    assert (values(first), records(solvi(*RESUME, env=env))) == (["1", "1"], records(first))
    solvi.write(changed.lstrip("+"), "RATE = 77" if changed.endswith(".py") else "77")
    again = solvi(*RESUME, env=env)
    assert [value[-2:] for value in values(again)] == ["77", "77"]
    assert "data has changed" in again.stderr


def test_only_the_rows_whose_own_files_changed_are_decided_again(solvi):
    solvi.write("spec.yaml", "inputs: {file: path}\n" + RETURNS)
    solvi.write(
        "rules.py",
        """
        def found(file):
            files = sorted(file.iterdir()) if file.is_dir() else [file]
            return [each.read_text()[-3:] for each in files]
        """,
    )
    large = "x" * (5 << 20)
    for name, text in {"same": "", "small": "", "large": large, "folder/a": ""}.items():
        solvi.write(name, text + "old")
    first = solvi.run(*({"file": name} for name in ("same", "small", "large", "folder", "late")))
    for name, text in {"small": "", "large": large, "folder/b": "", "late": ""}.items():
        solvi.write(name, text + "new")
    again = solvi(*RESUME)
    assert values(again) == [["old"], ["new"], ["new"], ["old", "new"], ["new"]]
    assert [a == b for a, b in zip(records(first), records(again), strict=True)].count(True) == 1
    assert records(solvi(*RESUME)) == records(again)
    assert solvi("verify").code == 0


@pytest.mark.parametrize("kind", ["path", "str"])
def test_a_write_to_the_database_is_noticed_even_in_its_log(solvi, kind):
    vote = {"of": "queries", "key": "solvi_cli.keys.sql_rows"}
    spec = {
        "inputs": {"database": kind, "queries": "list"},
        "agreements": {"sql": vote},
        "questions": {"ok": {"expr": "sql_agreement == 1"}},
    }
    solvi.write("spec.yaml", json.dumps(spec))
    with closing(sqlite3.connect(solvi.folder / "shop.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 1 AS n")
        row = {"database": "shop.db", "queries": ["SELECT count(*) FROM t", "SELECT 1"]}
        first = solvi.run(row)
        assert (first.answer["answer"], records(solvi(*RESUME))) == ("yes", records(first))
        database.execute("INSERT INTO t VALUES (2)")
        assert solvi(*RESUME).answer["answer"] == "no"


def test_what_the_code_itself_writes_is_no_change(solvi):
    solvi.write("spec.yaml", RETURNS)
    solvi.write(
        "rules.py",
        HEAD
        + """
import tempfile
def found(n, out: Path):
    with open("calls.log", "a") as log:
        log.write("call\\n")
    count = HERE / "count.txt"
    count.write_text(count.read_text() + "1")
    out.write_text("done")
    if not (HERE / "seen" / str(n)).exists():
        (HERE / "seen" / str(n)).touch()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "draft").write_text("draft")
        return Path(folder, "draft").read_text()
""",
    )
    solvi.write("count.txt", "1")
    solvi.write("seen/0", "")
    first = solvi.run({"n": 1, "out": "1.out"}, {"n": 2, "out": "2.out"})
    assert values(first) == ["draft", "draft"]
    assert records(solvi(*RESUME)) == records(solvi(*RESUME)) == records(first)


def test_a_setting_from_the_environment_counts_and_a_new_key_does_not(solvi):
    solvi.write("spec.yaml", RETURNS)
    code = (
        "KEY = os.environ['API_KEY']\ndef found(name='LIMIT'):\n"
        "    if os.getenv('DOWN') == 'yes':\n        raise ConnectionError\n"
        "    return os.getenv(name, '1')"
    )
    solvi.write("rules.py", HEAD + code)
    first = solvi.run({}, env={"API_KEY": "old", "DOWN": "no"})
    assert records(solvi(*RESUME, env={"API_KEY": "new"})) == records(first)
    assert values(solvi(*RESUME, env={"API_KEY": "new", "LIMIT": "2"})) == ["2"]
    assert records(solvi(*RESUME, env={"API_KEY": "new"})) == records(first)


def test_rotated_traces_are_read_and_one_that_was_put_aside_is_not(solvi):
    solvi.write("spec.yaml", RETURNS)
    solvi.write("rules.py", HEAD + "def found(): return 1")
    trace, made = solvi.folder / "traces.jsonl", []
    for row, name in (("a", "traces.jsonl.2.gz"), ("b", "traces.jsonl.1")):
        made += records(solvi.run({"id": row}))
        pack = gzip.compress if name.endswith(".gz") else bytes
        solvi.write(name, pack(trace.read_bytes()))
        trace.unlink()
    assert records(solvi.run({"id": "a"}, {"id": "b"}, flags=["--resume"])) == made
    trace.rename(trace.with_name("before.jsonl"))
    assert set(records(solvi(*RESUME))).isdisjoint(made)


def test_erasing_the_row_that_first_read_a_file_does_not_hide_its_change(solvi):
    solvi.write("spec.yaml", RETURNS)
    solvi.write("rules.py", HEAD + WAYS["once, by a computed name"][0])
    solvi.write("data/2.txt", "1")
    solvi.run({"id": "a", "n": 1}, {"id": "b", "n": 2})
    assert solvi("erase", "traces.jsonl", "--id", "a").json["erased"] == 1
    solvi.write("data/2.txt", "2")
    assert values(solvi.run({"id": "b", "n": 2}, flags=["--resume"])) == ["2"]
