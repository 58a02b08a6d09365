"""A re-ask, a vote and a search of nested candidates, through the Python API."""

import shutil
from pathlib import Path

import solvi_cli
from benchmarks.harness import Figure, compared, run_peer
from benchmarks.workloads import loops
from benchmarks.workloads.loops import seconds_for

REFINE = """
facts: {candidates: loops.candidates}
agreements: {text: {of: candidates, key: loops.folded}}
checks: {most_agree: {call: loops.most_agree, hard: true, then: {ok: no}}}
questions: {ok: {rule: loops.usable}}
refine: {rounds: 3}
"""
SEARCH = """
facts: {load: loops.load}
checks:
  light: {call: loops.light, hard: true, then: {ok: no}}
  distinct: {call: loops.distinct, hard: true, then: {ok: no}}
questions: {ok: {rule: loops.drivable}}
search: {space: loops.plans, into: plan, objective: {fact: load}, budget: 100000}
"""


def measure(scratch: Path) -> list[Figure]:
    shutil.copy(loops.__file__, scratch)
    (scratch / "refine.yaml").write_text(REFINE)
    (scratch / "search.yaml").write_text(SEARCH)
    writer, planner = (solvi_cli.load(scratch / name) for name in ("refine.yaml", "search.yaml"))
    peer = run_peer(scratch, "loops")
    rounds = writer.refine(loops.DRAFTS).refine["rounds"]
    assert [len(rounds), planner.search(loops.WEIGHTS).search["best"]] == peer["outcomes"]
    refine = seconds_for(lambda: writer.refine(loops.DRAFTS), 500)
    vote = seconds_for(lambda: solvi_cli.consensus(loops.BALLOTS, key=loops.folded), 20)
    search = seconds_for(lambda: planner.search(loops.WEIGHTS), 1)
    return [
        compared("`refine`: two rounds, each a vote of three", refine, peer["refine"], "5x"),
        compared("`consensus` of 1,000", vote, peer["consensus"], "5x"),
        compared(f"`search` of {loops.PLANS:,} nested dicts", search, peer["search"], "5x"),
    ]
