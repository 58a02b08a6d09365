"""The peer's memory, on the cases and the decider in the working folder: python memory.py JOB."""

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


def add():
    for row in map(json.loads, Path("cases.jsonl").read_text().splitlines()):
        memory.add(row["text"], row["expected"], source="human")


def calibrate():
    add()
    started = time.perf_counter()
    result = memory.calibrate(max_risk=0.05)
    return {"seconds": time.perf_counter() - started, **result}


def store():
    add()
    memory.save("peer.json")


def propose(source):
    memory.load("peer.json")
    texts = [json.loads(line)["text"] for line in Path(source).read_text().splitlines()]
    return len([memory.propose(text) for text in texts])


job = {"calibrate": calibrate, "store": store, "propose": propose}[sys.argv[1]]
print(json.dumps(job(*sys.argv[2:])))
