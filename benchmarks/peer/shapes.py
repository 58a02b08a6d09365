"""The `solvi` library on one awkward shape, with compact records: python shapes.py SHAPE."""

import json
import os
import runpy
import sys
import time
from pathlib import Path

from solvi import Catalog
from solvi.core.slow.agree import agree
from solvi.core.store import JSONLStorage

RULES = runpy.run_path(str(Path(__file__).parent.parent / "workloads/shapes.py"))
MANY = runpy.run_path(str(Path(__file__).with_name("many_parts.py")))
FUNCTIONS = {
    "wide": "peak mean steady",
    "long": "mentions relevant",
    "nested": "total billable",
    "votes": "agreed",
}


def build(shape, store):
    if shape == "parts":
        return MANY["system"](storage=store)
    catalog = Catalog()
    if shape == "votes":
        agree(catalog, "number", "samples", key=RULES["rounded"])
    *facts, rule = (RULES[name] for name in FUNCTIONS[shape].split())
    return MANY["system_of"](facts, rule, catalog, storage=store)


def timed(shape):
    rows = RULES["rows"](shape)
    store = JSONLStorage(f"peer-{shape}-{os.getpid()}.jsonl", index=False, record="compact")
    started = time.perf_counter()
    system = build(shape, store)
    loaded = time.perf_counter()
    with store.batch():
        assert all(system.ask(row)["ok"].answer == "yes" for row in rows)
    asked = time.perf_counter()
    assert not store.replay_all(system)
    replay = (time.perf_counter() - asked) / len(rows)
    return {"load": loaded - started, "ask": (asked - loaded) / len(rows), "replay": replay}


print(json.dumps(timed(sys.argv[1])))
