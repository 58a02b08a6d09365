"""Python values as builtin data and back: copies of plain values, and proxies for the rest.

Whatever has an identity gets a number, which both processes know it by. A list, dict or set that
both hold is kept in step: each message carries the changes since the last.
"""

import sys
from collections.abc import Coroutine, Sequence
from importlib import import_module
from itertools import count
from types import CodeType, FrameType, ModuleType, TracebackType
from typing import Any

from solvi_cli.keys.sandbox.copies import COPIED, Copying, class_named, copying_of, name_of
from solvi_cli.keys.sandbox.proxies import Mirrors, Request, special_methods

# A packed value is one of these, or a tuple that starts with a word for what it holds.
_ATOMS = frozenset({type(None), bool, int, float, str, bytes})
_VALUE_CLASSES = {*COPIED, *map(name_of, _ATOMS - {type(None)}), name_of(object)}
_INTERNALS = (CodeType, FrameType, TracebackType)  # they lead to a test's variables
_OURS = ("tests", "candidate")  # modules that only one side has


class Transfer:
    def __init__(self, request: Request, holds_tests: bool) -> None:
        self._request, self._holds_tests = request, holds_tests
        self._mirrors = Mirrors(request, holds_tests)
        self._fresh = count(int(holds_tests), 2)  # one side's numbers are odd
        self._objects: dict[int, Any] = {}
        self._numbers: dict[int, int] = {}  # by id
        self._lent: set[int] = set()  # the ids of our objects that the other side has proxies for
        # Each container that both sides hold, with its items as of the last message.
        self._in_step: dict[int, tuple[Copying, list[Any]]] = {}
        self._remember(-1, NotImplemented)
        for number, stream in enumerate((sys.stdin, sys.stdout, sys.stderr), -4):
            self._remember(number, stream)  # each side has its own

    def is_lent(self, value: Any) -> bool:
        return id(value) in self._lent

    def pack(self, values: Sequence[Any]) -> Any:
        changes = [*filter(None, map(self._change, list(self._in_step)))]
        packed = self._pack_all(values)
        # Without this, every container ever sent would be compared on every call.
        unused = [*filter(self._forget_if_unused, list(self._in_step))]
        return changes, packed, unused

    def unpack(self, message: Any) -> Sequence[Any]:
        changes, packed, unused = message
        self._mirrors.unpacking = True
        for number, items in changes:
            self._fill(number, self._in_step[number][0], items)
        values = self._unpack_all(packed)
        self._mirrors.unpacking = False
        for number in unused:
            self._forget(number)
        return values

    def _pack(self, value: Any) -> Any:
        if type(value) in _ATOMS:
            return value
        if id(value) in self._numbers:
            return "known", self._numbers[id(value)]
        if type(value) is tuple:
            return "tuple", self._pack_all(value)
        if isinstance(value, _INTERNALS):
            return None
        copying = copying_of(value)
        if copying and not copying.fill:
            return "copy", name_of(type(value)), self._pack_all(copying.arguments(value))
        number = next(self._fresh)
        self._remember(number, value)
        if copying:
            arguments = self._pack_all(copying.arguments(value))
            return (
                "container",
                number,
                name_of(type(value)),
                arguments,
                self._items(number, copying),
            )
        if self._holds_tests and (name := _importable_name(value)):
            return "import", number, name
        self._lent.add(id(value))
        if isinstance(value, type):
            name = value.__module__, value.__name__
            return "class", number, name, self._pack_all(value.__bases__), special_methods(value)
        if isinstance(value, BaseException):
            given = value.__reduce__()[1] if isinstance(value, OSError) else value.args
            return "error", number, self._pack_all([type(value), given, dict(vars(value))])
        proxy = "object", number, self._pack(type(value)), _hash_of(value)
        return ("awaitable", proxy) if isinstance(value, Coroutine) else proxy

    def _unpack(self, packed: Any) -> Any:
        match packed:
            case "known", number:
                pass
            case "tuple", items:
                return tuple(self._unpack_all(items))
            case "copy", name, arguments:
                return self._make(name, arguments)
            case "container", number, name, arguments, items:
                self._remember(number, self._make(name, arguments))
                self._fill(number, COPIED[name], items)
            case "import", number, (module, name) if not self._holds_tests:
                found = import_module(module)
                self._remember(number, getattr(found, name) if name else found)
            case "class", number, name, bases, methods:
                bases = self._unpack_all(bases)
                cls = _harmless_class(*name) or self._mirrors.mirror(name[1], bases, methods)
                self._remember(number, cls)
            case "error", number, parts:
                self._remember(number, _error(*self._unpack_all(parts)))
            case "object", number, cls, known_hash:
                self._remember(number, self._mirrors.proxy(self._unpack(cls), known_hash))
            case "awaitable", proxy:
                return self._mirrors.wait_for(self._unpack(proxy))
            case _:
                return packed
        return self._objects[number]

    def _pack_all(self, values: Sequence[Any]) -> Sequence[Any]:
        if _ATOMS.issuperset(map(type, values)):
            return values
        return [each if type(each) in _ATOMS else self._pack(each) for each in values]

    def _unpack_all(self, packed: Sequence[Any]) -> Sequence[Any]:
        if tuple not in map(type, packed):
            return packed
        return [self._unpack(each) if type(each) is tuple else each for each in packed]

    def _make(self, name: tuple[str, str], arguments: list[Any]) -> Any:
        return COPIED[name].make(class_named(*name), *self._unpack_all(arguments))

    def _items(self, number: int, copying: Copying) -> Sequence[Any]:
        items = copying.items(self._objects[number])
        self._in_step[number] = copying, items
        return self._pack_all(items)

    def _fill(self, number: int, copying: Copying, packed: list[Any]) -> None:
        self._in_step[number] = copying, []  # ahead of the containers in it, to be forgotten first
        assert copying.fill
        copying.fill(self._objects[number], self._unpack_all(packed))
        self._in_step[number] = copying, copying.items(self._objects[number])

    def _change(self, number: int) -> tuple[int, Sequence[Any]] | None:
        copying, before = self._in_step[number]
        now = copying.items(self._objects[number])
        if len(now) == len(before) and all(map(copying.same, now, before)):
            return None
        return number, self._items(number, copying)

    def _remember(self, number: int, value: Any) -> None:
        self._objects[number], self._numbers[id(value)] = value, number

    def _forget_if_unused(self, number: int) -> bool:
        unused = sys.getrefcount(self._objects[number]) <= 2  # the table's, and the argument
        if unused:
            self._forget(number)
        return unused

    def _forget(self, number: int) -> None:
        del self._in_step[number], self._numbers[id(self._objects.pop(number))]


