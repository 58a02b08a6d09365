"""Whether a name such as `type` or `max` in an expression means Python's builtin or a fact."""

import ast
import builtins
from collections.abc import Iterator

# Given to a method, as in `scores.astype(float)`, these are the builtins. In `rates.get(type)`,
# any other name is a fact.
_CONVERTERS = {"abs", "bool", "dict", "float", "int", "len", "list", "repr", "set", "str", "tuple"}


def used_as_values(tree: ast.AST) -> set[str]:
    """The names that stand anywhere but in the place of a function or a class."""
    code = {leaf for node in ast.walk(tree) for place in _code_in(node) for leaf in _leaves(place)}
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and node not in code}


def _code_in(node: ast.AST) -> Iterator[ast.expr]:
    """The children of `node` that must be functions or classes."""
    match node:
        case ast.Call(func=function, args=arguments, keywords=keywords):
            yield function
            yield from (keyword.value for keyword in keywords if keyword.arg in ("key", "dtype"))
            match function:
                case ast.Name(id="isinstance" | "issubclass"):
                    yield from arguments[1:]
                case ast.Name(id="map" | "filter"):
                    yield from arguments[:1]
                case ast.Attribute():
                    given = [*arguments, *(keyword.value for keyword in keywords)]
                    yield from (arg for arg in given if getattr(arg, "id", None) in _CONVERTERS)
        case ast.Attribute(value=ast.Name(id=name), attr=method):  # such as `str.lower`
            if callable(getattr(getattr(builtins, name, None), method, None)):
                yield node.value
        case ast.Compare(left=left, comparators=others) if any(map(_is_a_class, [left, *others])):
            yield from (left, *others)
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            called = {getattr(leaf, "id", None) for leaf in _called_in(node)} - {None}
            yield from (g.iter for g in node.generators if getattr(g.target, "id", None) in called)


def _called_in(tree: ast.AST) -> Iterator[ast.expr]:
    return (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))


def _is_a_class(node: ast.expr) -> bool:
    match node:
        case ast.Call(func=ast.Name(id="type")) | ast.Attribute(attr="__class__"):
            return True
    return False


def _leaves(node: ast.expr) -> Iterator[ast.expr]:
    """The alternatives in `(int, float)`, `int | float`, `min if low else max` and the like."""
    match node:
        case ast.Tuple(elts=parts) | ast.List(elts=parts) | ast.Set(elts=parts):
            pass
        case ast.Subscript(value=ast.Dict(values=parts)):
            pass
        case ast.BinOp(left=first, right=second) | ast.IfExp(body=first, orelse=second):
            parts = [first, second]
        case _:
            parts = []
            yield node
    for part in parts:
        yield from _leaves(part)
