"""The result that users get for a decision: a view of its record, fresh or stored."""

from collections.abc import Callable
from typing import Any

from solvi_cli.trace.records import Decision
from solvi_cli.values.display import shown
from solvi_cli.values.jsontext import Json


def result_of(
    decision: Decision, with_facts: bool = False, view: Callable[[Json], Any] = shown
) -> dict[str, Any]:
    """`view` turns encoded values into what the reader wants: JSON to print, or Python's own."""
    row_id, answers = decision["id"], decision["answers"]
    for answer in answers.values():
        if len(answer) > 3 or type(answer["answer"]) is dict:  # it holds encoded values
            answers = {name: view(answer) for name, answer in answers.items()}
            break
    result = {
        "id": view(row_id) if type(row_id) is dict else row_id,
        "record": decision.get("hash"),
        "answers": answers,
    }
    if "search" in decision:
        result["search"] = view(decision["search"])
    if "refine" in decision:
        result["refine"] = view(decision["refine"])
    if "outage" in decision:
        result["outage"] = decision["outage"]
    if with_facts:
        result["facts"] = {name: view(value) for name, value in decision["facts"].items()}
    return result
