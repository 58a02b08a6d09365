"""Which columns a table of results has, and where in a result each finds its cell."""

from typing import Any

from solvi_cli.batch.worker import Worker

_LOOP_KEYS = {
    "search": ("best", "value", "exact", "escalation"),
    "refine": ("accepted", "escalation"),
}

# A column's title -> the keys that lead to its value.
Columns = dict[str, tuple[str, ...]]


def result_columns(worker: Worker) -> Columns:
    job = worker.job
    columns: Columns = {"id": ("id",)}

    def add(title: str, *path: str) -> None:
        columns[f"{path[0]}.{title}" if title in columns else title] = path

    for key in worker.shape.kept:
        add(f"input.{key}" if key in job.plan.questions else key, key)
    for name, planned in job.plan.questions.items():
        add(name, "answers", name, "answer")
        for key in ("status", "why", *(["value"] if planned.question.returns else [])):
            add(f"{name}.{key}", "answers", name, key)
    for loop in (loop for loop in job.spec.loops if job.command in ("run", loop)):
        for key in _LOOP_KEYS[loop]:
            add(f"{loop}.{key}", loop, key)
    for part in job.plan.parts if worker.shape.with_facts else ():
        for fact in part.gives if part.kind != "rule" else ():
            add(f"facts.{fact}", "facts", fact)
    add("error", "error")
    add("record", "record")
    return columns


def value_at(tree: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        tree = tree.get(key) if tree else None
    return tree
