"""Tests as users write them, cut into snippets that each pass if they raise nothing."""

import ast
from collections.abc import Iterator

from solvi_cli.errors import Undecided


def split_tests(tests: str | list[str]) -> list[str]:
    """One snippet for each test, with the set-up that it needs."""
    if not isinstance(tests, str):
        return [_with_calls(snippet) for snippet in tests]
    body = _parse(tests)
    setup = [ast.unparse(node) for node in body if not isinstance(node, ast.Assert)]
    snippets, seen = [], 0
    for node in body:
        if isinstance(node, ast.Assert):
            snippets.append("\n".join([*setup[:seen], ast.unparse(node)]))
        else:
            seen += 1
    snippets += ["\n".join([*setup, call]) for call in _calls(body)]
    return snippets or [_with_calls(tests)] * _holds(body, ast.Assert)


def _parse(source: str) -> list[ast.stmt]:
    # The code's names are there anyway, and through `*` it could replace those of the tests.
    return [n for n in ast.parse(source).body if ast.unparse(n) != "from candidate import *"]


def _with_calls(snippet: str) -> str:
    """A snippet that only defines a test, or only states a comparison, must not pass for free."""
    body = _parse(snippet)
    match body[-1:]:
        case []:
            raise SyntaxError("a test is empty")
        case [ast.Expr(ast.Compare() | ast.BoolOp() | ast.UnaryOp() as claim)]:
            body[-1] = ast.Assert(claim)
    calls = list(_calls(body))
    running = [node for node in body if not _is_put_off(node)]
    if _holds(body, ast.Assert) and not (calls or _holds(running, ast.Assert, ast.Call)):
        raise Undecided("the tests' assertions are in code that nothing calls")
    return "\n".join([*map(ast.unparse, body), *calls])


def _holds(body: list[ast.stmt], *kinds: type[ast.AST]) -> bool:
    return any(isinstance(node, kinds) for top in body for node in ast.walk(top))


def _is_put_off(node: ast.stmt) -> bool:
    is_definition = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
    return is_definition or ast.unparse(node).startswith("if __name__ == '__main__'")


def _calls(body: list[ast.stmt], owner: str = "") -> Iterator[str]:
    """A statement that runs each test function, and each test method."""
    for node in body:
        match node:
            case ast.FunctionDef(name) if name.startswith("test"):
                yield f"{owner}{name}()"
            case ast.AsyncFunctionDef(name) if name.startswith("test"):
                yield f"__import__('asyncio').run({owner}{name}())"
            case ast.ClassDef(name, bases) if "TestCase" in " ".join(map(ast.unparse, bases)):
                methods = (getattr(member, "name", "") for member in node.body)
                yield from (f"{name}({m!r}).debug()" for m in methods if m.startswith("test"))
            case ast.ClassDef(name) if name.startswith("Test"):
                yield from _calls(node.body, f"{name}().")
