"""The rows that a spec is tuned on, with their labels and all that models have said about them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from solvi_cli.calibrate.facts import row_digest
from solvi_cli.engine.tape import Recording
from solvi_cli.errors import BadRow
from solvi_cli.evaluate.judge import Judge
from solvi_cli.spec.loader import Spec
from solvi_cli.tables.row import Row
from solvi_cli.trace.records import Decision
from solvi_cli.tune.embeddings import Embeddings
from solvi_cli.tune.spending import Sample


@dataclass(slots=True, eq=False)
class Case:
    row: Row
    labels: dict[str, Any]
    recorded: Recording = field(default_factory=dict)  # so that nothing is asked twice
    reference: Decision = field(default_factory=Decision)
    samples: dict[str, Sample] = field(default_factory=dict)  # of votes, by their requests' keys
    embeddings: Embeddings = field(default_factory=Embeddings)


def read_cases(spec: Spec, labelled: Iterable[tuple[Row, dict[str, Any]]]) -> list[Case]:
    """A copy of a row, with its id and its inputs, is no new evidence and counts once."""
    cases: dict[object, Case] = {}
    for number, (row, labels) in enumerate(labelled):
        try:
            if row.problem:
                raise BadRow(row.problem)
            spec.inputs.facts(row.data)
        except BadRow as error:
            raise BadRow(f"{row.where}: {error}") from None
        cases[row_digest(spec, row.data) if "id" in row.data else number] = Case(row, labels)
    return list(cases.values())


def why_copies(spec: Spec, cases: Sequence[Case]) -> str | None:
    """Without ids, copies look just like traffic that repeats itself, and only that is evidence."""
    different = len({row_digest(spec, case.row.data) for case in cases})
    if 2 * different > len(cases):
        return None
    return (
        f"{len(cases):,} rows with only {different:,} different inputs: too few to show any "
        "saving if the rest are copies; remove those, or give each row that is no copy its own `id`"
    )


def are_labelled(judge: Judge, cases: Sequence[Case]) -> bool:
    """Raises BadRow if only some are: those need not be like the rest."""
    name, unlabelled = judge.question.name, []
    for case in cases:
        try:
            if judge.absent_fields(case.row.data) or not judge.can_judge(case.labels.get(name)):
                unlabelled.append(case)
        except BadRow as error:
            raise BadRow(f"{case.row.where}: {error}") from None
    if unlabelled and any(case.labels.get(name) is not None for case in unlabelled):
        row = next(case.row for case in unlabelled if case.labels.get(name) is not None)
        absent = judge.absent_fields(row.data)[0]
        raise BadRow(f"{row.where}: `correct` reads '{absent}', which this row does not have")
    if 0 < len(unlabelled) < len(cases):
        raise BadRow(
            f"{unlabelled[0].row.where}: this row has no label for '{name}', and "
            f"{len(cases) - len(unlabelled):,} others do; label all, or pass --no-labels"
        )
    return not unlabelled
