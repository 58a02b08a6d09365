"""How Python's import system finds, compiles and forgets the modules beside a spec."""

import gc
import importlib
import marshal
import os
import sys
import traceback
import typing
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import MAGIC_NUMBER, cache_from_source, find_spec, module_from_spec, source_hash
from types import CodeType, ModuleType
from typing import TYPE_CHECKING, Any, cast
from weakref import WeakValueDictionary

if TYPE_CHECKING:
    from solvi_cli.binding.modules import Modules

_CHECKED_HASH = (0b11).to_bytes(4, "little")  # a .pyc's flags, as in PEP 552
_MAX_UNCOLLECTED = 2

_packages: "WeakValueDictionary[str, Modules]" = WeakValueDictionary()
_aliases: set[str] = set()
_uncollected: list[str] = []  # closed packages


def register(modules: "Modules") -> None:
    _free_closed_modules()
    _packages[modules.package] = modules
    sys.modules[modules.package] = module_from_spec(_package_spec(modules))
    if _PackageFinder not in sys.meta_path:
        sys.meta_path[:] = [_PackageFinder, *sys.meta_path, _AliasFinder]
    _forget_aliases()
    importlib.invalidate_caches()


def unregister(modules: "Modules") -> None:
    for name in list(sys.modules):
        if name.partition(".")[0] == modules.package:
            modules.unloaded[name] = sys.modules.pop(name)
    if len(modules.unloaded) > 1:  # more than the empty package
        _uncollected.append(modules.package)
    _forget_aliases()


def _free_closed_modules() -> None:
    """A module is a reference cycle, and the collector counts objects, not their sizes.

    A full collection takes longer than a load, so it waits for a second closed spec.
    """
    if len(_uncollected) >= _MAX_UNCOLLECTED:
        _uncollected.clear()
        for clear in getattr(typing, "_cleanups", ()):  # `Optional[Line]` is cached, with its class
            clear()
        gc.collect()


def _package_spec(modules: "Modules") -> ModuleSpec:
    spec = ModuleSpec(modules.package, None, is_package=True)
    spec.submodule_search_locations = [str(modules.folder)]
    return spec


def _forget_aliases() -> None:
    while _aliases:
        sys.modules.pop(_aliases.pop(), None)


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        module.__dict__["__builtins__"] = _packages[module.__name__.partition(".")[0]].builtins
        super().exec_module(module)

    def get_code(self, fullname: str) -> CodeType:
        """Bytecode is checked against the source's hash. Its time would miss a quick edit."""
        source, compiled = self.get_data(self.path), cache_from_source(self.path)
        header = MAGIC_NUMBER + _CHECKED_HASH + source_hash(source)
        with suppress(OSError, EOFError, ValueError):  # absent, or cut short by a full disk
            if (data := self.get_data(compiled)).startswith(header):
                code: CodeType = marshal.loads(data[len(header) :])
                if code.co_filename == self.path:  # else the folder has moved
                    return code
        code = self.source_to_code(source, self.path)
        if not sys.dont_write_bytecode:
            mode = os.stat(self.path).st_mode | 0o200
            self.set_data(compiled, header + marshal.dumps(code), _mode=mode)
        return code


class _PackageFinder:
    """Finds `_solvi_spec_N.rules`."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        top = name.partition(".")[0]
        if (modules := _packages.get(top)) is None:
            return _AliasFinder.find_spec(name, path) if top in _aliases else None
        if name == top:  # a value has outlived its closed spec, and is pickled or imports something
            sys.modules.update(modules.unloaded)
            return _package_spec(modules)
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.origin)
        return spec


class _AliasFinder:
    """Finds plain `rules` for `importlib` and `pickle`, which bypass the import statement.

    It answers only when a spec's own code asks. Python then keeps the alias for everyone, so a
    name that another open spec's folder also has is not found.
    """

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        stack = traceback.walk_stack(sys._getframe())
        callers = (str(frame.f_globals.get("__name__")).partition(".")[0] for frame, _ in stack)
        if (owner := next(filter(None, map(_packages.get, callers)), None)) is None:
            return None
        top, rivals = name.partition(".")[0], [m for m in _packages.values() if not m.unloaded]
        if {modules.folder for modules in rivals if modules.has(top)} != {owner.folder}:
            return None
        full = f"{owner.package}.{name}"
        return ModuleSpec(name, cast(Any, cls), loader_state=full) if find_spec(full) else None

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: Any) -> None:
        sys.modules[module.__name__] = importlib.import_module(module.__spec__.loader_state)
        _aliases.add(module.__name__)
