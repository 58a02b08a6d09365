"""The peers on five-step rows: seconds for each row, without their start-up."""

import json
import runpy
import sys
import time
from collections import Counter
from datetime import date
from itertools import islice, pairwise
from pathlib import Path

import zen
from solvi.core.store import JSONLStorage

system_with = runpy.run_path(str(Path(__file__).with_name("five_steps.py")))["system"]
source, count = Path(sys.argv[1]), int(sys.argv[2])


def rows():
    with source.open() as file:
        yield from map(json.loads, islice(file, count))


def typed(row):
    return row | {name: date.fromisoformat(row[name]) for name in ("start", "end", "today")}


def per_row(work):
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) / count


# Its fastest documented setting: compact records, no index, one lock and one head for the batch.
store = JSONLStorage("peer.jsonl", index=False, record="compact")
stored, bare = system_with(storage=store), system_with()
answers = Counter()


def run():
    with store.batch(), open("peer.out", "w") as out:
        for row in rows():
            found = stored.ask(typed(row))["approve"]
            answers[found.answer] += 1
            result = {"answer": found.answer, "status": found.status, "why": found.why}
            out.write(json.dumps({"id": row["id"], "answers": {"approve": result}}) + "\n")


def replay():
    assert store.verify()["ok"] and not store.replay_all(stored)


def zen_decision():
    steps = {
        "days": "(date(end) - date(start)) / 86400 + 1",
        "remaining": "balance - $.days",
        "covered": "$.remaining >= 0",
        "in_time": "$.days < 5 or (date(start) - date(today)) / 86400 >= 14",
        "approve": "$.covered ? ($.in_time ? 'approve' : 'ask_manager') : 'reject'",
    }
    content = {"expressions": [{"id": k, "key": k, "value": v} for k, v in steps.items()]}
    kinds = ("inputNode", "expressionNode", "outputNode")
    nodes = [{"id": kind, "name": kind, "type": kind} for kind in kinds]
    nodes[1]["content"] = content
    edges = [{"id": a, "sourceId": a, "targetId": b} for a, b in pairwise(kinds)]
    return zen.ZenEngine().create_decision(json.dumps({"nodes": nodes, "edges": edges}))


def run_zen(decision):
    found = Counter()
    with open("zen.out", "w") as out:
        for row in rows():
            result = decision.evaluate(row)["result"]
            found[result["approve"]] += 1
            out.write(json.dumps(result) + "\n")
    assert found == answers


figures = {"run": per_row(run), "bytes": Path("peer.jsonl").stat().st_size / count}
figures["replay"] = per_row(replay)
figures["verify"] = per_row(store.verify)
ready, decision = [typed(row) for row in rows()], zen_decision()
figures["ask"] = per_row(lambda: [None for row in ready if bare.ask(row) is None])
single = system_with(storage=JSONLStorage("single.jsonl", index=False, record="compact"))
figures["ask_traced"] = per_row(lambda: [None for row in ready if single.ask(row) is None])
figures["zen"] = per_row(lambda: run_zen(decision))
print(json.dumps({**figures, "answers": answers}))
