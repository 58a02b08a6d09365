"""A row that is filled into its shape reads just as if it had been laid out by itself."""

import json
import random
import re

from solvi_cli.audit.survey import Survey
from solvi_cli.render.report_parts import shape_views
from solvi_cli.render.report_row import row_view
from solvi_cli.trace.selection import Traces
from solvi_cli.values.display import as_text
from solvi_cli.values.jsontext import dumps

SPEC = """
    inputs: {n: int, day: date, price: decimal, thing: any}
    facts:
      same: {expr: thing}
      when: {expr: day}
      half: {expr: price / 2}
    checks:
      odd: {expr: n % 2, reason: "{{ n }} is even"}
      small: {expr: "[same, when] and n % 5 > 0", hard: true, then: {size: large}}
      known: {expr: n % 7 > 0, hard: true, reason: "{{ thing }} is unknown"}
    questions:
      size: {options: [small, large], expr: "'small'", returns: half, requires: [odd]}
"""
TABLE = [{"a": 1}, {"a": 2}]
THINGS = ["", "two\nlines", "\U000f0003", 2**70, 1.0, 1e22, True, None, TABLE, {"k": ["v" * 90]}]


def filled(tree, texts):
    """As report/rows.js does it."""
    if isinstance(tree, str):
        return re.sub("[\U000f0000-\U000fffff]", lambda m: texts[ord(m[0]) - 0xF0000], tree)
    if isinstance(tree, dict):
        return {key: filled(item, texts) for key, item in tree.items()}
    return [filled(item, texts) for item in tree] if isinstance(tree, list) else tree


def test_a_filled_shape_is_the_rows_own_explanation(solvi):
    chance = random.Random(0)
    rows = [
        {"n": n, "day": "2026-03-01", "price": f"{n}.10", "thing": chance.choice(THINGS)}
        | chance.choice([{}, {"id": f"r{n}"}, {"\U000f0001": "a key like a blank"}])
        for n in range(300)
    ]
    rows[1].pop("thing")
    solvi.write("spec.yaml", SPEC)
    solvi.run(*rows)
    survey = Survey(Traces.of([solvi.folder / "traces.jsonl"]), 1000)
    shapes = json.loads(dumps(shape_views(survey.shapes.found)))
    decisions = {decision["hash"]: decision for decision in solvi.decisions()}
    shaped = [row for row in survey.chosen() if row.in_shape]
    assert len(shapes) < 30 and len(shaped) > 120
    for row in shaped:
        shape, *texts = json.loads(row.in_shape)
        own = json.loads(dumps(row_view(survey.headers[row.run], decisions[row.record])))
        from_shape = filled(shapes[shape], list(map(as_text, texts)))
        assert from_shape["steps"] == own["steps"]
        assert from_shape["cells"][:3] == own["cells"][:3]
        assert from_shape["cells"][5:] == own["cells"][5:]
