"""Deciding from Python, on the same path as the command."""

import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypedDict, Unpack

from solvi_cli.models.gateway import Gateway
from solvi_cli.runtime.call import Limits
from solvi_cli.runtime.outcome import needs_person
from solvi_cli.runtime.runtime import NO_LIMITS, Runtime
from solvi_cli.trace.records import Decision
from solvi_cli.trace.results import result_of
from solvi_cli.values.codec import Unrecordable, decode
from solvi_cli.values.display import shown
from solvi_cli.values.jsontext import Json, dumps, loads
from solvi_cli.values.objects import FindType
from solvi_cli.values.sharing import may_show_tag

Row = Mapping[str, Any]
View = Callable[[Json], Any]


class CallLimits(TypedDict, total=False):
    timeout: float | None  # seconds
    max_requests: int | None
    max_cost: float | None


class Result(dict[str, Any]):
    """What the command prints with `--facts`, with Python's own values. Keys are attributes too."""

    __slots__ = ("needs_person",)
    needs_person: bool

    def __getattr__(self, key: str) -> Any:
        try:
            return self[key]
        except KeyError:
            raise AttributeError(key) from None


class LoadedSpec:
    """A spec ready to decide rows, from any number of threads, event loops and forked children."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._view: View = partial(_python_value, runtime.spec.linker.modules.find_type)
        weakref.finalize(self, runtime.close)

    def run(self, row: Row, **limits: Unpack[CallLimits]) -> Result:
        """Search or refine if the spec has that section; otherwise ask."""
        return self._decide("run", row, limits)

    def ask(self, row: Row, **limits: Unpack[CallLimits]) -> Result:
        return self._decide("ask", row, limits)

    def refine(self, row: Row, **limits: Unpack[CallLimits]) -> Result:
        return self._decide("refine", row, limits)

    def search(self, row: Row, **limits: Unpack[CallLimits]) -> Result:
        return self._decide("search", row, limits)

    async def arun(self, row: Row, **limits: Unpack[CallLimits]) -> Result:
        return await self._adecide("run", row, limits)

    async def aask(self, row: Row, **limits: Unpack[CallLimits]) -> Result:
        return await self._adecide("ask", row, limits)

    async def arefine(self, row: Row, **limits: Unpack[CallLimits]) -> Result:
        return await self._adecide("refine", row, limits)

    async def asearch(self, row: Row, **limits: Unpack[CallLimits]) -> Result:
        return await self._adecide("search", row, limits)

    def close(self, grace: float = 0) -> None:
        """Calls under way get `grace` seconds to finish, and then end as outages."""
        self._runtime.close(grace)
        self._view = shown  # so that the spec's modules can be freed

    async def aclose(self, grace: float = 0) -> None:
        await self._runtime.aclose(grace)
        self._view = shown

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _decide(self, command: str, row: Row, limits: CallLimits) -> Result:
        view, within = self._view, Limits(**limits) if limits else NO_LIMITS
        return _result(self._runtime.decide(command, row, within), view)

    async def _adecide(self, command: str, row: Row, limits: CallLimits) -> Result:
        view = self._view
        return _result(await self._runtime.adecide(command, row, Limits(**limits)), view)


def load(
    path: str | PathLike[str] = "spec.yaml",
    *,
    trace: str | PathLike[str] | None = None,
    questions: Sequence[str] | None = None,
    cache: str | PathLike[str] | None = None,
    offline: bool = False,
    max_requests: int | None = None,
    max_cost: float | None = None,
) -> LoadedSpec:
    """Load a spec, or raise `SolviError`. With `trace`, every decision is appended to that file."""
    gateway = Gateway(Path(cache).absolute() if cache else None, offline, max_requests, max_cost)
    return LoadedSpec(Runtime(Path(path), gateway, Path(trace) if trace else None, questions))


def _result(decision: Decision, view: View) -> Result:
    if "interrupted" in decision:
        raise KeyboardInterrupt
    result = Result(result_of(decision, with_facts=True, view=view))
    result.needs_person = needs_person(decision)
    return result


def _python_value(find_type: FindType, tree: Json) -> Any:
    if type(tree) is not dict and type(tree) is not list:
        return tree
    if not may_show_tag(text := dumps(tree)):
        return loads(text)  # the same copy, made more quickly
    try:
        return decode(tree, find_type)
    except Unrecordable:  # a class defined inside a function has no name to be found by
        return shown(tree)
