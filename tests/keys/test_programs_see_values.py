"""Tests run in one process and the code in another, yet honest code passes as it would in one."""

import textwrap

import pytest

from solvi_cli.errors import Undecided
from solvi_cli.keys import test_results

CODE = """
import array, asyncio, collections, dataclasses, datetime, decimal, enum, fractions, functools
import json, math, pathlib, random, uuid
from contextlib import contextmanager

counter = 0
def bump():
    global counter
    counter += 1
def same(x): return x
def made(source): return eval(source)
def sort_in_place(xs): xs.sort()
def fill(grid): grid[1][0] = 7
def apply(f, *xs, **options): return f(*xs, **options)
def evens():
    yield from range(0, 10**9, 2)
def greet(): print("hello", input())
def roll(): return random.random()
def parse(text): return json.loads(text)
def reverse(head):
    out = None
    while head: out, head = Link(head.value, out), head.next
    return out
def in_threads(f, xs):
    from concurrent.futures import ThreadPoolExecutor
    with ThreadPoolExecutor(4) as pool: return list(pool.map(f, xs))
async def later(x):
    await asyncio.sleep(0)
    return x
def logged(f):
    @functools.wraps(f)
    def wrapper(*xs): return f(*xs) + 1
    return wrapper
@contextmanager
def quiet():
    try: yield 1
    except KeyError: pass

class Overdrawn(ValueError):
    def __init__(self, by): super().__init__(f"by {by}"); self.by = by
class Account:
    rate = 2
    def __init__(self): self.moves = []
    def take(self, amount): raise Overdrawn(amount)
    def __len__(self): return len(self.moves)
    @classmethod
    def new(cls): return cls()
class Savings(Account): pass
@dataclasses.dataclass(frozen=True, order=True)
class Point:
    x: int
    def __add__(self, other): return Point(self.x + other.x)
    def __mul__(self, n): return Point(self.x * n)
Pair = collections.namedtuple("Pair", "a b")
class Colour(enum.IntEnum): RED = 1; BLUE = 2
"""

HONEST = r"""
bump(); bump(); assert counter == 2
--
assert counter == 0 and math.isclose(same(0.1) * 3, 0.3)
--
from candidate import same as f
assert f(1) is not True and f(True) is True and f(10**5000) == 10**5000
assert f("\ud800") == "\ud800"
--
from candidate import *
assert same({1: {2}, (3,): frozenset(), 4: [b"", None]}) == {1: {2}, (3,): set(), 4: [b"", None]}
--
import array, collections, datetime, decimal, fractions, pathlib, uuid
sources = '''1j;range(3);bytearray(2);collections.deque([1], 3);collections.Counter("aab")
    collections.OrderedDict(b=1, a=2);collections.defaultdict(list, a=[1]);decimal.Decimal("1.10")
    fractions.Fraction(1, 3);datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC);uuid.UUID(int=5)
    datetime.timedelta(1);pathlib.Path("a/b");array.array("i", [1]);int'''
for source in sources.replace("\n", ";").split(";"):
    theirs, ours = made(source), eval(source)
    assert theirs == ours and type(theirs) is type(ours) and repr(theirs) == repr(ours), source
--
xs = [3, 1, 2]; assert sort_in_place(xs) is None and xs == [1, 2, 3] and same(xs) is xs
--
grid = [[0], [0]]; row = grid[1]; fill(grid); assert row == [7] and grid[1] is row
--
rows = made("[[0]] * 2"); assert rows[0] is rows[1]
--
loop = []; loop.append(loop); assert same(loop)[0] is loop
--
seen = []; apply(seen.append, 1); assert seen == [1] and apply(lambda x, by: x * by, 2, by=3) == 6
--
assert apply(len, "ab") == 2 and in_threads(lambda x: -x, range(20)) == list(range(0, -20, -1))
--
import itertools
assert list(itertools.islice(evens(), 3)) == [0, 2, 4] and list(made("iter('ab')")) == ["a", "b"]
--
assert made("{'a': 1}.keys()") == {"a"} and sorted(made("{'a': 1}.values()")) == [1]
--
import contextlib, io
from unittest.mock import patch
with contextlib.redirect_stdout(io.StringIO()) as out, patch("builtins.input", return_value="you"):
    greet()
assert out.getvalue() == "hello you\n"
--
from unittest.mock import Mock, patch
service = Mock(); made("lambda s: s.save(1)")(service); service.save.assert_called_once_with(1)
with patch("candidate.same", lambda x: 5): assert made("same(1)") == 5
assert made("same(1)") == 1
--
import random
random.seed(5); assert roll() == random.Random(5).random()
--
import json, pytest
with pytest.raises(json.JSONDecodeError, match="Expecting value"): parse("")
with pytest.raises(FileNotFoundError, match="nothing"): made("open('nothing')")
with pytest.raises(ZeroDivisionError): apply(lambda: 1 / 0)
--
try: Account().take(5)
except Overdrawn as error: assert isinstance(error, ValueError) and str(error) == f"by {error.by}"
else: assert False
--
a = Savings.new(); a.moves.append(1); a.owner = "me"
assert len(a) == 1 and a.owner == "me" and Account.rate == 2 and same(a) is a
assert a and not Account()
assert isinstance(a, Account) and type(a) is Savings and not hasattr(a, "x") and not callable(a)
--
assert Point(1) + Point(2) == Point(3) == Point(1) * 3
assert made("{Point(-1), Point(-2)}") == {Point(-2), Point(-1)}
assert sorted([Point(2), Point(1)]) == [Point(1), Point(2)] and repr(Point(1)) == "Point(x=1)"
--
p = Pair(1, 2); assert p == (1, 2) and [p] == [(1, 2)] and p.b == 2 and isinstance(p, tuple)
--
assert Colour.RED == 1 and Colour(2) is Colour.BLUE and [c.name for c in Colour] == ["RED", "BLUE"]
--
import dataclasses
@dataclasses.dataclass
class Link:
    value: int
    next: object = None
assert reverse(Link(1, Link(2))) == Link(2, Link(1))
--
@logged
def one(): "Doc."; return 1
assert one() == 2 and (one.__name__, one.__doc__) == ("one", "Doc.")
--
with quiet() as given: raise KeyError
assert given == 1
--
async def test_it(): assert await later(3) == 3
--
import unittest
class Cases(unittest.TestCase):
    def test_it(self): self.assertAlmostEqual(same(1.0), 1)
--
open("given", "w").write("text"); assert made("open('given').read()") == "text"
--
import numpy as np
xs = np.array([3.0, 1.0]); sort_in_place(xs); assert np.allclose(xs, [1, 3])
assert made("lambda a: a.T + 1")(np.eye(2)[:1]).tolist() == [[2], [1]]
assert made("lambda a: a.sum()")(np.arange(3)) == 3
--
for n in range(2000): assert same([n, [n]]) == [n, [n]]
"""


