"""--jobs and --cluster give what one process gives, within the same limits."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from chat_stub import ChatStub, completion, failure

RULES = """
import json, os, pathlib, signal

def half(n):
    from helpers import divide
    return divide.by(n, json.loads(pathlib.Path(__file__).with_name("two.json").read_text()))

def where():
    return [os.getpid(), __file__, os.path.exists(os.path.join(os.path.dirname(__file__), ".env"))]

def deadly(n, grave):
    if n == 37 and not os.path.exists(grave):
        if "once" in grave:
            open(grave, "w").close()
        os.kill(os.getpid(), signal.SIGKILL)
    return True
"""
FOUND = "facts: {found: rules.found}\nquestions: {ok: {expr: 'True', returns: found}}"
ASKING = """
models:
  m: {{url: "${{TEST_URL}}", model: stub, api_key_env: TEST_KEY, retries: 0, {limits}}}
generators:
  text: {{model: m, prompt: "Say {{{{ n }}}}"}}
questions:
  ok: {{expr: "True", returns: text}}
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler and two workers on loopback, with a key that the caller does not have."""
    home = tmp_path_factory.mktemp("cluster")
    dask, found = Path(sys.executable).with_name("dask"), home / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    roles = [["scheduler", "--port", "0"], ["worker", "--nworkers", "2", "--nthreads", "1"]]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    processes = [
        subprocess.Popen(
            [dask, *role, *local, "--scheduler-file", found],
            cwd=home,
            env={**os.environ, "TEST_KEY": "the-workers-key"},
            start_new_session=True,
            **quiet,
        )
        for role in roles
    ]
    try:
        from distributed import Client

        with Client(scheduler_file=str(found), timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads(found.read_text())["address"]
    finally:
        for process in processes:
            os.killpg(process.pid, 9)
            process.wait()


@pytest.fixture(params=["jobs", "cluster"])
def spread(request):
    if request.param == "jobs":
        return ["--jobs", "2"]
    return ["--cluster", request.getfixturevalue("cluster")]


def numbered(count):
    return [{"n": n} for n in range(count)]


def without_records(result):
    return [row | {"record": None} if "record" in row else row for row in result.rows]


def test_results_trace_and_replay_are_those_of_one_process(solvi, spread):
    solvi.write("rules.py", RULES)
    solvi.write("two.json", "2")
    solvi.write("helpers/divide.py", "def by(a, b): return a / b")
    solvi.write(
        "spec.yaml",
        """
        inputs: {n: int}
        facts: {half: rules.half}
        questions: {ok: {expr: half > 9, returns: half}}
        """,
    )
    rows = [*numbered(3000), {"n": "x"}, {}]
    alone, together = solvi.run(*rows, flags=["--no-trace"]), solvi.run(*rows, flags=spread)
    assert (together.code, without_records(together)) == (2, alone.rows)
    assert [d["input"] for d in solvi.decisions()] == [*numbered(3000), {}]
    assert solvi("replay", *spread).json["ok"]
    solvi.write("helpers/divide.py", "def by(a, b): return a / b + (a % 1000 == 7)")
    assert [found["id"] for found in solvi("replay", *spread).json["mismatches"]] == [8, 1008, 2008]


def test_a_search_runs_in_workers(solvi, spread):
    spec = """
        checks: {fits: {expr: x * x <= n, hard: true}}
        questions: {ok: {expr: "True"}}
        search: {space: [1, 2, 3], into: x, objective: {expr: candidate}}
        """
    solvi.write("spec.yaml", spec)
    rows = solvi.run({"n": 1}, {"n": 5}, {"n": 9}, command="search", flags=spread).rows
    assert [row["search"]["best"] for row in rows] == [1, 2, 3]


def test_a_cluster_works_on_its_own_copy_of_the_code(solvi, cluster):
    solvi.write("rules.py", RULES)
    solvi.write(".env", "SECRET=1")
    solvi.write(
        "spec.yaml", "facts: {where: rules.where}\nquestions: {ok: {expr: 'True', returns: where}}"
    )
    _, file, has_env = solvi.run({}, flags=["--cluster", cluster]).answer["value"]
    assert not Path(file).is_relative_to(solvi.folder)
    assert not has_env
    assert not Path(file).exists()


def test_losing_a_worker_loses_no_row(solvi, spread):
    solvi.write("rules.py", RULES)
    grave = solvi.folder / "once"
    solvi.write("spec.yaml", f"questions: {{ok: {{rule: rules.deadly, with: {{grave: {grave}}}}}}}")
    result = solvi.run(*numbered(200), flags=spread)
    assert (grave.exists(), result.code) == (True, 0)
    assert (
        [row["id"] for row in result.rows]
        == [d["id"] for d in solvi.decisions()]
        == [*range(1, 201)]
    )


def test_a_row_that_kills_every_worker_costs_only_itself(solvi):
    solvi.write("rules.py", RULES)
    solvi.write("spec.yaml", "questions: {ok: {rule: rules.deadly, with: {grave: nowhere}}}")
    result = solvi.run(*numbered(50), flags=["--jobs", "2"])
    assert (result.code, len(result.rows)) == (4, 50)
    assert [row["id"] for row in result.rows if "error" in row] == [38]


def test_the_budget_and_concurrency_hold_across_workers(solvi, spread):
    solvi.write("spec.yaml", ASKING.format(limits="concurrency: 3"))
    with ChatStub(lambda body: body["messages"][-1]["content"], delay=0.03) as stub:
        env = {"TEST_URL": stub.url, "TEST_KEY": "the-callers-key"}
        cut = solvi.run(*numbered(40), flags=[*spread, "--max-requests", "17"], env=env)
        assert (cut.code, len(stub.requests)) == (4, 17)
        whole = solvi.run(*numbered(40), flags=[*spread, "--resume"], env=env)
    assert [row["answers"]["ok"]["value"] for row in whole.rows] == [f"Say {n}" for n in range(40)]
    assert (len(stub.requests), stub.most_in_flight <= 3) == (40, True)
    owner = "callers" if "--jobs" in spread else "workers"
    assert {r.headers["authorization"] for r in stub.requests} == {f"Bearer the-{owner}-key"}
    assert solvi("replay").code == 0


def test_the_rate_limit_holds_across_workers(solvi, spread):
    solvi.write("spec.yaml", ASKING.format(limits="concurrency: 2, requests_per_minute: 300"))
    with ChatStub() as stub:
        started = time.monotonic()
        solvi.run(
            *numbered(16), flags=spread, env={"TEST_URL": stub.url, "TEST_KEY": "key-key-key"}
        )
    assert len(stub.requests) == 16
    assert time.monotonic() - started > 15 * 0.2


def test_a_wrong_key_stops_every_worker(solvi, spread):
    solvi.write("spec.yaml", ASKING.format(limits="concurrency: 2"))
    with ChatStub(failure(401)) as stub:
        env = {"TEST_URL": stub.url, "TEST_KEY": "key-key-key"}
        assert solvi.run(*numbered(5000), flags=spread, env=env).code == 4
    assert len(stub.requests) <= 2


@pytest.mark.parametrize("flags", [[], ["--jobs", "2"]])
def test_ctrl_c_keeps_the_replies_that_were_paid_for(solvi, flags):
    solvi.write("spec.yaml", ASKING.format(limits="concurrency: 4"))
    solvi.write("rows.jsonl", numbered(4))
    stuck = []

    def respond(body):
        if "Say 0" in body["messages"][-1]["content"] and not stuck:
            stuck.append(body)
            time.sleep(20)
        return "fine"

    with ChatStub(respond) as stub:
        env = {"TEST_URL": stub.url, "TEST_KEY": "key-key-key"}
        with solvi.start("run", "rows.jsonl", *flags, env=env) as process:
            while len(stub.requests) < 4 and process.poll() is None:
                time.sleep(0.02)
            time.sleep(1)
            process.send_signal(2)
            process.communicate()
        assert process.returncode == 130
        assert solvi("run", "rows.jsonl", "--resume", env=env).code == 0
    assert len(stub.requests) == 5


def test_a_cluster_gets_what_a_spec_includes_and_uses_from_other_folders(solvi, cluster):
    reading = "from pathlib import Path\ndef read(n):\n"
    reading += "    return (Path(__file__).parent / f'{n}.txt').read_text(), __file__"
    for folder in "common", "inner":
        solvi.write(f"{folder}/rules.py", reading)
        solvi.write(f"{folder}/1.txt", folder)
    solvi.write("common/facts.yaml", "facts: {read: rules.read}")
    solvi.write(
        "inner/spec.yaml", "facts: {own: rules.read}\nquestions: {q: {expr: 'True', returns: own}}"
    )
    solvi.write(
        "app/spec.yaml",
        """
        include: ../common/facts.yaml
        uses: {used: {spec: ../inner}}
        facts: {both: {expr: "[read, used]"}}
        questions: {q: {expr: "True", returns: both}}
        """,
    )
    flags = ("--cluster", cluster)
    found = solvi("run", "-", *flags, stdin='{"n": 1}', cwd=solvi.folder / "app").answer["value"]
    assert [text for text, _ in found] == ["common", "inner"]
    assert not any(Path(file).is_relative_to(solvi.folder) for _, file in found)


def test_a_cluster_sees_the_files_that_a_local_run_sees(solvi, cluster):
    solvi.write(
        "project/rules.py",
        """
        import glob, os, sqlite3, subprocess
        from pathlib import Path

        HERE = Path(__file__).parent
        RATES = (HERE / "data" / "rates.json").read_text()

        def found(name):
            optional = HERE / f"{name}.ini"
            return [
                RATES,
                [file.read_text() for file in sorted(HERE.glob("*/*.rule"))],
                optional.read_text() if optional.exists() else None,
                (HERE.parent / "common" / f"{name}.txt").read_text(),
                sorted(glob.glob("here/*")),
                open(os.path.join("here", name)).read(),
                sqlite3.connect(HERE / f"{name}.db").execute("SELECT n FROM t").fetchall(),
                subprocess.check_output(["cat", *(HERE / "native").iterdir()], text=True),
            ]
        """,
    )
    files = ["data/rates.json", "x/1.rule", "y/2.rule", "de.ini", "../common/de.txt", "native/w"]
    for name in (*files, "../here/de"):
        solvi.write(os.path.normpath(f"project/{name}"), f"in {name}")
    with closing(sqlite3.connect(solvi.folder / "project/de.db")) as database:
        database.execute("CREATE TABLE t AS SELECT 7 AS n")
    solvi.write("project/spec.yaml", FOUND)
    run = ("run", "project/spec.yaml", solvi.write("rows.jsonl", [{"name": "de"}] * 3))
    alone, together = solvi(*run, "--no-trace"), solvi(*run, "--cluster", cluster)
    assert (alone.code, without_records(together)) == (0, alone.rows)
    assert solvi(*run, "--resume").rows == together.rows
    solvi.write("project/de.ini", "changed")
    assert "changed" in solvi(*run, "--resume").rows[0]["answers"]["ok"]["value"]


def test_a_killed_caller_keeps_the_replies_that_the_workers_had_got(solvi, cluster):
    solvi.write("spec.yaml", ASKING.format(limits="").replace('}}"}', '}}", k: 2}'))
    solvi.write("rows.jsonl", numbered(1))
    run = ("run", "rows.jsonl", "--cluster", cluster)
    with ChatStub(lambda body: completion("fine", delay=600 * ("seed" in body))) as stub:
        env = {"TEST_URL": stub.url, "TEST_KEY": "key-key-key"}
        with solvi.start(*run, env=env) as process:
            while len(stub.requests) < 2 or not any(solvi.folder.glob("*.journal/*")):
                assert process.poll() is None
                time.sleep(0.02)
            time.sleep(0.2)
            process.kill()
        stub.respond = "fine"
        stub.stopped.set()
        assert (solvi(*run, "--resume", env=env).code, len(stub.requests)) == (0, 3)


def test_a_file_that_is_not_sent_stops_the_run_even_if_the_code_would_do_without(solvi, cluster):
    solvi.write("spec.yaml", FOUND)
    solvi.write(".limits", "100")
    solvi.write(
        "rules.py",
        """
        def found():
            try:
                return open(__file__.replace("rules.py", ".limits")).read()
            except Exception:
                return "no limit"
        """,
    )
    result = solvi.run({}, flags=["--cluster", cluster])
    assert (result.code, result.rows, ".limits, which is hidden" in result.stderr) == (2, [], True)
