"""Adding cases to a memory's contents, where the latest label of an input replaces any other."""

from collections.abc import Mapping, Sequence

from solvi_cli.features.memory.case import Case
from solvi_cli.features.memory.file import Contents
from solvi_cli.values.jsontext import dumps


def input_of(case: Case) -> bytes:
    return dumps(case.facts)


def merge(contents: Contents, new: Sequence[Case], unfit: Mapping[str, str]) -> tuple[int, int]:
    """Gives how many cases were added, and how many of the old ones went.

    `unfit` has the time at which a person said of a record that no option fits.
    """
    held = {case.id for case in contents.cases}
    by_record: dict[str, Case] = {}
    for case in sorted([*contents.cases, *new], key=lambda case: case.time or ""):
        by_record.pop(case.stored_id or case.id, None)
        if (unfit_since := unfit.get(case.stored_id or "")) is None or unfit_since < (
            case.time or ""
        ):
            by_record[case.stored_id or case.id] = case
    keyed = [(input_of(case), case) for case in by_record.values()]
    latest = dict(keyed)
    removed = set(contents.header.removed)
    contents.cases = []
    for key, case in keyed:
        if case.label == latest[key].label or held >= {case.id, latest[key].id}:
            contents.cases.append(case)
        elif case.stored_id or latest[key].stored_id:
            removed.add(case.id)  # or learning the same trace or file again would undo this
    kept = {case.id for case in contents.cases}
    contents.header.removed = sorted(removed - kept)
    return len(kept - held), len(held - kept)
