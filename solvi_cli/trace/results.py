"""The result that users get for a decision: a view of its record, fresh or stored."""

import re
from collections.abc import Callable
from typing import Any

from solvi_cli.trace.records import Decision, RaisedError
from solvi_cli.values.display import CONTAINERS, shown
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
    if "errors" in decision:
        _add_locations(result, decision["errors"])
    if with_facts:
        facts = decision["facts"]
        is_flat = CONTAINERS.isdisjoint(map(type, facts.values()))
        result["facts"] = facts if is_flat else {name: view(fact) for name, fact in facts.items()}
    return result


def _add_locations(result: dict[str, Any], errors: list[RaisedError]) -> None:
    """`KeyError: 'amount'` becomes `KeyError: 'amount' (rules.py:12)`."""
    places: dict[str, list[str]] = {error["cause"]: [] for error in errors}
    for error in errors:
        places[error["cause"]] += (f"{file}:{line}" for file, line, _ in error["frames"][-1:])
    causes = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))

    def with_place(found: re.Match[str]) -> str:
        where = ", ".join(dict.fromkeys(places[found[0]]))
        return f"{found[0]} ({where})" if where else found[0]

    def located(record: dict[str, Any], key: str) -> dict[str, Any]:
        text = record[key] and re.sub(rf"(?<!\w)(?:{causes})", with_place, record[key])
        return {**record, key: text}

    result["answers"] = {name: located(answer, "why") for name, answer in result["answers"].items()}
    for loop in result.keys() & {"search", "refine"}:
        result[loop] = located(result[loop], "escalation")