def _importable_name(value: Any) -> tuple[str, str] | None:
    if isinstance(value, ModuleType):
        return value.__name__, ""
    module, name = getattr(value, "__module__", None), getattr(value, "__name__", None)
    if isinstance(module, str) and isinstance(name, str) and module not in _OURS:
        return (module, name) if getattr(sys.modules.get(module), name, None) is value else None
    return None


def _harmless_class(module: str, name: str) -> type | None:
    """The code picks what is looked up, so `eval` or `Popen` must not be found."""
    package = module.partition(".")[0]
    if (package, name) in _VALUE_CLASSES:
        return class_named(package, name)
    if module not in _OURS and (module in sys.modules or package in sys.stdlib_module_names):
        found = getattr(import_module(module), name, None)
        if isinstance(found, type) and issubclass(found, BaseException):
            return found
    return None


def _error(cls: Any, arguments: tuple[Any, ...], attributes: dict[str, Any]) -> BaseException:
    if not issubclass(cls, BaseException):
        raise TypeError(cls)
    # Any other class's constructor may take something else than the `args` that it keeps.
    error = cls(*arguments) if cls.__module__ == "builtins" else cls.__new__(cls, *arguments)
    vars(error).update(attributes)
    return error  # type: ignore[no-any-return]


def _hash_of(value: Any) -> int | None:
    try:
        return hash(value)
    except Exception:
        return None
