"""The five-step spec as a catalog of the `solvi` library, for its command and its API."""

import runpy
from datetime import date
from pathlib import Path

from solvi import Answer, Catalog, Question, System

RULES = runpy.run_path(str(Path(__file__).parent.parent / "workloads/five_steps/rules.py"))


def system(**settings):
    catalog = Catalog()
    catalog.fn(RULES["days"])
    catalog.fn(RULES["remaining"])
    catalog.check(hard=True, then={"approve": "reject"})(RULES["covered"])
    catalog.check(RULES["in_time"])
    catalog.rule("approve")(RULES["approve"])
    options = Answer.choice(["approve", "ask_manager", "reject"])
    question = Question("approve", "Approve?", options, requires=["covered"])
    return System(catalog, [question], **settings)


def typed_system(**settings):
    """For its command, which reads the dates from JSON."""
    from pydantic import create_model

    row = create_model("Row", start=date, end=date, today=date, balance=int)
    return system(input_model=row, **settings)
