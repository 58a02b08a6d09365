"""The names that code computes with, where a table's untyped text would give a wrong result."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterator
from typing import Any


def computed_with(code: str | Callable[..., Any]) -> set[str]:
    """The names that an expression or a function compares, adds or tests, except with text.

    As text, "9" would be greater than "10", and "false" would be true.
    """
    try:
        source = f"(\n{code}\n)" if isinstance(code, str) else inspect.getsource(code)
        tree = ast.parse(textwrap.dedent(source))
    except (OSError, SyntaxError, TypeError):  # there is no source to read
        return set()
    return {
        operand.id
        for node in ast.walk(tree)
        if not any(isinstance(literal.value, str) for literal in _literals(_operands(node)))
        for operand in _operands(node)
        if isinstance(operand, ast.Name)
    }


def _operands(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Compare(ops=[ast.Is() | ast.IsNot()]):
            return []
        case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[members]):
            return [node.left, members] if any(_literals([members, node.left])) else []
        case ast.Compare():
            return [node.left, *node.comparators]
        case ast.BinOp():
            return [node.left, node.right]
        case ast.BoolOp():
            return node.values
        case ast.UnaryOp():
            return [node.operand]
        case ast.If() | ast.IfExp():
            return [node.test]
    return []


def _literals(operands: list[ast.expr]) -> Iterator[ast.Constant]:
    for operand in operands:
        for item in getattr(operand, "elts", [operand]):
            if isinstance(item, ast.Constant):
                yield item
