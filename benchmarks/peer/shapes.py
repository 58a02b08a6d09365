"""The `solvi` library on the awkward shapes, with compact records: seconds for each row."""

import inspect
import json
import runpy
import time
from pathlib import Path

from solvi import Answer, Catalog, Question, System
from solvi.core.slow.agree import agree
from solvi.core.store import JSONLStorage

RULES = runpy.run_path(str(Path(__file__).parent.parent / "workloads/shapes.py"))


def build(shape):
    catalog = Catalog()
    if shape == "parts":
        *facts, rule = filter(inspect.isfunction, runpy.run_path("many.py").values())
    else:
        names = {"wide": "peak mean steady", "long": "mentions relevant", "votes": "agreed"}
        *facts, rule = (RULES[name] for name in names[shape].split())
    for fact in facts:
        catalog.fn(fact)
    if shape == "votes":
        agree(catalog, "number", "samples", key=RULES["rounded"])
    catalog.rule("ok")(rule)
    store = JSONLStorage(f"peer-{shape}.jsonl", index=False, record="compact")
    return System(catalog, [Question("ok", "Fine?", Answer.yes_no())], storage=store), store


figures = {}
for shape in "wide", "long", "votes", "parts":
    rows = RULES["rows"](shape)
    started = time.perf_counter()
    system, store = build(shape)
    loaded = time.perf_counter()
    with store.batch():
        assert all(system.ask(row)["ok"].answer == "yes" for row in rows)
    asked = time.perf_counter()
    assert not store.replay_all(system)
    replay = (time.perf_counter() - asked) / len(rows)
    figures[shape] = {
        "load": loaded - started,
        "ask": (asked - loaded) / len(rows),
        "replay": replay,
    }
print(json.dumps(figures))
