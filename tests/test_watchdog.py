"""However a spec's code ends or hangs the process, the command neither passes nor stays."""

import signal
import time

import pytest

RULES = """
import ctypes, os, re, sys

def ok(n):
    exec(os.environ.get("DO", ""))
    return True
"""
STUCK = {
    "DO": "print('in', flush=True); re.match('(a+)+$', 'a' * 80 + 'b')",
    "COVERAGE_PROCESS_CONFIG": "",  # a killed command could save no coverage
}
REPORTS = ("--junit", "out.xml", "--markdown", "out.md")
GATES = {
    "test": ("test", "spec.yaml", "rows.jsonl", *REPORTS),
    "replay": ("replay", *REPORTS),
    "diff": ("diff", *REPORTS),
    "expect": ("run", "rows.jsonl", "--expect", "ok=yes", "--junit", "out.xml"),
}


def prepare(solvi, rule="rules.ok"):
    solvi.write("rules.py", RULES)
    solvi.write("spec.yaml", f"questions: {{ok: {{rule: {rule}}}}}")
    solvi.write("rows.jsonl", [{"n": 1, "expected": {"ok": "yes"}}])


@pytest.mark.parametrize(
    ("gate", "ending", "code"),
    [
        ("test", "os._exit(0)", 2),
        ("replay", "ctypes.CDLL(None).exit(0)", 2),
        ("diff", "os.execv(sys.executable, [sys.executable, '-c', ''])", 2),
        ("expect", "import posix; posix._exit(3)", 2),
        ("test", "os.kill(os.getpid(), 9)", -signal.SIGKILL),
    ],
)
def test_a_gate_that_a_part_ends_fails_and_leaves_no_older_pass(solvi, gate, ending, code):
    prepare(solvi)
    assert solvi("run", "rows.jsonl").code == 0
    reports = [solvi.write(name, "passed") for name in GATES[gate] if name.startswith("out.")]
    assert solvi(*GATES[gate], env={"DO": ending}).code == code
    assert all("did not finish" in report.read_text() for report in reports)


def test_a_gate_with_a_bad_option_leaves_no_older_pass(solvi):
    report = solvi.write("out.xml", "passed")
    assert solvi("test", "--min-pass-rate", "7", "--junit", report).code == 2
    assert "did not finish" in report.read_text()


@pytest.mark.parametrize("ending", ["os._exit(0)", "ctypes.CDLL(None).exit(0)"])
def test_a_run_that_a_part_ends_is_no_success(solvi, ending):
    prepare(solvi)
    result = solvi("run", "rows.jsonl", env={"DO": ending})
    assert (result.code, "ended the process" in result.stderr) == (2, True)


def test_an_exit_handler_cannot_pass_a_failed_gate(solvi):
    prepare(solvi)
    handler = {"DO": "import atexit, posix; atexit.register(posix._exit, 0)"}
    assert solvi("run", "rows.jsonl", "--expect", "ok=no", env=handler).code == 1


def test_sigterm_ends_a_command_that_is_stuck_in_a_regular_expression(solvi):
    prepare(solvi, "rules.ok, timeout: 600")
    # A slow exit leaves time to replace the killed worker, which must not happen.
    solvi.write("rules.py", RULES + "import atexit, time\natexit.register(time.sleep, 0.5)")
    commands = [["run", "rows.jsonl"], ["run", "rows.jsonl", "--jobs", "2"], GATES["test"]]
    processes = [solvi.start(*command, env=STUCK) for command in commands]
    try:
        for process in processes:
            assert process.stderr.readline() == b"in\n"
        time.sleep(0.2)
        for process in processes:
            process.terminate()
        for process in processes:
            process.communicate(timeout=60)  # which also waits for whoever holds its output
            assert process.returncode in (130, 137, -signal.SIGKILL)
    finally:
        for process in processes:
            process.kill()
    assert solvi("run", "rows.jsonl", "--resume").code == solvi("verify").code == 0


@pytest.mark.parametrize("command", [GATES["test"], ["run", "rows.jsonl", "--jobs", "2"]])
def test_a_killed_command_leaves_no_stuck_process_behind(solvi, command):
    prepare(solvi)
    with solvi.start(*command, env=STUCK) as process:
        process.stderr.readline()
        time.sleep(0.2)
        process.kill()
        assert process.communicate(timeout=60)[0] == b""
