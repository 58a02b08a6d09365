"""A user's function together with where each of its arguments comes from."""

import builtins
from collections.abc import Callable
from functools import lru_cache
from types import FunctionType
from typing import Any

import msgspec

from solvi_cli.values.copying import IMMUTABLE, private_copy

_NONE = frozenset[str]()


class Argument(msgspec.Struct, frozen=True):
    """A fact (with `value` as its default if `optional`), the caller's subject, or a constant."""

    keyword: str | None = None  # None: passed by position
    fact: str | None = None
    optional: bool = False
    subject: bool = False
    value: Any = None


class Call:
    """`invoke(facts)`, or `invoke(facts, subject)` for a function of a candidate or a reply."""

    __slots__ = ("arguments", "doc", "function", "invoke", "optional", "reads", "waits")

    def __init__(
        self,
        function: Callable[..., Any],
        arguments: tuple[Argument, ...],
        waits: bool = False,
        doc: str | None = None,
    ) -> None:
        self.function = function
        self.arguments = arguments
        self.waits = waits  # on something outside, to judge by its `timeout` or its `async`
        self.doc = doc
        is_optional: dict[str, bool] = {}
        for arg in arguments:
            if arg.fact:
                is_optional[arg.fact] = arg.optional and is_optional.get(arg.fact, True)
        self.reads = tuple(is_optional)
        self.optional = frozenset(filter(is_optional.get, is_optional)) or _NONE
        self.invoke: Callable[..., Any] = self._compile()

    def source(self, scope: dict[str, Any], fact_source: Callable[[Argument], str]) -> str:
        """This call as a Python expression, whose function and constants are put into `scope`."""
        sources = []
        for arg in self.arguments:
            if arg.subject:
                text = "subject"
            elif arg.fact:
                text = fact_source(arg)
            elif type(arg.value) in IMMUTABLE:
                text = name_in(scope, arg.value)
            else:
                text = f"{name_in(scope, private_copy)}({name_in(scope, arg.value)})"
            sources.append(f"{arg.keyword}={text}" if arg.keyword else text)
        return f"{name_in(scope, self.function)}({', '.join(sources)})"

    def source_reading(self, facts: str, scope: dict[str, Any]) -> str:
        """`source`, with the facts taken from the mapping that has the name `facts`."""

        def look_up(arg: Argument) -> str:
            if arg.optional:
                return f"{facts}.get({name_in(scope, arg.fact)}, {name_in(scope, arg.value)})"
            return f"{facts}[{name_in(scope, arg.fact)}]"

        return self.source(scope, look_up)

    def _compile(self) -> Any:
        # Building keyword dicts for each row would cost more than most users' functions do.
        scope: dict[str, Any] = {}
        source = f"def invoke(facts, subject=None): return {self.source_reading('facts', scope)}"
        return function_from(source, scope)


def name_in(scope: dict[str, Any], value: Any) -> str:
    """Put `value` into the scope of generated code, and give the name to write for it."""
    name = f"_{len(scope)}"
    scope[name] = value
    return name


def function_from(source: str, scope: dict[str, Any]) -> Callable[..., Any]:
    """The function that generated code defines, with `scope` as its globals."""
    model = _defined(source)
    scope["__builtins__"] = builtins  # where a C function that it calls looks for `__import__`
    # A copy of the code, since Python tunes code to the globals and functions that it meets.
    return FunctionType(model.__code__.replace(), scope, None, model.__defaults__)


@lru_cache(maxsize=256)  # most calls, and the searches of most rows, differ in their scope alone
def _defined(source: str) -> FunctionType:
    defined: dict[str, FunctionType] = {}
    exec(source, {}, defined)
    return defined.popitem()[1]
