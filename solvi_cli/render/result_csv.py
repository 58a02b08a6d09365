"""Results as CSV for a spreadsheet: a line for each row, and no cell that runs as a formula."""

import csv
import io
import re
from typing import Any

from solvi_cli.runtime.job import Job
from solvi_cli.values.display import as_text

_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_LOOP_KEYS = {
    "search": ("best", "value", "exact", "escalation"),
    "refine": ("accepted", "escalation"),
}


class ResultCsv:
    def __init__(self, job: Job, with_facts: bool) -> None:
        self._columns: dict[str, tuple[str, ...]] = {"id": ("id",)}
        for name, planned in job.plan.questions.items():
            self._add(name, "answers", name, "answer")
            for key in ("status", "why", *(["value"] if planned.question.returns else [])):
                self._add(f"{name}.{key}", "answers", name, key)
        for loop in (loop for loop in job.spec.loops if job.command in ("run", loop)):
            for key in _LOOP_KEYS[loop]:
                self._add(f"{loop}.{key}", loop, key)
        for part in job.plan.parts if with_facts else ():
            for fact in part.gives if part.kind != "rule" else ():
                self._add(f"facts.{fact}", "facts", fact)
        self._add("error", "error")
        self._add("record", "record")
        self._started = False

    def __call__(self, results: list[dict[str, Any]]) -> bytes:
        text = io.StringIO()
        writer = csv.writer(text)
        if not self._started:
            self._started = True
            writer.writerow(map(_cell, self._columns))
        for result in results:
            writer.writerow(_cell(_at(result, path)) for path in self._columns.values())
        return text.getvalue().encode(errors="backslashreplace")

    def _add(self, title: str, *path: str) -> None:
        self._columns[f"{path[0]}.{title}" if title in self._columns else title] = path


def _at(tree: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        tree = tree.get(key) if tree else None
    return tree


def _cell(value: Any) -> str:
    text = "" if value is None else as_text(value)
    risky = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return f"'{text}" if risky and not _NUMBER.fullmatch(text) else text
