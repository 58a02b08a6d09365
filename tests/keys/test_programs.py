import os
import time
from pathlib import Path

import pytest

from solvi_cli.errors import OverLimit, Undecided
from solvi_cli.keys import passes_tests, test_results

SUM, PRODUCT = "def f(a, b): return a + b", "print('noise')\ndef f(a, b): return a * b"
NEVER_RUN = [["def check(f): assert f(1)"], "if __name__ == '__main__': assert f(1, 1) == 0"]


@pytest.mark.parametrize(
    "tests",
    [
        ["assert f(2, 2) == 4", "assert f(2, 3) == 5"],
        ["f(2, 2) == 4", "def test_it():\n    assert f(2, 3) == 5"],
        "x = 2\nassert f(x, 2) == 4\nx = 3\nassert f(x, 2) == 5",
        "def test_a():\n    assert f(2, 2) == 4\ndef test_b():\n    assert f(2, 3) == 5",
        "class TestF:\n    def test_a(self): assert f(2, 2) == 4\n"
        "async def test_b(): assert f(2, 3) == 5",
    ],
)
def test_the_key_is_the_vector_of_passes(tests, capfd):
    assert test_results(SUM, tests) == [True, True]
    assert test_results(PRODUCT, tests) == [True, False]
    assert capfd.readouterr() == ("", "")


def test_passes_tests_reads_a_file(tmp_path):
    (tmp_path / "tests.py").write_text("assert f(2, 3) == 5")
    assert [passes_tests(code, tmp_path / "tests.py") for code in (SUM, PRODUCT)] == [True, False]


@pytest.mark.parametrize(
    ("code", "why"),
    [
        ("def f(:", "does not load: SyntaxError"),
        ("import sys; sys.exit(0)", "does not load: SystemExit"),
        ("import os; os._exit(0)", "ended its process"),
        ("def g(): pass", "every test crashed: NameError"),
    ],
)
def test_code_that_does_not_run_casts_no_vote(code, why):
    with pytest.raises(Undecided, match=why):
        test_results(code, ["assert f(1, 1) == 2"])


@pytest.mark.parametrize(
    ("code", "why"),
    [
        ("x = bytearray(2**30)", "does not load: MemoryError"),
        ("def f(n): return bytearray(2**n)", "a test went over a limit: MemoryError"),
        ("open('big', 'wb').write(bytes(10**8))", "File too large"),
    ],
)
def test_code_that_needs_too_much_is_stopped_by_a_limit(code, why):
    with pytest.raises(OverLimit, match=why):
        test_results(code, ["assert f(1)", "assert f(30)"])


@pytest.mark.parametrize("tests", [[], "", "x = 1", [""], ["assert ("], [1], *NEVER_RUN])
def test_no_tests_are_not_a_pass(tests):
    with pytest.raises(Undecided, match="tests"):
        test_results(SUM, tests)


def test_the_code_gets_a_folder_of_its_own_and_no_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOME_KEY", "secret")
    code = "import os; open('litter', 'w').close()"
    assert test_results(code, ["assert 'SOME_KEY' not in os.environ"]) == [True]
    assert not os.listdir()


def test_a_timeout_ends_unconfined_code_and_its_children(tmp_path):
    beats = Path(tmp_path, "beats")
    code = (
        "import os, time\nos.fork()\n"
        f"for _ in range(500): print(file=open({str(beats)!r}, 'a'), flush=True); time.sleep(0.02)"
    )
    with pytest.raises(TimeoutError, match=r"after 1\.5 s"):
        test_results(code, ["assert True"], seconds=1.5, sandbox=False)
    time.sleep(0.1)
    size = beats.stat().st_size
    time.sleep(0.2)
    assert beats.stat().st_size == size
