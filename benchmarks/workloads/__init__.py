"""Specs and seeded rows that several benchmarks share."""

import random
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
FIVE_STEPS = HERE / "five_steps" / "spec.yaml"
FIVE_STEPS_FOR_PEER = f"{HERE.parent}/peer/five_steps.py:typed_system"


def leave_requests(count: int) -> Iterator[dict[str, Any]]:
    """Rows for FIVE_STEPS. About a quarter are refused by its hard check."""
    chance = random.Random(0)
    for number in range(count):
        today = date(2027, 1, 1) + timedelta(chance.randrange(365))
        start = today + timedelta(chance.randrange(1, 60))
        end = start + timedelta(chance.randrange(14))
        days = {"start": start, "end": end, "today": today}
        dates = {name: day.isoformat() for name, day in days.items()}
        yield {"id": f"r{number}", **dates, "balance": chance.randrange(30)}
