"""How code uses a name, for the two places where a wrong kind of value would raise no error."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterator
from typing import Any


def compared_with_literals(tree: ast.AST) -> set[str]:
    """Such as `type` in `type == "refund"`, which cannot mean Python's own."""
    return {
        operand.id
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare) and any(_literals(_operands(node)))
        for operand in _operands(node)
        if isinstance(operand, ast.Name)
    }


def computed_with(code: str | Callable[..., Any]) -> set[str]:
    """The names that an expression or a function compares, adds or tests, with no text beside.

    Were they a table's cells, "9" would be over "10", and "false" would be true.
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
