"""Deciding from Python, on the same path as the command."""

import itertools
import threading
import weakref
from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

from solvi_cli.errors import BadRow
from solvi_cli.models.gateway import Gateway
from solvi_cli.runtime.job import Job
from solvi_cli.spec.loader import Spec, load_spec
from solvi_cli.trace.records import needs_person
from solvi_cli.trace.results import result_of
from solvi_cli.trace.writer import TraceWriter
from solvi_cli.values.codec import Unrecordable, decode
from solvi_cli.values.display import shown
from solvi_cli.values.jsontext import Json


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
    """A spec ready to decide rows, from any number of threads."""

    def __init__(self, spec: Spec, trace: Path | None, questions: Sequence[str] | None) -> None:
        self._spec, self._trace, self._questions = spec, trace, questions
        self._jobs: dict[str, Job] = {}
        self._writers: dict[str, TraceWriter] = {}
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()
        self._view = partial(_python_value, spec)
        self.close = weakref.finalize(self, _close, spec, self._writers)

    def run(self, row: Mapping[str, Any]) -> Result:
        """Search or refine if the spec has that section; otherwise ask."""
        return self._decide("run", row)

    def ask(self, row: Mapping[str, Any]) -> Result:
        return self._decide("ask", row)

    def refine(self, row: Mapping[str, Any]) -> Result:
        return self._decide("refine", row)

    def search(self, row: Mapping[str, Any]) -> Result:
        return self._decide("search", row)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _decide(self, command: str, row: Mapping[str, Any]) -> Result:
        if type(row) is not dict:
            if not isinstance(row, Mapping):
                raise BadRow(f"a row is a dict of inputs, not a {type(row).__name__}")
            row = dict(row)
        if command not in self._jobs:
            self._start(command)
        self._spec.gateway.governor.lift_halt()  # it ends a batch, but a service lives on
        row_id, number = row.get("id"), next(self._numbers)
        decision = self._jobs[command].decide(number if row_id is None else row_id, row)
        if self._trace is not None:
            with self._lock:
                if command not in self._writers:
                    raise ValueError("this spec was closed; load it again")
                decision["hash"] = self._writers[command].append_record(decision)
        if "interrupted" in decision:
            raise KeyboardInterrupt
        result = Result(result_of(decision, with_facts=True, view=self._view))
        result.needs_person = needs_person(decision)
        return result

    def _start(self, command: str) -> None:
        with self._lock:
            job = Job(self._spec, command, self._questions)
            if self._trace is not None and command not in self._writers:
                self._writers[command] = TraceWriter(self._trace, job.header(self._trace))
            self._jobs[command] = job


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
    gateway = Gateway(Path(cache) if cache else None, offline, max_requests, max_cost)
    spec = load_spec(Path(path), gateway)
    return LoadedSpec(spec, Path(trace).absolute() if trace else None, questions)


def _python_value(spec: Spec, tree: Json) -> Any:
    if type(tree) is not dict and type(tree) is not list:
        return tree
    try:
        return decode(tree, spec.linker.modules.find_type)
    except Unrecordable:  # a class defined inside a function has no name to be found by
        return shown(tree)


def _close(spec: Spec, writers: dict[str, TraceWriter]) -> None:
    spec.gateway.close()
    while writers:
        writers.popitem()[1].close()
