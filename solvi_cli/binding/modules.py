"""A spec's own Python modules, loaded apart from every other spec's."""

import builtins
import importlib
import itertools
import sys
import traceback
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from solvi_cli.binding import import_hooks
from solvi_cli.errors import Place, SpecError, describe, suggest
from solvi_cli.values.objects import SPEC_PACKAGE

_numbers = itertools.count(1)


class Modules:
    """`rules` in the spec's folder becomes `_solvi_spec_N.rules`, and so does its `import rules`.

    Nothing is added to `sys.path`, so a spec's `calendar.py` shadows nothing for anyone else.
    """

    def __init__(self, folder: Path, tag: str, by_tag: Mapping[str, "Modules"]) -> None:
        """`by_tag` has every folder that the spec draws on. Its own has the empty tag."""
        self.folder = folder
        self.package = f"{SPEC_PACKAGE}{next(_numbers)}_{tag}".removesuffix("_")
        self._by_tag = by_tag
        self.builtins = {**vars(builtins), "__import__": self._import}
        self._local: dict[str, bool] = {}
        self._import_once = cache(importlib.import_module)
        self.unloaded: dict[str, ModuleType] = {}  # taken out of `sys.modules` by `close`
        import_hooks.register(self)

    def close(self) -> None:
        """Let the modules be freed once nothing else uses them."""
        self._import_once.cache_clear()
        import_hooks.unregister(self)

    def is_local(self, name: str) -> bool:
        top = name.partition(".")[0]
        if top not in self._local:
            # As in Python itself, a folder without __init__.py yields to an installed package.
            self._local[top] = self.has(top) or (
                (self.folder / top).is_dir() and find_spec(top) is None
            )
        return self._local[top]

    def has(self, name: str) -> bool:
        path = self.folder / name
        return path.with_suffix(".py").is_file() or (path / "__init__.py").is_file()

    def resolve(self, dotted: str, at: Place) -> tuple[Any, str]:
        """The object at a dotted path, and the name of the module that holds it."""
        names = dotted.replace(":", ".").split(".")
        if len(names) < 2 or not all(map(str.isidentifier, names)):
            raise SpecError(
                f"'{dotted}' is not a dotted path; write module.function, or use `expr:`", at
            )
        found: Any = self._load(names[0], at)
        if found is None:
            here = [path.stem for path in self.folder.glob("*.py")]
            hint = suggest(names[0], [*here, "solvi_cli"]) if here else ""
            raise SpecError(
                f"cannot import '{dotted}': there is no {names[0]}.py beside the spec, "
                f"and no such package is installed{hint}",
                at,
            )
        module = names[0]
        for count, name in enumerate(names[1:], 2):
            parent, path = found, ".".join(names[:count])
            found = getattr(parent, name, None)
            if found is None and hasattr(parent, "__path__"):
                found = self._load(path, at)
            if found is None:
                public = getattr(parent, "__all__", dir(parent))
                hint = suggest(name, (known for known in public if not known.startswith("_")))
                owner = path.rpartition(".")[0]
                raise SpecError(f"cannot import '{dotted}': {owner} has no '{name}'{hint}", at)
            if isinstance(found, ModuleType):
                module = path
        return found, module

    def find_type(self, name: str) -> type | None:
        """A class named in stored data, among the modules that are already loaded."""
        module, _, qualified = name.partition(":")
        tag, _, inside = module.rpartition("/")
        if (owner := self._by_tag.get(tag)) is None:
            return None
        local = f"{owner.package}.{inside}"
        found: Any = sys.modules.get(local) or owner.unloaded.get(local) or sys.modules.get(module)
        for step in qualified.split("."):
            found = getattr(found, "__dict__", {}).get(step)
        return found if isinstance(found, type) else None

    def _load(self, name: str, at: Place) -> ModuleType | None:
        full = f"{self.package}.{name}" if self.is_local(name) else name
        try:
            return self._import_once(full)
        except (Exception, SystemExit) as error:
            if isinstance(error, ModuleNotFoundError) and error.name == full:
                return None
            why = describe(error).replace(f"{self.package}.", "")
            raise SpecError(f"importing {name} failed{self._where(error)}: {why}", at) from None

    def _where(self, error: BaseException) -> str:
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if (path := Path(frame.filename)).is_relative_to(self.folder):
                return f" at {path.relative_to(self.folder)}:{frame.lineno}"
        return ""

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        # C code that imports on its own behalf (strptime does) passes an empty list here.
        if level or fromlist == [] or not self.is_local(name):
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self.package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self.package}.{name.partition('.')[0]}"]
