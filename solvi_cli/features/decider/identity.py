"""What makes a decider the one that a memory's probabilities came from."""

import ast
from hashlib import file_digest
from pathlib import Path
from typing import Any

from solvi_cli.binding.linker import Linker
from solvi_cli.errors import Place
from solvi_cli.values.codec import encode
from solvi_cli.values.jsontext import Json, digest


def decider_name(at: Place) -> str:
    """`team` for a question's own decider, and `team.vote.0` for a member."""
    return ".".join(map(str, [at[1], *at[3:]]))


def code_behind(dotted: str, linker: Linker, at: Place) -> list[str]:
    """Digests of the function's code. Editing a rule that shares its file does not change them."""
    modules, sources = linker.code_at(at)
    _, module = modules.resolve(dotted, at)
    files = sources.behind([module])
    own = f"{module.replace('.', '/')}.py"
    if own in files:
        name = dotted.replace(":", ".").removeprefix(f"{module}.").partition(".")[0]
        source = linker.originals.read(modules.folder / own, Path.read_bytes)
        files[own] = digest(_statements_behind(name, source))
    return sorted(files.values())


def model_identity(linker: Linker, name: str) -> Json:
    settings = linker.sections["models"][name]
    code = code_behind(settings.call, linker, ("models", name, "call")) if settings.call else None
    return [settings.model or name, encode(settings.extra_body), code]


def constant_identity(value: Any) -> str | None:
    """A file given under `with:`, such as a classifier's weights, counts by its content."""
    if not (isinstance(value, Path) and value.is_file()):
        return None
    with value.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _statements_behind(name: str, source: bytes) -> list[str]:
    """The module's statements, less the functions and constants that `name` cannot reach."""
    body = [node for node in ast.parse(source).body if not _is_inert(node)]
    definitions: dict[str | None, list[ast.stmt]] = {}
    for node in body:
        definitions.setdefault(_only_defines(node), []).append(node)
    unvisited = definitions.pop(None, []) + definitions.pop(name, [])
    reached = set()
    while unvisited:
        reached.add(node := unvisited.pop())
        for used in ast.walk(node):
            if isinstance(used, ast.Name):
                unvisited += definitions.pop(used.id, [])
    # The text, not the tree, whose dump differs between versions of Python.
    lines = source.splitlines()
    kept = (lines[_first_line(node) - 1 : node.end_lineno] for node in body if node in reached)
    return [line.decode(errors="replace") for statement in kept for line in statement]


def _is_inert(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _only_defines(node: ast.stmt) -> str | None:
    """The name that a statement binds, if running it can have no other effect."""
    match node:
        case ast.FunctionDef(name=name, decorator_list=[]):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return None if any(isinstance(part, ast.Call) for part in ast.walk(node)) else name
    return None


def _first_line(node: ast.stmt) -> int:
    return min(item.lineno for item in [node, *getattr(node, "decorator_list", ())])
