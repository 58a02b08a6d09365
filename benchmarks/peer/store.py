"""Fill a store of the `solvi` library with five-step decisions, for its commands to read."""

import json
import runpy
import sys
from pathlib import Path

from solvi.core.store import JSONLStorage

store = JSONLStorage("peer.jsonl", index=False, record="compact")
system = runpy.run_path(str(Path(__file__).with_name("five_steps.py")))["typed_system"](
    storage=store
)
with store.batch(), open(sys.argv[1]) as rows:
    print(json.dumps({"decisions": sum(system.ask(json.loads(row)) is not None for row in rows)}))
