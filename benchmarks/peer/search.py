"""The search benchmark in `solvi` 1.3.0: python search.py COUNT ROW."""

import json
import runpy
import sys
import time
from pathlib import Path

from solvi import Answer, Catalog, Question, System
from solvi.core.slow.search import search

rules = runpy.run_path(str(Path(__file__).parent.parent / "search_rules.py"))
catalog = Catalog()
catalog.fn(rules["weight"])
catalog.fn(rules["cost"])
checks = ["light_enough", "affordable"]
for name in checks:
    catalog.check(hard=True, then={"ship": "no"})(rules[name])
catalog.rule("ship")(rules["ship"])
system = System(catalog, [Question("ship", "Ship it?", Answer.yes_no(), requires=checks)])

count, row = int(sys.argv[1]), json.loads(sys.argv[2])
started = time.perf_counter()
run = search(system, row, "ship", range(count), into="boxes", objective="cost", budget=count)
seconds = time.perf_counter() - started
print(json.dumps({"seconds": seconds, "outcome": [run.best, run.value, run.accepted]}))
