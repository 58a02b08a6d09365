"""An erasure from end to end: find the rows, clear the other stores, then rewrite the traces."""

from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from solvi_cli.erasure import stores
from solvi_cli.erasure.leftovers import leftovers
from solvi_cli.erasure.memories import memory_files
from solvi_cli.erasure.scope import Scope
from solvi_cli.errors import Exit, Outage, SolviError, suggest
from solvi_cli.trace.erasing import Erasable, Rewrite
from solvi_cli.trace.in_flight import wait_for_rows
from solvi_cli.trace.opening import is_trace
from solvi_cli.trace.records import Decision
from solvi_cli.trace.verification import Problem

_MOST_LISTED = 100


@dataclass
class ErasureReport:
    erased: int = 0  # decisions
    corrections: int = 0
    in_stores: dict[str, int] = field(default_factory=dict)
    records: list[str] = field(default_factory=list)  # of the erased decisions
    near_matches: list[str] = field(default_factory=list)  # records that stay
    searched: list[str] = field(default_factory=list)
    remaining: list[str] = field(default_factory=list)  # where the data is, or may yet be
    notes: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)  # of the chains, as they were found

    @property
    def ok(self) -> bool:
        """A damaged line may hold the data, and nobody can tell."""
        return not (self.problems or self.remaining)

    @property
    def exit_code(self) -> Exit:
        return Exit.DECIDED if self.ok else Exit.GATE_FAILED


class Erasure:
    def __init__(self, scope: Scope) -> None:
        paths = scope.traces.paths
        for path in paths:
            if not path.is_file() or (path.stat().st_size and not is_trace(path)):
                raise SolviError(f"{path} is not a trace; nothing was erased")
        self._scope, self._report = scope, ErasureReport()
        self._rewrites = [
            Rewrite(path, [other for other in paths if other != path], scope.headers)
            for path in sorted(paths, key=Path.resolve)  # the order in which they are locked
        ]
        # Corrections and the like, by the record that they are about.
        self._about: dict[str, list[tuple[Rewrite, Erasable]]] = {}
        self._fields: set[str] = set()
        self._erased_by: set[str] = set()  # the fields that earlier erasures named

    def rehearse(self) -> ErasureReport:
        """What is to be erased from the traces. Changes nothing."""
        self._search(to_the_end=True)
        self._require_known_fields()
        return self._finished_report()

    def run(self, by: str | None, wait: float = 0) -> ErasureReport:
        """Rows in flight get `wait` seconds to be recorded first."""
        try:
            self._wait_for_rows(wait)
            with ExitStack() as stack:
                for rewrite in self._rewrites:
                    stack.enter_context(rewrite.alone())
                self._prepare()
                for rewrite in self._rewrites:
                    stack.enter_context(rewrite.without_writers())
                self._commit(by)
        except OSError as error:
            where = error.filename or self._scope.traces
            raise Outage(f"cannot erase from {where}: {error.strerror}; run this again") from None
        return self._finished_report()

    def _wait_for_rows(self, seconds: float) -> None:
        self._report.remaining += (
            f"rows that began earlier are still being decided for {trace}, and will be "
            "recorded; run this again"
            for trace in wait_for_rows(list(self._scope.traces.paths), seconds)
        )

    def _prepare(self) -> None:
        self._search(to_the_end=False)
        self._require_known_fields()
        for rewrite in self._rewrites:
            rewrite.copy()
        self._clear(stores.BESIDE_WRITERS)

    def _commit(self, by: str | None) -> None:
        found = len(self._scope.records)
        self._search(to_the_end=True)
        if len(self._scope.records) > found:
            self._clear(stores.BESIDE_WRITERS)
        self._clear(stores.WITHOUT_WRITERS)
        for rewrite in self._rewrites:
            rewrite.commit({"by": by, "where": list(self._scope.criteria.values)})

    def _search(self, to_the_end: bool) -> None:
        scope = self._scope
        for rewrite in self._rewrites:
            for found in rewrite.new_lines(to_the_end):
                # `verify` reports a line that is not a record, and so does this erasure.
                with suppress(AttributeError, KeyError, TypeError, ValueError):
                    self._consider(rewrite, found)
        for record in scope.records & self._about.keys():
            for rewrite, found in self._about.pop(record):
                rewrite.erase(found)
                scope.records.add(found.line.hash)
                scope.corrections[found.line.hash] = found.line.record().get("question")

    def _consider(self, rewrite: Rewrite, found: Erasable) -> None:
        scope, line, near = self._scope, found.line, self._report.near_matches
        if line.kind == "erased":
            scope.records.add(line.hash)
        elif line.kind == "erasure":
            self._erased_by.update(line.record()["where"])
        elif line.kind != "decision":
            if about := line.record().get("record"):
                self._about.setdefault(about, []).append((rewrite, found))
        elif scope.traces.covers(line, scope.headers.get(line.run)):
            decision: Decision = line.record()
            self._fields.update(decision["input"])
            if scope.criteria.matches(decision):
                rewrite.erase(found)
                if line.hash not in scope.records:  # else a copy of this trace was named too
                    scope.records.add(line.hash)
                    scope.decisions.append(decision)
            elif len(near) < _MOST_LISTED and scope.criteria.nearly_matches(line, decision):
                near.append(line.hash)

    def _require_known_fields(self) -> None:
        """A misspelled field would erase nothing, and pass for done."""
        scope = self._scope
        for name in scope.criteria.values.keys() - scope.criteria.fields_seen:
            message = f"no decision has a field '{name}'{suggest(name, sorted(self._fields))}"
            if self._fields and name not in self._erased_by:
                raise SolviError(message)
            scope.note(message)  # perhaps all that had it are erased

    def _clear(self, chosen: Mapping[str, stores.Store]) -> None:
        counts = self._report.in_stores
        for name, erase in chosen.items():
            counts[name] = counts.get(name, 0) + erase(self._scope)

    def _finished_report(self) -> ErasureReport:
        scope, report = self._scope, self._report
        report.records = [decision["hash"] for decision in scope.decisions]
        report.erased, report.corrections = len(report.records), len(scope.corrections)
        places = [*scope.traces.paths, *memory_files(scope), *stores.cache_folders(scope)]
        report.searched = list(map(str, places))
        report.remaining += leftovers(scope)
        for rewrite in self._rewrites:
            report.problems += rewrite.verification.problems
            if rewrite.has_other_names:
                report.remaining.append(f"{rewrite.path} had a hard link, which keeps all of it")
        if any(scope.headers.get(d["run"], {}).get("format") == 1 for d in scope.decisions):
            scope.note(
                "in a run of trace format 1, an erased line's hash can confirm a guess of it"
            )
        report.notes = scope.notes
        return report
