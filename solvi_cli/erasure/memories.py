"""Erasing the cases that memories hold of the erased rows. Runs none of the user's code."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from solvi_cli.engine.names import StepName
from solvi_cli.erasure.scope import Scope, named_by, spec_as_written
from solvi_cli.features.memory.case import Case
from solvi_cli.features.memory.file import parse
from solvi_cli.files import rewriting
from solvi_cli.values.jsontext import Json, canonical, texts_in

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
    scope.has_erased_cases |= count > 0
    return count


def memory_files(scope: Scope) -> list[Path]:
    """Those of --spec, those that runs name, and those that their specs have by now."""
    found, of_spec = list(scope.memories), cache(_files_of_spec)
    for run in (run for run in scope.headers.values() if "spec" in run):
        spec = named_by(run, run["spec"])
        named = [named_by(run, name) for name in run.get("memories", ())]
        found += [*named, *of_spec(spec)]
        has_memory = any(StepName.parse(part).role == "memory" for part in run.get("learned", ()))
        if has_memory and not (scope.memories or spec.is_file() or any(map(Path.exists, named))):
            scope.note(f"{spec} and its memory are no longer there; name the spec with --spec")
    return list(filter(_is_memory, dict.fromkeys(found)))


def _files_of_spec(spec: Path) -> list[Path]:
    """Any that could be a memory: those with the default name, and each `file:`."""
    folder, named = spec.parent, []
    if source := spec_as_written(spec):
        folder, named = source.folder, list(_named_files(source.document))
    paths = [*sorted(folder.glob("*.memory.jsonl")), *(folder / name for name in named)]
    return [path.resolve() for path in paths]


def _named_files(tree: Json) -> Iterator[str]:
    if isinstance(tree, dict):
        if isinstance(memory := tree.get("memory"), dict) and isinstance(memory.get("file"), str):
            yield memory["file"]
        tree = list(tree.values())
    for item in tree if isinstance(tree, list) else ():
        yield from _named_files(item)


def _is_memory(path: Path) -> bool:
    with suppress(FileNotFoundError, IsADirectoryError), path.open("rb") as file:
        return b'{"kind":"memory","format":' in file.read(64).replace(b" ", b"")
    return False
