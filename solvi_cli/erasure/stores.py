"""Every place besides a trace that holds rows' data. A new one needs a function and a line here.

Each function erases what its store holds of the scope, and says how much that was. It may be
called twice, and it is called before the traces change, so a second erasure completes a first
that failed.
"""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import cast

from solvi_cli.erasure.calibrations import erase_marks
from solvi_cli.erasure.memories import erase_cases
from solvi_cli.erasure.scope import Scope, named_by
from solvi_cli.models.cache_erasure import erase_replies
from solvi_cli.models.journal import erase_journal
from solvi_cli.review.index_file import erase_from_index
from solvi_cli.trace.attachments import Attachments
from solvi_cli.trace.file import TraceFile
from solvi_cli.trace.idempotency_keys import IdempotencyKeys
from solvi_cli.trace.records import Decision
from solvi_cli.trace.rotation import traces_beside
from solvi_cli.trace.sidecars import Sidecar
from solvi_cli.values.jsontext import Json

Store = Callable[[Scope], int]


def _erase_replies(scope: Scope) -> int:
    """From caches, and from the journals of rows that have no record yet."""

    def matches(row_id: Json, row: Json) -> bool:
        return scope.criteria.matches({"id": row_id, "input": row}) or row in inputs

    inputs = [decision["input"] for decision in scope.decisions]
    unfinished = [row for trace in scope.trace_names for row in erase_journal(trace, matches)]
    rows = [*scope.decisions, *cast(list[Decision], unfinished)]
    in_journals = sum(len(entries) for row in unfinished for entries in row["recorded"].values())
    folders = cache_folders(scope) if rows or scope.has_erased_cases else ()
    return in_journals + sum(erase_replies(folder, rows) for folder in folders)


def cache_folders(scope: Scope) -> list[Path]:
    """Those of --cache, and those that runs name."""
    named = {named_by(run, run["cache"]) for run in scope.headers.values() if "cache" in run}
    for folder in sorted(named) if not scope.caches else ():
        if not folder.is_dir():
            scope.note(f"a run's cache, {folder}, is no longer there, and so was not searched")
    asked_in = {decision["run"] for decision in scope.decisions if "recorded" in decision}
    if not scope.caches and any(scope.headers.get(run, {}).get("format") == 1 for run in asked_in):
        scope.note("runs of trace format 1 do not name their cache, and no --cache was given")
    return sorted(filter(Path.is_dir, named | {folder.resolve() for folder in scope.caches}))


def _erase_attachments(scope: Scope) -> int:
    """Unless another decision uses them, also in a rotated trace that was not named."""
    unused: dict[tuple[Path, str], Attachments] = {}
    for decision in scope.decisions:
        for digest in decision.get("attachments", ()) if decision["run"] in scope.headers else ():
            store = Attachments.of_run(scope.headers[decision["run"]])
            unused[store.folder.resolve(), digest] = store
    named = scope.traces.paths if unused else ()
    for path in {other.resolve() for trace in named for other in (trace, *traces_beside(trace))}:
        with TraceFile(path) as file:
            for line in file.with_attachments():
                if line.sound and line.hash not in scope.records:
                    folder = Attachments.of_run(file.header_of(line)).folder.resolve()
                    for digest in line.record().get("attachments", ()):
                        unused.pop((folder, digest), None)
    return sum(store.remove(digest) for (_, digest), store in unused.items())


def _erase_kept_results(scope: Scope) -> int:
    count = 0
    for trace in scope.trace_names:
        with closing(IdempotencyKeys(trace)) as keys:
            count += keys.erase(scope.records)
    return count


def _erase_review_items(scope: Scope) -> int:
    """An index beside one trace also knows those that were read with it."""
    folders = {Sidecar.INDEX.of(trace).parent for trace in scope.trace_names}
    indexes = {index for folder in folders for index in folder.glob(f"*{Sidecar.INDEX}")}
    return sum(erase_from_index(index, scope.records) for index in indexes)


def _erase_torn_lines(scope: Scope) -> int:
    """All of them, since part of a line does not say whose it is."""
    names = scope.trace_names
    files = {*map(Sidecar.TORN.of, names), *(Path(f"{name}{Sidecar.TORN}") for name in names)}
    count = 0
    for file in files:
        if file.is_file():
            count += file.read_bytes().count(b"\n")
            file.unlink()
    return count


# By the key that reports them. These can take long, so the traces' writers go on meanwhile.
BESIDE_WRITERS: dict[str, Store] = {
    "memory_cases": erase_cases,
    "calibration_marks": erase_marks,
    "replies": _erase_replies,
}
# The traces' writers add to these, so they wait.
WITHOUT_WRITERS: dict[str, Store] = {
    "attachments": _erase_attachments,
    "kept_results": _erase_kept_results,
    "review_items": _erase_review_items,
    "torn_lines": _erase_torn_lines,
}
