"""The keys that run candidate code: `test_results`, and `passes_tests` for `prefer`."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from solvi_cli.errors import Undecided

SECONDS = 5.0
MEGABYTES = 512

_RUNNER = Path(__file__).with_name("runner.py")


def test_results(
    code: Any, tests: Any, *, seconds: float = SECONDS, megabytes: int = MEGABYTES
) -> list[bool]:
    """Which tests Python code passes. It guards against accidents, and is no sandbox.

    `tests` is a list of snippets, or one text or file of `test_` functions or top-level asserts.
    Code that does not load, or that crashes in every test, casts no vote.
    """
    if not isinstance(code, str):
        raise Undecided(f"a {type(code).__name__} is not code")
    if isinstance(tests, Path):
        tests = tests.read_text(encoding="utf-8-sig")
    job = {"code": code, "tests": tests, "seconds": seconds, "megabytes": megabytes}
    with tempfile.TemporaryDirectory(prefix="solvi-", ignore_cleanup_errors=True) as folder:
        report = _run(job, folder, seconds)
        if "why" in report:
            raise Undecided(report["why"].replace(folder, "."))
    return [passed is True for passed in report["passed"]]


test_results.__test__ = False  # type: ignore[attr-defined]  # pytest must not collect it


def passes_tests(
    code: Any, tests: Any, *, seconds: float = SECONDS, megabytes: int = MEGABYTES
) -> bool:
    """Whether the code passes every test."""
    return all(test_results(code, tests, seconds=seconds, megabytes=megabytes))


def _run(job: dict[str, Any], folder: str, seconds: float) -> Any:
    # The job goes in, and the report comes back, through a file with no name.
    with tempfile.TemporaryFile() as exchange:
        exchange.write(json.dumps(job).encode())
        exchange.seek(0)
        process = subprocess.Popen(
            [sys.executable, "-B", "-P", "-s", "-X", "utf8", _RUNNER, str(exchange.fileno())],
            cwd=folder,
            env={"HOME": folder, "TMPDIR": folder, "PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[exchange.fileno()],
            start_new_session=True,
        )
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            raise TimeoutError(f"the code timed out after {seconds:g} s") from None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        exchange.seek(0)
        with suppress(ValueError):
            if (report := json.load(exchange)).keys() & {"passed", "why"}:
                return report
    raise Undecided(
        f"the code ended its process (status {process.returncode}) before the tests did"
    )
