"""Candidates per second on a five-step spec, beside `solvi` 1.3.0 and a hand-written loop."""

import json
import shutil
from pathlib import Path

from benchmarks import search_rules as rules
from benchmarks.harness import Figure, best_of, compared, run_peer, run_solvi, write_rows

CANDIDATES = 2_000_000
PEER_CANDIDATES = 100_000  # its cost per candidate is level, and all of them would take minutes
ROW = {"rate": 3, "limit": 3000}
SPEC = """
facts: {weight: rules.weight, cost: rules.cost}
checks:
  light_enough: {call: rules.light_enough, hard: true, then: {ship: no}}
  affordable: {call: rules.affordable, hard: true, then: {ship: no}}
questions:
  ship: {rule: rules.ship}
search: {space: rules.amounts, into: boxes, objective: {fact: cost}, budget: 2000000}
"""


def by_hand(count: int, rate: int, limit: int) -> list[int | None]:
    """The best candidate, its cost, and how many were accepted."""
    best, highest, accepted = None, -1, 0
    for boxes in range(count):
        weight = rules.weight(boxes)
        if not rules.light_enough(weight):
            continue
        cost = rules.cost(boxes, weight, rate)
        if rules.affordable(cost, limit):
            rules.ship(cost)
            accepted += 1
            if cost > highest:
                best, highest = boxes, cost
    return [best, highest, accepted]


def measure(scratch: Path) -> list[Figure]:
    shutil.copy(rules.__file__, scratch / "rules.py")
    (scratch / "spec.yaml").write_text(SPEC)
    write_rows(scratch / "row.jsonl", [ROW | {"count": CANDIDATES}])
    runs = [run_solvi(scratch, "search", "spec.yaml", "row.jsonl") for _ in range(3)]
    found = json.loads(runs[-1].output.read_text())["search"]
    assert [found["best"], found["value"], found["accepted"]] == by_hand(CANDIDATES, **ROW)
    peer = run_peer(scratch, "search", PEER_CANDIDATES, json.dumps(ROW))
    assert peer["outcome"] == by_hand(PEER_CANDIDATES, **ROW)

    ours = min(run.seconds for run in runs) / CANDIDATES
    loop = best_of(3, lambda: by_hand(CANDIDATES, **ROW)) / CANDIDATES
    what = f"a candidate of {CANDIDATES:,}, start-up and trace included, beside"
    return [
        compared(f"{what} solvi 1.3.0", ours, peer["seconds"] / PEER_CANDIDATES, "25x; aim 50x"),
        compared(f"{what} a hand-written loop", ours, loop),
        Figure("peak memory of that search", f"{runs[-1].peak_megabytes:.0f} MB"),
    ]
