"""The tests' process, which evaluates every assertion and writes the report."""

import errno
import json
import os
from collections.abc import Callable, Sequence
from typing import Any

from solvi_cli.errors import OverLimit, Undecided
from solvi_cli.keys.sandbox import candidate
from solvi_cli.keys.sandbox.channel import Channel
from solvi_cli.keys.sandbox.namespace import RemoteCandidate
from solvi_cli.keys.sandbox.snippets import split_tests

Report = dict[str, Any]
Namespace = dict[str, Any]


def main(exchange: int, done: int, pipes: Sequence[int]) -> None:
    """With no pipes from and to a candidate's process, the code is loaded into this one."""
    with open(exchange, "r+", encoding="utf-8") as file:
        job = json.load(file)
        try:
            report: Report = {"passed": _run(job["code"], job["tests"], pipes)}
        except Undecided as error:
            report = {"why": str(error), "over_limit": isinstance(error, OverLimit)}
        file.seek(0)
        file.truncate()
        json.dump(report, file)
    os.write(done, b".")


def _run(code: str, tests: str | list[str], pipes: Sequence[int]) -> list[bool]:
    try:
        snippets = split_tests(tests)
    except (SyntaxError, TypeError) as error:
        raise Undecided(f"the tests are not Python source: {_brief(error)}") from None
    if not snippets:
        raise Undecided("there are no tests")
    if not pipes:
        return _run_each(snippets, lambda: vars(candidate.load(code)))
    remote = RemoteCandidate(Channel(pipes[0], pipes[1], holds_tests=True), code, snippets)
    passed = _run_each(snippets, remote.load)
    remote.refuse_redefined_builtins()
    return passed


def _run_each(snippets: list[str], load: Callable[[], Namespace]) -> list[bool]:
    passed, crashes = [], []
    for snippet in snippets:
        try:
            namespace = load()
        except BaseException as error:
            kind = OverLimit if _is_over_limit(error) else Undecided
            raise kind(f"the code does not load: {_brief(error)}") from None
        try:
            exec(compile(snippet, "test", "exec"), namespace)
            passed.append(True)
        except BaseException as error:
            if _is_over_limit(error):
                raise OverLimit(f"a test went over a limit: {_brief(error)}") from None
            passed.append(False)
            if not isinstance(error, AssertionError):
                crashes.append(_brief(error))
    if len(crashes) == len(snippets):
        raise Undecided(f"every test crashed: {crashes[0]}")
    return passed


def _is_over_limit(error: BaseException) -> bool:
    too_large = isinstance(error, OSError) and error.errno == errno.EFBIG
    return too_large or isinstance(error, MemoryError)


def _brief(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:200].removesuffix(": ")
