"""The source files of the user's own code, with every helper that they import."""

import ast
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from solvi_cli.binding.modules import Modules
from solvi_cli.binding.user_code import is_library

_IMPORT = re.compile(rb"import(?![a-z])")


class Sources:
    """Imports are read from the text, so one inside a function that has not run counts too."""

    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self.digests: dict[str, str] = {}  # by path from the spec's folder
        self.texts: dict[Path, bytes] = {}
        self._imports: dict[Path, set[Path]] = {}
        self._reached: dict[str, list[str]] = {}

    def behind(self, modules: Iterable[str]) -> dict[str, str]:
        """The digest of each file that these modules consist of or reach."""
        return {
            file: self.digests[file]
            for module in modules
            for file in self._files_reached_from(module)
        }

    def _files_reached_from(self, module: str) -> list[str]:
        if module not in self._reached:
            reached = set(self._files(module))
            unvisited = list(reached)
            while unvisited:
                found = self._imported_by(unvisited.pop()) - reached
                reached |= found
                unvisited += found
            self._reached[module] = sorted(map(self._name, reached))
        return self._reached[module]

    def _imported_by(self, file: Path) -> set[Path]:
        if file not in self._imports:
            text = file.read_bytes().replace(b"\r\n", b"\n")
            self.texts[file] = text
            self.digests[self._name(file)] = sha256(text).hexdigest()
            nodes = _nodes_up_to_last_import(text)
            self._imports[file] = {found for node in nodes for found in self._named(node, file)}
        return self._imports[file]

    def _named(self, node: ast.AST, file: Path) -> Iterator[Path]:
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from self._files(alias.name)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(file.parents):
            for alias in node.names:
                name = f"{node.module}.{alias.name}" if node.module else alias.name
                if node.level:
                    yield from _files_under(file.parents[node.level - 1], name)
                else:
                    yield from self._files(name)
        elif isinstance(node, ast.Call) and _called(node) in ("import_module", "__import__"):
            match node.args:
                case [ast.Constant(str(name)), *_] if not name.startswith("."):
                    yield from self._files(name)
                case _:  # a computed name could be any module
                    yield from _modules_in(self._modules.folder)

    def _files(self, module: str) -> Iterator[Path]:
        top = module.partition(".")[0]
        if self._modules.is_local(top):
            yield from _files_under(self._modules.folder, module)
        elif top != "solvi_cli" and top not in sys.stdlib_module_names:
            # The user's code found through PYTHONPATH or an editable install.
            file = Path(getattr(sys.modules.get(top), "__file__", None) or "")
            if file.suffix == ".py" and not is_library(str(file)):
                yield from _files_under(file.parents[file.name == "__init__.py"], module)

    def _name(self, file: Path) -> str:
        return os.path.relpath(file, self._modules.folder)


def _nodes_up_to_last_import(text: bytes) -> Iterator[ast.AST]:
    """Parsing costs more than running a module, and imports tend to stand at its top."""
    mentions = [found.end() for found in _IMPORT.finditer(text)]
    cut = text.find(b"\ndef ", mentions[-1]) if mentions else 0
    # A cut inside a string, or after a decorator, does not parse.
    for source in (text[:cut], text) if cut >= 0 else (text,):
        with suppress(SyntaxError, ValueError):  # reported if the module is ever imported
            return ast.walk(ast.parse(source))
    return iter(())


def _called(call: ast.Call) -> str | None:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", None)


def _modules_in(folder: Path) -> Iterator[Path]:
    yield from folder.glob("*.py")
    for package in folder.glob("*/__init__.py"):
        yield from package.parent.rglob("*.py")


def _files_under(folder: Path, module: str) -> Iterator[Path]:
    for name in module.split("."):
        folder = folder / name
        for file in (folder / "__init__.py", folder.with_suffix(".py")):
            if file.is_file():
                yield file
                break
