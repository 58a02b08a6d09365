"""Input files whose rows also carry the right answers."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from solvi_cli.binding.names import folded
from solvi_cli.errors import SolviError, suggest
from solvi_cli.spec.loader import Spec
from solvi_cli.tables.reader import read_rows
from solvi_cli.tables.row import ReadOptions, Row


def read_labelled(
    path: Path,
    spec: Spec,
    reading: ReadOptions | None = None,
    label: str | None = None,
    question: str | None = None,
) -> Iterator[tuple[Row, dict[str, Any]]]:
    """Each row without its labels, which are never facts, and those labels as typed, by question.

    Labels are `expected: {question: answer}` or columns `expected.QUESTION`. A bare `expected`,
    or the column `label`, answers `question`: by default the spec's only one.
    """
    questions = spec.catalog.questions
    columns = {f"expected.{name}": name for name in questions}
    if question is None and len(questions) == 1:
        (question,) = questions
    if label is not None and question is None:
        alike = [name for name in questions if folded(name) == folded(label)]
        if label not in questions and len(alike) != 1:
            raise SolviError(f"--label {label}: say which question it answers with --question")
        question = label if label in questions else alike[0]
    extra = ["expected", *columns, *([label] if label else [])]
    for row in read_rows(path, spec.inputs, reading, extra):
        labels = row.data.pop("expected", None)
        if label is not None:
            labels = {question: row.data.pop(label, labels if label == "expected" else None)}
        elif labels is not None and not isinstance(labels, dict):
            if question is None:
                row.problem = row.problem or "write `expected: {QUESTION: ANSWER}`"
            labels = {question: labels} if question else {}
        labels = dict(labels or {})
        for column in [name for name in row.data if name.startswith("expected.")]:
            labels[column.removeprefix("expected.")] = row.data.pop(column)
        for name in labels.keys() - questions.keys():
            unknown = f"expected: there is no question '{name}'{suggest(name, questions)}"
            row.problem = row.problem or unknown
        if label is not None and labels.get(question) is None:
            labels.pop(question, None)
        yield row, labels
