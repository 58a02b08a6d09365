"""The keys that run candidate code: `test_results`, and `passes_tests` for `prefer`."""

import signal
from functools import cache
from pathlib import Path
from typing import Any

from solvi_cli.errors import Outage, OverLimit, Undecided
from solvi_cli.keys.sandbox import GAVE_UP, client

SECONDS = 5.0
MEGABYTES = 512


def test_results(
    code: Any,
    tests: Any,
    *,
    seconds: float = SECONDS,
    megabytes: int = MEGABYTES,
    sandbox: bool = True,
) -> list[bool]:
    """Which tests Python code passes. The code is confined unless `sandbox` is false.

    `tests` is a list of snippets, or one text or file of `test_` functions or top-level asserts.
    Code that does not load, or that crashes in every test, casts no vote.
    """
    if not isinstance(code, str):
        raise Undecided(f"a {type(code).__name__} is not code")
    if isinstance(tests, Path):
        tests = tests.read_text(encoding="utf-8-sig")
    try:
        ending = client.run(code, tests, seconds, megabytes, confined=sandbox is not False)
    except OSError as error:  # no fault of the candidate's, so it must not cost its vote
        raise Outage(f"candidate code cannot be run: {error.strerror}") from None
    match ending:
        case {"passed": passed}:
            return [each is True for each in passed]
        case {"why": why, "folder": folder, "over_limit": over_limit}:
            raise (OverLimit if over_limit else Undecided)(why.replace(folder, "."))
        case {"timed_out": True}:
            raise TimeoutError(f"the code timed out after {seconds:g} s")
        case {"status": status} if status in (GAVE_UP, -signal.SIGKILL):
            raise Undecided("the code gave the tests something that they could not read or hold")
        case {"status": status}:
            raise Undecided(f"the code ended its process (status {status}) before the tests did")
        case {"cannot_confine": why}:
            raise Outage(
                f"candidate code cannot be confined here: {why}; "
                "to run it with all your rights, give the key `with: {sandbox: false}`"
            )
    raise Outage("the process that runs candidate code failed; is the temporary folder full?")


def passes_tests(
    code: Any,
    tests: Any,
    *,
    seconds: float = SECONDS,
    megabytes: int = MEGABYTES,
    sandbox: bool = True,
) -> bool:
    """Whether the code passes every test."""
    return all(test_results(code, tests, seconds=seconds, megabytes=megabytes, sandbox=sandbox))


def _check_ready(*_: Any, sandbox: bool = True, **__: Any) -> None:
    """A vote calls this before it pays for candidates that could not be run."""
    if sandbox is not False:
        _try_sandbox()


@cache
def _try_sandbox() -> None:
    test_results("", ["assert True"])


vars(test_results).update(check_ready=_check_ready, __test__=False)  # pytest must not collect it
vars(passes_tests).update(check_ready=_check_ready)
