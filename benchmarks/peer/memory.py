"""The peer's calibration call alone, on the cases and the decider in the working folder."""

import json
import sys
import time
from pathlib import Path

import numpy as np
from solvi.core.knowledge.memory import attach
from solvi.models import DecideModel

sys.path.append(".")
import intents


class Scorer:
    def logits(self, items):
        asked = ((intents.probabilities(item.text), item.options) for item in items)
        return [np.log([shares[option] for option in options]) for shares, options in asked]


model = DecideModel(Scorer(), meta={"temperature": 1.0}, model_id="naive-bayes")
memory = attach(model.decision("intent", "Which intent?", "text", intents.fitted()[0]))
for row in map(json.loads, Path("cases.jsonl").read_text().splitlines()):
    memory.add(row["text"], row["expected"], source="human")
started = time.perf_counter()
result = memory.calibrate(max_risk=0.05)
print(json.dumps({"seconds": time.perf_counter() - started, **result}))
