"""Erasing what a calibration keeps of rows: their marks, and `per` values that only they had."""

from collections.abc import Iterator

from solvi_cli.erasure.scope import Scope
from solvi_cli.features.guarantee.file import (
    Calibration,
    calibration_path,
    editing_calibration,
    read_calibrations,
    withdrawals_path,
)
from solvi_cli.features.guarantee.record import guarantee_of
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.records import Decision


def erase_marks(scope: Scope) -> int:
    count = 0
    for spec in scope.specs:
        paths = calibration_path(spec), withdrawals_path(spec)
        files = {path: read_calibrations(path).values() for path in paths}
        known = {name for file in files.values() for found in file for name in found.groups}
        groups = _own_groups(scope, known)
        for path, calibrations in files.items():
            if any(_erase_from(found, scope, groups) for found in calibrations):
                with editing_calibration(path) as saved:
                    kept = saved.questions.values()
                    count += sum(_erase_from(own, scope, groups) for own in kept)
        if groups:
            scope.note(
                f"a calibration lost {len(groups):,} values of `per` that no other decision has; "
                "rows with those now go to a person"
            )
    return count


def _erase_from(calibration: Calibration, scope: Scope, groups: set[str]) -> int:
    refuted = calibration.refutation.sample if calibration.refutation else None
    count = 0
    for sample in filter(None, (calibration.sample, refuted)):
        erased = {sample.mark_of(decision["input"]) for decision in scope.decisions}
        kept = [mark for mark in sample.marks if mark not in erased]
        count += len(sample.marks) - len(kept)
        sample.packed = b"".join(kept)
    for group in groups & calibration.groups.keys():
        del calibration.groups[group]
        count += 1
        if calibration.withdrawn:
            calibration.withdrawn = calibration.withdrawn.replace(f" for {group} ", " ")
    return count


def _own_groups(scope: Scope, known: set[str]) -> set[str]:
    """A value such as a customer's name goes. One that other rows share, as a language, stays."""
    own = known & set(_named_groups(scope))
    for line in TraceReader(scope.traces).lines() if own else ():
        may_share = line.kind == "decision" and line.sound and any(map(line.mentions, own))
        if may_share and line.hash not in scope.records:
            own -= set(_groups_of(line.record()))
            if not own:
                break
    return own


def _named_groups(scope: Scope) -> Iterator[str | None]:
    for values in scope.criteria.values.values():
        yield from values
    for decision in scope.decisions:
        yield from _groups_of(decision)


def _groups_of(decision: Decision) -> Iterator[str | None]:
    for question in decision["answers"]:
        if record := guarantee_of(decision, question):
            yield record.get("group")
