"""Random knapsacks: every way of searching agrees with asking each subset in full."""

import random
from itertools import combinations

import pytest

import solvi_cli

RULES = """
    from solvi_cli import Fail, Tree

    def total(chosen, items):
        return [sum(items[i][part] for i in chosen) for part in (0, 1)]

    def light(total, limit):
        return total[0] <= limit or Fail("too heavy")

    def tree(items, bounded):
        rest = lambda chosen: range(chosen[-1] + 1 if chosen else 0, len(items))
        most = lambda chosen: sum(items[i][1] for i in [*chosen, *rest(chosen)])
        return Tree([], lambda c: ([*c, i] for i in rest(c)), bound=most if bounded else None)
"""
SPEC = """
    facts:
      total: {call: rules.total%s}
    checks:
      odd: {expr: "len(chosen) %% 3 != 1", hard: true}
      light: {call: rules.light, hard: true, then: {ok: no}}
    questions:
      ok: {expr: "total[1] %% 5 != 0"}
    search:
      space: rules.tree
      into: chosen
      objective: {expr: "total[1]"}
      prune: [light]
      accept: yes
      keep: 3
"""


@pytest.mark.parametrize("seed", range(3))
def test_cuts_and_the_compiled_loop_change_no_result(solvi, seed):
    solvi.write("rules.py", RULES)
    compiled = solvi_cli.load(solvi.write("compiled.yaml", SPEC % ""))
    # A part with a timeout sends every candidate through the ordinary ask.
    ordinary = solvi_cli.load(solvi.write("ordinary.yaml", SPEC % ", timeout: 600"))
    rng = random.Random(seed)
    for _ in range(15):
        items = [[rng.randint(1, 9), rng.randint(1, 9)] for _ in range(rng.randint(0, 6))]
        row = {"items": items, "limit": rng.randint(0, 25), "bounded": rng.random() < 0.5}
        subsets = sorted(list(c) for n in range(7) for c in combinations(range(len(items)), n))
        accepted = [
            {"candidate": chosen, "value": sum(items[i][1] for i in chosen)}
            for chosen in subsets
            if compiled.ask(row | {"chosen": chosen})["answers"]["ok"]["answer"] == "yes"
        ]
        found = compiled.search(row)["search"]
        assert found["kept"] == sorted(accepted, key=lambda entry: -entry["value"])[:3]
        assert found["exact"] and found == ordinary.search(row)["search"]


MISBEHAVING = """
    import re, sys
    from decimal import Decimal
    import numpy
    from solvi_cli import Fail

    def cyclic():
        found = []
        found.append(found)
        return found

    WAYS = [
        lambda: True, lambda: True, lambda: True, lambda: False, lambda: Fail("no"), lambda: None,
        lambda: 1, lambda: "yes", lambda: numpy.bool_(True), lambda: re.match("a", "a"),
        lambda: [object()], lambda: {"a": iter(())}, cyclic, lambda: float("nan"),
        lambda: Decimal(2), lambda: 1 / 0, lambda: sys.exit(0), lambda: (1, [2]),
    ]

    def made(ways):
        return WAYS[ways.pop(0)]()  # it changes its argument too

    def checked(made, ways):
        return WAYS[ways[1]]()

    def ruled(ways):
        return WAYS[ways[2]]()

    def space(listed):
        return listed
"""
MISBEHAVING_SPEC = """
    facts: {made: {call: rules.made%s}}
    checks: {checked: {call: rules.checked, hard: true}}
    questions: {ok: {rule: rules.ruled}}
    search: {space: rules.space, into: ways, accept: yes, keep: 1000}
"""


@pytest.mark.parametrize("seed", range(3))
def test_misbehaving_parts_are_settled_as_in_a_plain_ask(solvi, seed):
    solvi.write("rules.py", MISBEHAVING)
    compiled = solvi_cli.load(solvi.write("compiled.yaml", MISBEHAVING_SPEC % ""))
    ordinary = solvi_cli.load(solvi.write("ordinary.yaml", MISBEHAVING_SPEC % ", timeout: 600"))
    rng = random.Random(seed)
    listed = [[rng.randrange(18), rng.randrange(10), rng.randrange(10)] for _ in range(300)]
    accepted = [
        ways for ways in listed if compiled.ask({"ways": ways}).answers["ok"]["answer"] == "yes"
    ]
    found = compiled.search({"listed": listed}).search
    assert accepted and [kept["candidate"] for kept in found["kept"]] == accepted
    assert found == ordinary.search({"listed": listed}).search
