"""The names that code computes with, where untyped text would give a wrong result."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

Code = str | Callable[..., Any]  # an expression or a function


def computed_with(code: Code) -> set[str]:
    """The names that it compares, adds or tests, except with text.

    As text, "9" would be greater than "10", and "false" would be true.
    """
    return {
        operand.id
        for node in _nodes(code)
        if not any(isinstance(literal.value, str) for literal in _literals(_operands(node)))
        for operand in _operands(node)
        if isinstance(operand, ast.Name)
    }


def tested_for_truth(code: Code) -> set[str]:
    tests = (node for node in _nodes(code) if not isinstance(node, ast.Compare | ast.BinOp))
    return {name.id for node in tests for name in _operands(node) if isinstance(name, ast.Name)}


def ordered_pairs(code: Code) -> Iterator[tuple[str, str]]:
    """The names on either side of each `<`, `<=`, `>` and `>=`."""
    for node in _nodes(code):
        if isinstance(node, ast.Compare):
            for op, (left, right) in zip(
                node.ops, pairwise([node.left, *node.comparators]), strict=True
            ):
                is_order = isinstance(op, ast.Lt | ast.LtE | ast.Gt | ast.GtE)
                if is_order and isinstance(left, ast.Name) and isinstance(right, ast.Name):
                    yield left.id, right.id


def _nodes(code: Code) -> Iterator[ast.AST]:
    try:
        source = f"(\n{code}\n)" if isinstance(code, str) else inspect.getsource(code)
        return ast.walk(ast.parse(textwrap.dedent(source)))
    except (OSError, SyntaxError, TypeError):  # there is no source to read
        return iter(())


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
