"""The script that `test_results` starts. It uses the standard library alone."""

import ast
import json
import os
import random
import resource
import sys
from types import ModuleType
from typing import Any

MAX_FILE_BYTES = 16_000_000


def split_tests(tests: str | list[str]) -> list[str]:
    """One snippet for each test, with the set-up that it needs."""
    if not isinstance(tests, str):
        return [with_calls(snippet) for snippet in tests]
    body = ast.parse(tests).body
    setup = [ast.unparse(node) for node in body if not isinstance(node, ast.Assert)]
    snippets, seen = [], 0
    for node in body:
        if isinstance(node, ast.Assert):
            snippets.append("\n".join([*setup[:seen], ast.unparse(node)]))
        else:
            seen += 1
    snippets += ["\n".join([*setup, call]) for call in calls(body)]
    has_assert = any(isinstance(node, ast.Assert) for top in body for node in ast.walk(top))
    return snippets or [tests] * has_assert


def calls(body: list[ast.stmt]) -> list[str]:
    functions = [node.name for node in body if isinstance(node, ast.FunctionDef)]
    return [f"{name}()" for name in functions if name.startswith("test")]


def with_calls(snippet: str) -> str:
    """A snippet that only defines a test, or only states a comparison, must not pass for free."""
    body = ast.parse(snippet).body
    match body[-1:]:
        case []:
            raise SyntaxError("a test is empty")
        case [ast.Expr(ast.Compare() | ast.BoolOp() | ast.UnaryOp() as claim)]:
            body[-1] = ast.Assert(claim)
    return "\n".join([*map(ast.unparse, body), *calls(body)])


def brief(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:200].removesuffix(": ")


def run_tests(code: str, tests: str | list[str]) -> dict[str, Any]:
    try:
        snippets = split_tests(tests)
    except (SyntaxError, TypeError) as error:
        return {"why": f"the tests are not Python source: {brief(error)}"}
    if not snippets:
        return {"why": "there are no tests"}
    errors: list[BaseException | None] = []
    for snippet in snippets:
        module = sys.modules["candidate"] = ModuleType("candidate")
        random.seed(0)
        try:
            exec(compile(code, "candidate", "exec"), vars(module))
        except BaseException as error:
            return {"why": f"the code does not load: {brief(error)}"}
        try:
            exec(compile(snippet, "test", "exec"), vars(module))
            errors.append(None)
        except BaseException as error:
            errors.append(error.with_traceback(None))
    crashes = [error for error in errors if not isinstance(error, AssertionError | None)]
    if len(crashes) == len(errors):
        return {"why": f"every test crashed: {brief(crashes[0])}"}
    return {"passed": [error is None for error in errors]}


def main() -> None:
    with open(int(sys.argv.pop()), "r+", encoding="utf-8") as exchange:
        job = json.load(exchange)
        for limit, most in (
            (resource.RLIMIT_AS, job["megabytes"] * 2**20),
            (resource.RLIMIT_CPU, int(job["seconds"]) + 2),  # in case the parent is killed
            (resource.RLIMIT_FSIZE, MAX_FILE_BYTES),
            (resource.RLIMIT_CORE, 0),
        ):
            ceiling = resource.getrlimit(limit)[1]
            allowed = most if ceiling == resource.RLIM_INFINITY else min(most, ceiling)
            resource.setrlimit(limit, (allowed, allowed))
        report = run_tests(job["code"], job["tests"])
        exchange.seek(0)
        exchange.truncate()
        json.dump(report, exchange)
    os._exit(0)  # without waiting for threads that the code left running


if __name__ == "__main__":
    main()
