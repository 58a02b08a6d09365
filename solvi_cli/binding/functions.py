"""Wiring a function or an expression to facts, by the names of its parameters."""

import ast
import builtins
import inspect
import symtable
import sys
from collections.abc import Callable, Collection, Container, Iterator
from functools import partial
from inspect import Parameter
from types import SimpleNamespace
from typing import Any, get_type_hints

from solvi_cli.engine.call import Argument
from solvi_cli.errors import Place, SpecError, suggest
from solvi_cli.function_settings import FunctionSettings
from solvi_cli.waiting.threads import LimitedCalls

_BUILTINS = vars(builtins)
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def expression_function(
    settings: FunctionSettings, facts: Container[str], subject: str | None, at: Place
) -> Callable[..., Any]:
    """A function whose parameters are the expression's free names, `subject` first."""
    source = settings.expr or ""
    body = f"(\n{source}\n)" if source.strip() else ""

    def is_parameter(name: str) -> bool:
        if name not in _BUILTINS or name in facts or name in (*settings.reads, *settings.with_):
            return True
        if source.count(name) == source.count(f"{name}("):  # only called, so no need to parse
            return False
        from solvi_cli.binding.builtin_names import used_as_values

        return name in used_as_values(ast.parse(body, mode="eval"))

    try:
        names = _free_names(symtable.symtable(f"lambda: {body}", "<expr>", "eval"))
        wanted = filter(is_parameter, names)
        parameters = ", ".join(dict.fromkeys([subject, *wanted] if subject else wanted))
        function: Callable[..., Any] = eval(f"lambda {parameters}: {body}", {})
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        why = error.msg if isinstance(error, SyntaxError) else "it is nested too deeply"
        raise SpecError(f"`{source[:200]}` is not a Python expression: {why}", at) from None
    return function


def _free_names(scope: symtable.SymbolTable) -> Iterator[str]:
    yield from (symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global())
    for inner in scope.get_children():
        yield from _free_names(inner)


def wire(
    function: Callable[..., Any], settings: FunctionSettings, subject: str | None, at: Place
) -> Iterator[tuple[Parameter, Argument]]:
    """Where each parameter's value comes from."""
    label = settings.call or "the expression"
    parameters = _parameters(function, subject, label, at)
    named = {p.name: p for p in parameters if p.kind not in _VARIADIC}
    if settings.reads or settings.with_:
        open_ended = any(p.kind is p.VAR_KEYWORD for p in parameters)
        named |= _further_keywords(named, open_ended, settings, label, at)
    if subject and subject not in named:
        if not named:
            raise SpecError(f"{label} needs a first parameter, for the {subject}", at)
        subject = next(iter(named))
    for name, parameter in named.items():
        keyword = name if parameter.kind is parameter.KEYWORD_ONLY else None
        if name == subject:
            yield parameter, Argument(keyword, subject=True)
        elif name in settings.with_:
            yield parameter, Argument(keyword, value=settings.with_[name])
        elif name in settings.reads or parameter.default is parameter.empty:
            optional = parameter.default is not parameter.empty
            fact = settings.reads.get(name, name)
            yield parameter, Argument(keyword, fact, optional, value=parameter.default)
        elif not (keyword and label.startswith("solvi_cli.")):  # no row may lift our own limits
            yield parameter, Argument(keyword, name, optional=True, value=parameter.default)


def _further_keywords(
    named: Collection[str], open_ended: bool, settings: FunctionSettings, label: str, at: Place
) -> dict[str, Parameter]:
    """The names under `reads` and `with` that only a function's `**keywords` can take."""
    further = {}
    for key, given in (("reads", settings.reads), ("with", settings.with_)):
        for name in (name for name in given if name not in named):
            if not (open_ended and name.isidentifier()):
                raise SpecError(
                    f"{label} has no parameter '{name}'{suggest(name, named)}", (*at, key, name)
                )
            further[name] = Parameter(name, Parameter.KEYWORD_ONLY)
    if twice := settings.reads.keys() & settings.with_.keys():
        raise SpecError(f"'{min(twice)}' is in both `reads` and `with`; keep one", (*at, "with"))
    return further


def _parameters(
    function: Callable[..., Any], subject: str | None, label: str, at: Place
) -> list[Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        if subject and callable(function):  # such as `builtins.int`
            return [Parameter(subject, Parameter.POSITIONAL_ONLY)]
        raise SpecError(
            f"{label} is not a function with named parameters; wrap it in one, or use `expr:`", at
        ) from None


def annotation_of(function: Callable[..., Any], parameter: Parameter) -> Any:
    """The parameter's type, or Any. One that cannot be resolved leaves the others usable."""
    hint = parameter.annotation
    if hint is parameter.empty:
        return Any
    if type(hint) is type:
        return hint
    defined = inspect.unwrap(function.func if isinstance(function, partial) else function)
    module = sys.modules.get(getattr(defined, "__module__", ""))
    alone = SimpleNamespace(__annotations__={"hint": hint})
    try:
        # With separate locals, `typing` does not reuse what a name meant in another spec.
        hints = get_type_hints(alone, vars(module) if module else {}, {}, include_extras=True)
    except Exception:
        return Any
    return hints["hint"]


def guarded(function: Callable[..., Any], timeout: float | None) -> Callable[..., Any]:
    """`function` as a plain blocking call that raises TimeoutError past its `timeout`."""
    if inspect.iscoroutinefunction(function):
        from solvi_cli.waiting.loops import user_loop

        return lambda *args, **named: user_loop.run(partial(function, *args, **named), timeout)
    if _may_give_coroutine(function):
        function = partial(_awaiting, function, timeout)
    if timeout is None:
        return function
    calls = LimitedCalls()
    return lambda *args, **named: calls.start(partial(function, *args, **named)).result(timeout)


def _may_give_coroutine(function: Callable[..., Any]) -> bool:
    """As a plain decorator around an `async def` does, or an object whose `__call__` is one."""
    if not inspect.isfunction(function):
        return inspect.iscoroutinefunction(type(function).__call__)
    return hasattr(function, "__wrapped__") and inspect.iscoroutinefunction(
        inspect.unwrap(function)
    )


def _awaiting(
    function: Callable[..., Any], timeout: float | None, /, *args: Any, **named: Any
) -> Any:
    from solvi_cli.waiting.loops import user_loop

    result = function(*args, **named)
    return user_loop.run(lambda: result, timeout) if inspect.isawaitable(result) else result
