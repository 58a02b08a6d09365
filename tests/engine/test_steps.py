"""Compiled steps decide exactly as the walk does."""

import random

from solvi_cli.engine.steps import RUNS_BEFORE_COMPILING
from solvi_cli.runtime.job import Job
from solvi_cli.spec.loader import load_spec

SPEC = """
inputs: {a: int, b: int, c: int, d: int, e: int, url: {type: str, default: ""}}
facts:
  first: misbehaving.first
  second: misbehaving.second
  late: {expr: "1 / e"}
checks:
  hard: {call: misbehaving.hard, hard: true, then: {one: stop}, reason: "{{ late }} {{ first }}"}
  soft: misbehaving.soft
questions:
  one: {options: [go, stop], rule: misbehaving.one, returns: second}
  two: {expr: "soft and late > 0"}
"""
PARTS = """
import re, sys
from decimal import Decimal
from solvi_cli import Fail
from solvi_cli.errors import Outage, Undecided

def act(n, usual):
    acts = [
        lambda: False, lambda: None, lambda: 1, lambda: 0.5, lambda: float("nan"), lambda: "go",
        lambda: [1, {"$x": 2}], lambda: Decimal("1.50"), lambda: Fail("no"), lambda: Fail(),
        lambda: re.match("a", "a"), lambda: 1 / 0, lambda: sys.exit(0), lambda: {}["first"],
        lambda: throw(Outage("down")), lambda: throw(Undecided("unsure")),
        lambda: "postgresql://me:made-up-9@db/x",
    ]
    return acts[n]() if n < len(acts) else usual

def throw(error): raise error
def first(a): return act(a, [a])
def second(first, b):
    if type(first) is list:
        first.append("changed")
    return act(b, first)
def hard(c, first): return act(c, "changed" not in str(first))
def soft(d=99): return act(d, True)
def one(second, soft, e, url): return act(e, "go" if soft else "stop")
"""


def test_misbehaving_parts_leave_the_same_record_once_their_steps_are_compiled(solvi):
    solvi.write("misbehaving.py", PARTS)
    spec = load_spec(solvi.write("spec.yaml", SPEC))
    chance, practised = random.Random(0), Job(spec, is_batch=False)
    for _ in range(RUNS_BEFORE_COMPILING):
        practised.decide(0, dict.fromkeys("abcde", 99))
        practised.decide(0, dict.fromkeys("abcde", 0))
    statuses = set()
    for number in range(600):
        row = {name: chance.randrange(45) for name in "abcde" if chance.random() < 0.95}
        if chance.random() < 0.05:
            row["url"] = "mysql://me:given-7-pw@db/x"
        decision = practised.decide(number, row)
        assert repr(decision) == repr(Job(spec, is_batch=False).decide(number, row))
        statuses.add(decision["answers"]["one"]["status"])
    assert statuses == {"ok", "forced", "abstain"}
