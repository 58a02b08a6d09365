"""A vote of five in Inspect: five epochs of each question, reduced to their mode."""

from inspect_ai import Epochs, Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import includes
from inspect_ai.solver import generate


@task
def vote(rows: str) -> Task:
    return Task(json_dataset(rows), solver=generate(), scorer=includes(), epochs=Epochs(5, "mode"))
