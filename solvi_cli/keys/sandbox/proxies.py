"""Objects that stay in one process, and are used from the other through a proxy."""

import operator
from collections.abc import Callable, Iterable, Mapping, Set
from functools import cache
from typing import Any

# (target, operation, *arguments, **keywords) -> what the target's process answers
Request = Callable[..., Any]


def _dunders(names: str) -> set[str]:
    return {f"__{name}__" for name in names.split()}


_ARITHMETIC = "add sub mul matmul truediv floordiv mod divmod pow and or xor lshift rshift"
_SPECIAL = _dunders(
    "call get len iter reversed next contains getitem setitem delitem enter exit aiter anext "
    "aenter aexit bool str repr format bytes fspath int float complex index round abs neg pos "
    "invert eq ne lt le gt ge"
) | {f"__{side}{name}__" for name in _ARITHMETIC.split() for side in ("", "r", "i")}
# With these a test measures a result against what it expects, so the code must not answer them.
_MEASURES = {name: getattr(operator, name) for name in _dunders("eq ne lt le gt ge sub")}
_MEASURES |= {"__rsub__": lambda right, left: left - right, "__isub__": operator.sub}
_PLAIN_TYPES = (int, float, str, bytes, tuple, list, dict, frozenset, set)
_DESCRIPTIVE = _dunders("name qualname doc module")


class Proxy:
    """The base of each class that mirrors one in the other process."""


def is_proxy(value: Any) -> bool:
    return issubclass(value if isinstance(value, type) else type(value), Proxy)


def special_methods(cls: type) -> list[str]:
    defined = {name for base in cls.__mro__ for name, method in vars(base).items() if method}
    return sorted(_SPECIAL & defined)


class Mirrors:
    """Makes the classes of proxies, so that `isinstance` and `except` work as they do at home."""

    def __init__(self, request: Request, holds_tests: bool) -> None:
        self._request, self._holds_tests = request, holds_tests
        self._hashes: dict[int, int | None] = {}  # by a proxy's id
        self._of_shared_classes: dict[type, type] = {}
        self.unpacking = False
        attributes = _dunders("getattr setattr delattr")
        self._attributes = {name: self._forward(name) for name in attributes}
        methods = {name: self._forward(name) for name in _dunders("call iter len getitem contains")}
        self._metaclass = type(
            "Mirror", (type,), {**methods, **self._attributes, "__bool__": lambda _: True}
        )

    def mirror(self, name: str, bases: Iterable[type], methods: Iterable[str]) -> type:
        bases = list(bases)
        parents = [base for base in bases if is_proxy(base) or issubclass(base, BaseException)]
        members: dict[str, Any] = {each: self._forward(each) for each in _SPECIAL & {*methods}}
        members["__getattr__"] = self._attributes["__getattr__"]
        members["__hash__"] = lambda proxy: self._hash(proxy)
        if not any(issubclass(parent, BaseException) for parent in parents):
            members |= self._attributes
            members["__doc__"] = property(lambda proxy: proxy.__getattr__("__doc__"))
        if plain := [base for base in bases if base not in parents and base is not object]:
            members["__class__"] = plain[0]  # `isinstance` then takes a namedtuple for a tuple
        if not any(map(is_proxy, parents)):
            parents.append(Proxy)
        return self._metaclass(name, tuple(parents), members)  # type: ignore[no-any-return]

    def proxy(self, cls: type, known_hash: int | None) -> Any:
        if not is_proxy(cls):  # a class that both processes have, such as StringIO
            if cls not in self._of_shared_classes:
                self._of_shared_classes[cls] = self.mirror(
                    cls.__name__, [cls], special_methods(cls)
                )
            cls = self._of_shared_classes[cls]
        proxy: Any = object.__new__(cls)
        self._hashes[id(proxy)] = known_hash
        return proxy

    async def wait_for(self, coroutine: Any) -> Any:
        return self._request(coroutine, "await")

    def _hash(self, proxy: Any) -> int:
        if (known := self._hashes.get(id(proxy))) is None:
            raise TypeError(f"unhashable type: {type(proxy).__name__!r}")
        return known

    def _forward(self, operation: str) -> Callable[..., Any]:
        measure = _MEASURES.get(operation)

        def method(proxy: Any, /, *arguments: Any, **keywords: Any) -> Any:
            if measure and self.unpacking:  # no call can be made while a set is being rebuilt
                return NotImplemented
            if measure and self._holds_tests and not is_proxy(arguments[0]):
                plain = self._request(proxy, "plain")
                return plain if plain is NotImplemented else measure(plain, arguments[0])
            try:
                return self._request(proxy, operation, *arguments, **keywords)
            except StopIteration as error:
                if operation == "__next__" or not self._holds_tests:
                    raise
                # It would end a test's `all(map(...))` early, as a pass.
                raise RuntimeError("the code raised StopIteration") from error

        return method


def perform(target: Any, operation: str, arguments: Any, keywords: Any, guarded: bool) -> Any:
    """What a proxy asked for. The tests' objects are `guarded`, so that the code cannot roam."""
    if operation == "plain":
        return _plain(target)
    if operation == "await":
        return _event_loop().run_until_complete(target)
    if operation in ("__getattr__", "__setattr__", "__delattr__"):
        if guarded and not _is_open(target, operation, arguments[0]):
            raise AttributeError(f"{arguments[0]!r} of a test's object is not open to the code")
        use = {"__getattr__": getattr, "__setattr__": setattr, "__delattr__": delattr}[operation]
        return use(target, *arguments)  # type: ignore[operator]
    if operation == "__call__":
        return target(*arguments, **dict(keywords or ()))
    if operation not in _SPECIAL or not hasattr(type(target), operation):
        raise TypeError(f"{type(target).__name__!r} object does not support {operation}")
    return getattr(type(target), operation)(target, *arguments)


def _is_open(target: Any, operation: str, name: str) -> bool:
    if type(name) is not str or name.startswith("__") or "mock" in name:
        return operation == "__getattr__" and type(name) is str and name in _DESCRIPTIVE
    if type(target).__module__ == "tests":
        return True
    return operation == "__getattr__" and not name.startswith("_")


def _plain(value: Any) -> Any:
    """The builtin value that this one stands for, as a namedtuple does for a tuple."""
    for base in _PLAIN_TYPES:
        if isinstance(value, base):
            return str.__str__(value) if base is str else base(value)  # type: ignore[arg-type]
    if isinstance(value, Mapping | Set):
        return dict(value) if isinstance(value, Mapping) else set(value)
    return NotImplemented


@cache
def _event_loop() -> Any:
    import asyncio

    return asyncio.new_event_loop()
