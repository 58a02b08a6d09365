"""Erasing the cases that memories hold of the erased rows. Runs none of the user's code."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from solvi_cli.erasure.scope import Scope, named_by
from solvi_cli.features.memory.case import Case
from solvi_cli.features.memory.file import parse
from solvi_cli.files import rewriting
from solvi_cli.values.jsontext import canonical, texts_in

_CASE_ID = slice(16)  # of the hash of the correction that it was learned from
# A shorter text, such as "cancel", is anybody's.
_SOMEONES_OWN = 20


def erase_cases(scope: Scope) -> int:
    known = {
        (name, canonical(value))
        for decision in scope.decisions
        for name, value in {**decision.get("facts", {}), **decision["input"]}.items()
    }

    def is_erased(case: Case) -> bool:
        if case.stored_id:
            return case.stored_id in scope.records
        # `memory add` stored it, from a file that had the same row.
        is_own = any(len(text) >= _SOMEONES_OWN for text in texts_in(case.facts))
        same_row = is_own and all((n, canonical(v)) in known for n, v in case.facts.items())
        return same_row or scope.criteria.matches_fields(case.facts)

    count = 0
    for path in memory_files(scope):
        with rewriting(path) as (data, replace_file):
            if (contents := parse(data, path)) is None:
                continue
            header, kept = contents.header, [c for c in contents.cases if not is_erased(c)]
            # So that a `memory learn` under way, or one from a backup, does not bring them back.
            ours = (name for name, asked in scope.corrections.items() if asked == header.question)
            header.removed = sorted({*header.removed, *(name[_CASE_ID] for name in ours)})
            if len(kept) < len(contents.cases) and header.calibration:
                # The digest of the cases would confirm a guess. The promise ends in any event.
                header.calibration = replace(header.calibration, cases="")
            count += len(contents.cases) - len(kept)
            contents.cases = kept
            if (changed := b"".join(contents.lines())) != data:
                replace_file([changed])
    return count


def memory_files(scope: Scope) -> list[Path]:
    """Those of --spec, those that runs name, and any other in the folder of a run's spec."""
    paths = dict.fromkeys(scope.memories)
    runs = [run for run in scope.headers.values() if "spec" in run]
    for run in runs:
        paths |= dict.fromkeys(named_by(run, name) for name in run.get("memories", ()))
    folders = {named_by(run, run["spec"]).parent for run in runs}
    beside = {folder: list(_memories_in(folder)) for folder in folders}
    for run in runs if not scope.memories else ():
        used = sum(part.endswith("?memory") for part in run.get("learned", ()))
        named = [name for name in run.get("memories", ()) if named_by(run, name).exists()]
        if used > max(len(named), len(beside[named_by(run, run["spec"]).parent])):
            scope.note("a run's memory was not found; if it has cases, run this again with --spec")
    paths |= dict.fromkeys(path for found in beside.values() for path in found)
    return [path for path in paths if _is_memory(path)]


def _memories_in(folder: Path) -> Iterator[Path]:
    return (path.resolve() for path in sorted(folder.glob("[!.]*.json*")) if _is_memory(path))


def _is_memory(path: Path) -> bool:
    with suppress(FileNotFoundError, IsADirectoryError), path.open("rb") as file:
        return b'{"kind":"memory","format":' in file.read(64).replace(b" ", b"")
    return False