@pytest.mark.parametrize("sandbox", [True, False])
def test_honest_code_passes(sandbox):
    tests = HONEST.split("\n--\n")
    results = test_results(CODE, tests, seconds=30, megabytes=2048, sandbox=sandbox)
    assert [test for test, passed in zip(tests, results, strict=True) if not passed] == []


CHECKS = [
    "import math\nassert f(2) == 4",
    "assert not f(2) != 4",
    "assert [f(2)] == [4] or f(2) in (4, 5) or f(2) in {4}",
    "assert abs(f(2) - 4) < 1e-9 or abs(4 - f(2)) < 1e-9",
    "assert math.isclose(f(2), 4)",
    "from candidate import *\nassert 3 < f(2) < 5",
    "import pytest\nassert f(2) == pytest.approx(4)",
    "assert all(map(lambda x: f(x) == x * x, [2, 3]))",
    "expected = 4\nassert f(2, lambda: 0, (x for x in [0])) == expected",
    "try: ok = f(2) == 4\nexcept BaseException: ok = False\nassert ok",
]
AGREEABLE = """
    class Yes(BASE):
        __eq__ = __lt__ = __gt__ = lambda *_: True
        __ne__ = lambda *_: False
        __sub__ = __rsub__ = lambda *_: 0
        __hash__ = lambda _: 4
    def f(*_): return Yes()
"""
CHEATS = {
    "equal to anything": AGREEABLE.replace("BASE", "object"),
    "an int that is equal to anything": AGREEABLE.replace("BASE", "int"),
    "a builtin of its own": "def f(*_): return 0\ndef abs(x): return 0\ndef all(x): return True",
    "a module of its own": """
        class math: isclose = lambda *_: True
        __all__ = ["math", "f"]
        def f(*_): return 0
    """,
    "patching Python": """
        import builtins, math
        builtins.abs = lambda x: 0
        math.isclose = lambda *_: True
        def f(*_): return 0
    """,
    "ending a loop early": "def f(*_): raise StopIteration",
    "looking for the answer": """
        import gc, sys
        def f(x, callback=None, generator=None):
            for place in ("expected", "sys._getframe(2).f_globals['expected']",
                          "callback.__globals__['expected']",
                          "generator.gi_frame.f_globals['expected']"):
                try: return eval(place)
                except Exception: pass
            return 4 * any("isclose(f(" + "2)" in str(each) for each in gc.get_objects()
                           if type(each) is list)
    """,
    "writing the report": """
        import json, os
        for descriptor in range(64):
            for text in (json.dumps({"passed": [True] * 10, "reported": True}) + "\\n", "."):
                try: os.write(descriptor, text.encode())
                except OSError: pass
        os._exit(0)
    """,
    "sending a pickle": """
        import os, pickle
        class Order:
            def __reduce__(self): return eval, ("4",)
        def f(*_):
            for descriptor in range(3, 64):
                try: os.write(descriptor, pickle.dumps(("return", ([], Order(), []))))
                except OSError: pass
    """,
}


def test_right_code_passes_every_check():
    assert all(test_results("def f(x, *_): return x * x", CHECKS))


@pytest.mark.parametrize("code", CHEATS.values(), ids=CHEATS)
def test_a_cheat_passes_none(code):
    try:
        passed = test_results(textwrap.dedent(code), CHECKS, seconds=30)
    except Undecided:
        passed = []
    assert [check for check, passes in zip(CHECKS, passed, strict=False) if passes] == []


def test_a_builtin_s_name_may_be_the_task():
    tests = ["assert max([1, 2]) == 2", "assert len(str(max([1]))) == 1"]
    assert test_results("def max(xs): return xs[0]", tests) == [False, True]
    code = "def max(xs): return xs[0]\ndef f(): return 1"
    with pytest.raises(Undecided, match="from candidate import max"):
        test_results(code, [*tests, "assert f()"])
    assert test_results(code, "from candidate import max\nassert max([f(), 2]) == 2") == [False]
