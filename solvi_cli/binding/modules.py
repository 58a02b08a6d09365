"""A spec's own Python modules, loaded apart from every other spec's."""

import builtins
import importlib
import itertools
import sys
import traceback
from collections.abc import Sequence
from functools import cache, cached_property
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, module_from_spec, source_hash
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, ClassVar, cast

from solvi_cli.errors import Place, SpecError, describe, suggest
from solvi_cli.values.objects import SPEC_PACKAGE

_numbers = itertools.count(1)


class Modules:
    """`rules` in the spec's folder becomes `_solvi_spec_N.rules`, and so does its `import rules`.

    Nothing is added to `sys.path`, so a spec's `calendar.py` shadows nothing for anyone else.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.package = f"{SPEC_PACKAGE}{next(_numbers)}"
        self.builtins = {**vars(builtins), "__import__": self._import}
        self._local: dict[str, bool] = {}
        self._import_once = cache(importlib.import_module)
        root = ModuleSpec(self.package, None, is_package=True)
        root.submodule_search_locations = [str(folder)]
        sys.modules[self.package] = module_from_spec(root)
        _Finder.packages[self.package] = self
        if _Finder not in sys.meta_path:
            sys.meta_path[:] = [_Finder, *sys.meta_path, _by_name]
        _by_name.forget()
        importlib.invalidate_caches()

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
        found: Any = sys.modules.get(f"{self.package}.{module}") or sys.modules.get(module)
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


class _Loader(SourceFileLoader):
    """Stamps a .pyc with its source's hash: a time and a size would miss a quick edit."""

    def exec_module(self, module: ModuleType) -> None:
        owner = _Finder.packages[module.__name__.partition(".")[0]]
        module.__dict__["__builtins__"] = owner.builtins
        super().exec_module(module)

    def get_code(self, fullname: str) -> CodeType | None:
        try:
            return super().get_code(fullname)
        except (EOFError, ValueError):  # a full disk cut the .pyc short
            return self.source_to_code(self._source, self.path)

    def get_data(self, path: str) -> bytes:
        if path == self.path:
            return self._source
        data = super().get_data(path)
        ignores_stamps = str(path).endswith(".pyc") and any(data[4:8])  # as its flags say
        return b"" if ignores_stamps else data

    def path_stats(self, path: str) -> dict[str, int]:
        return {"mtime": int.from_bytes(source_hash(self._source)), "size": len(self._source)}

    @cached_property
    def _source(self) -> bytes:
        """Read once, so that the stamp is that of the very text that is compiled."""
        return Path(self.path).read_bytes()


class _Finder:
    packages: ClassVar[dict[str, Modules]] = {}

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if (top := name.partition(".")[0]) not in cls.packages:
            return _by_name.find_spec(name, path) if top in _by_name.aliases else None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.origin)
        return spec


class _ByName:
    """Python's last resort, for `importlib` and `pickle`, which go round the import statement.

    It serves a spec's own code alone. The alias that Python then keeps is seen by all, so a name
    that another spec's folder also has stays unknown.
    """

    def __init__(self) -> None:
        self.aliases: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        top, specs = name.partition(".")[0], dict(_Finder.packages)
        stack = traceback.walk_stack(sys._getframe())
        callers = (str(frame.f_globals.get("__name__")) for frame, _ in stack)
        owner = next(filter(None, (specs.get(caller.split(".")[0]) for caller in callers)), None)
        if owner is None or {m.folder for m in specs.values() if m.has(top)} != {owner.folder}:
            return None
        full = f"{owner.package}.{name}"
        return ModuleSpec(name, cast(Any, self), loader_state=full) if find_spec(full) else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        sys.modules[module.__name__] = importlib.import_module(module.__spec__.loader_state)
        self.aliases.add(module.__name__)

    def forget(self) -> None:
        while self.aliases:
            sys.modules.pop(self.aliases.pop(), None)


_by_name = _ByName()
