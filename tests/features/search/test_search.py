"""`solvi search`: spaces, ranking, cuts, exactness, the winner's ask and its replay."""

import signal
import textwrap
import time

import pytest
from project import ROOT

OSLO = """
    from itertools import pairwise
    from solvi_cli import Fail, Tree

    FLIGHTS = [{"Oslo", "Rome"}, {"Rome", "Paris"}, {"Paris", "Oslo"}, {"Rome", "Vienna"}]

    def direct_flights(order: list):
        gaps = [f"no flight {a} - {b}" for a, b in pairwise(order) if {a, b} not in FLIGHTS]
        return Fail(*gaps) if gaps else True

    def orders(cities):
        longer = lambda order: [order + [city] for city in cities if city not in order]
        return Tree([], longer, complete=lambda order: len(order) == len(cities))
"""
OSLO_SPEC = """
    facts:
      cities: {expr: "problem.split(', ')"}
    checks:
      direct_flights: {call: rules.direct_flights, hard: true, then: {ok: no}}
      every_city: {expr: sorted(order) == sorted(cities), hard: true, then: {ok: no}}
    questions:
      ok: {expr: "True", returns: order}
    search: {question: ok, space: rules.orders, into: order, prune: [direct_flights], keep: 2}
"""
CITIES = {"problem": "Oslo, Rome, Paris, Vienna"}


def write(solvi, search, check="expr: x % 2 == 0", code="", rule="True", more=""):
    solvi.write("rules.py", "from solvi_cli import Fail, Tree\n" + textwrap.dedent(code))
    solvi.write(
        "spec.yaml",
        f"checks:\n  fits:\n    {check}\n    hard: true\n    then: {{ok: no}}\n"
        f'questions:\n  ok: {{expr: "{rule}"}}\nsearch: {{{search}}}\n{textwrap.dedent(more)}',
    )


def search(solvi, *parts, row=None, flags=(), exits=0, **named):
    write(solvi, *parts, **named)
    outcome = solvi.run(row or {}, flags=flags)
    assert outcome.code == exits, outcome
    return outcome.json["search"]


def kept(found):
    return [entry["candidate"] for entry in found["kept"]]


def test_the_flights_from_oslo(solvi):
    solvi.write("rules.py", OSLO)
    solvi.write("spec.yaml", OSLO_SPEC)
    outcome = solvi.run(CITIES, command="search")
    found = outcome.json["search"]
    assert (outcome.code, found["asked"], found["accepted"], found["exact"]) == (0, 28, 2, True)
    assert (found["pruned"], found["rejected"]) == ({"direct_flights": 10}, {"direct_flights": 4})
    assert found["best"] == outcome.answer["value"] == ["Oslo", "Paris", "Rome", "Vienna"]
    assert (found["held"], found["escalation"]) == (["cities"], None)
    assert "not the only one" in found["why_exact"]
    assert "direct_flights stays false below" in found["why_exact"]
    assert len(solvi.decisions()) == 1


def test_replay_asks_only_the_winner_and_diff_searches_anew(solvi):
    solvi.write("rules.py", OSLO)
    solvi.write("spec.yaml", OSLO_SPEC)
    solvi.run(CITIES)
    solvi.write("rules.py", OSLO.replace("return Tree(", "raise SystemExit; Tree("))
    assert solvi("replay", "traces.jsonl").json["ok"]
    solvi.write("rules.py", OSLO.replace('{"Paris", "Oslo"}, ', ""))
    replayed = solvi("replay", "traces.jsonl")
    assert (replayed.code, replayed.json["mismatches"][0]["step"]) == (1, "direct_flights")
    (flip,) = solvi("diff", "traces.jsonl", "spec.yaml").json["flipped"]
    assert flip["question"] == "ok" and flip["was"] != flip["now"]


def test_a_search_stored_in_format_1_replays(solvi):
    replayed = solvi("replay", ROOT / "tests/golden/search-v1/traces.jsonl").json
    assert (replayed["ok"], replayed["decisions"]) == (True, 2)


def test_replay_recomputes_the_objective(solvi):
    search(solvi, "space: [2, 4], into: x, objective: rules.worth", code="worth = lambda x: x")
    solvi.write("rules.py", "worth = lambda x: x + 1")
    (mismatch,) = solvi("replay", "traces.jsonl").json["mismatches"]
    assert mismatch["why"] == "value: was 4, now 5"


@pytest.mark.parametrize("winner", ["0", "[]", "''", "false", "null", "{}"])
def test_a_falsy_winner_is_a_winner(solvi, winner):
    found = search(solvi, f"space: [1, {winner}], into: x", "expr: not x")
    assert (found["escalation"], found["accepted"], kept(found)) == (None, 1, [found["best"]])
    assert not found["best"] and solvi("replay", "traces.jsonl").code == 0


def test_domains_vary_the_first_fact_slowest(solvi):
    found = search(solvi, "space: {domains: {x: [1, 2, 4], y: [a, b]}}, keep: 3", "expr: x > 1")
    assert kept(found) == [{"x": 2, "y": "a"}, {"x": 2, "y": "b"}, {"x": 4, "y": "a"}]
    assert (found["asked"], found["rejected"]) == (5, {"fits": 2})


def test_a_function_may_give_domains_that_could_never_be_listed(solvi):
    code = """
        from itertools import count
        def grid(n): return {"x": count(n), "y": iter([1, 2]), "z": range(10**15)[:2]}
    """
    declared = "inputs: {n: int}"
    found = search(
        solvi, "space: rules.grid", "expr: x * y * z == 14", code, row={"n": 5}, more=declared
    )
    assert found["best"] == {"x": 7, "y": 2, "z": 1}
    assert solvi("replay", "traces.jsonl").code == 0


def test_listed_values_take_the_type_of_their_fact(solvi):
    code = """
        from datetime import date
        def weekend(x: date): return x.weekday() > 4
    """
    found = search(
        solvi, "space: [2025-01-03, soon, 2025-01-04], into: x", "call: rules.weekend", code
    )
    assert (found["best"], found["exact"]) == ("2025-01-04", False)
    assert "x: 'soon' is not a date" in found["why_exact"]


@pytest.mark.parametrize(
    ("settings", "best"),
    [
        ("objective: {expr: candidate % 10}", [18, 28, 6]),
        ("objective: {expr: candidate % 10}, maximize: false", [12, 4, 6]),
        ("objective: {fact: distance}, maximize: false", [12, 6, 18]),
        ('objective: {expr: "(candidate % 10, candidate)"}', [28, 18, 6]),
        ("objective: rules.near", [12, 6, 18]),
    ],
)
def test_the_best_are_kept_and_ties_go_to_the_first(solvi, settings, best):
    found = search(
        solvi,
        f"space: [4, 9, 6, 18, 12, 28], into: x, keep: 3, {settings}",
        code="def near(number, goal): return -abs(number - goal)",
        more="facts: {distance: {expr: abs(x - goal)}}",
        row={"goal": 12},
    )
    assert (kept(found), found["accepted"], found["exact"]) == (best, 5, True)


@pytest.mark.parametrize(
    ("accept", "best"),
    [("checks", 2), ("yes", 4), ("[no]", 2), ("{expr: \"x > 4 and answer == 'yes'\"}", 6)],
)
def test_accept(solvi, accept, best):
    assert (
        search(solvi, f"space: [1, 2, 4, 6], into: x, accept: {accept}", rule="x > 2")["best"]
        == best
    )


@pytest.mark.parametrize(
    ("check", "rule", "objective", "cause"),
    [
        ("1 / (x - 9) != 0", "True", "x", "ZeroDivisionError"),
        ("x < 9 or None", "True", "x", "it returned None"),
        ("x < 9 or __import__('sys').exit(1)", "True", "x", "sys.exit"),
        ("x > 0", "x < 9 or 'maybe'", "x", "'maybe' is not an option"),
        ("x > 0", "True", "x if x < 9 else float('nan')", "NaN"),
        ("x > 0", "True", "x if x < 9 else None", "cannot be ranked"),
        ("x > 0", "True", "x if x < 9 else 'nine'", "cannot be ranked"),
    ],
)
def test_an_undecided_candidate_never_wins_and_spoils_exactness(
    solvi, check, rule, objective, cause
):
    settings = f'space: [1, 9, 2], into: x, objective: {{expr: "{objective}"}}'
    found = search(solvi, settings, f"expr: {check}", rule=rule)
    assert (found["best"], found["accepted"], found["exact"]) == (2, 2, False)
    assert found["rejected"] == {"(undecided)": 1} and cause in found["why_exact"]


@pytest.mark.parametrize(("budget", "exact"), [(2, False), (3, True)])
def test_a_budget_that_just_covers_the_space_is_exact(solvi, budget, exact):
    found = search(solvi, f"space: [2, 4, 6], into: x, objective: {{fact: x}}, budget: {budget}")
    assert (found["asked"], found["best"], found["exact"]) == (budget, 2 * budget, exact)


@pytest.mark.parametrize(
    ("space", "why", "exact"),
    [
        ("[1, 3]", "nothing was accepted in the whole space: rejected by fits (2)", True),
        ("[]", "the space is empty", True),
        ("__import__('itertools').count(1, 2)", "the budget of 10,000 asks", False),
        ("1 / 0", "the space: ZeroDivisionError", False),
        ("absent", "the input 'absent' is missing", False),
        ("'24'", "not a list", False),
        ("(1 // n for n in (1, 0))", "the space failed: ZeroDivisionError", False),
        ("[type('Odd', (type(1),), {})(2)]", "cannot be recorded", False),
    ],
)
def test_no_winner_needs_a_person(solvi, space, why, exact):
    found = search(solvi, f'space: {{expr: "{space}"}}, into: x', exits=3)
    assert why in found["escalation"] and (found["best"], found["exact"]) == (None, exact)
    assert solvi.decisions()[0]["answers"]["ok"]["status"] == "abstain"
    assert solvi("replay", "traces.jsonl").code == 0


def test_a_winner_that_its_full_ask_rejects_is_escalated(solvi):
    code = """
        answers = iter([True, Fail("sold out")])
        def in_stock(x): return next(answers)
    """
    found = search(solvi, "space: [1], into: x", "call: rules.in_stock", code, exits=3)
    assert (found["best"], found["kept"], found["exact"]) == (None, [], False)
    assert found["escalation"].endswith("when asked in full: sold out")


def test_a_tree_5000_deep_with_endless_children(solvi):
    code = """
        from itertools import count
        def chain(): return Tree(0, lambda n: count(n + 1), complete=lambda n: n == 5000)
    """
    found = search(solvi, "space: rules.chain, into: x", code=code)
    assert (found["best"], found["asked"], found["exact"]) == (5000, 5001, True)


def test_the_budget_ends_endless_children_that_the_bound_cuts(solvi):
    code = """
        from itertools import count
        def flat(): return Tree(0, lambda n: count(1), bound=lambda n: 0 if n else 1)
    """
    found = search(solvi, "space: rules.flat, into: x, objective: {expr: -x}", code=code)
    assert (found["best"], found["pruned"], found["exact"]) == (0, {"bound": 9999}, False)


def test_a_prune_check_that_cannot_run_on_a_partial_node_cuts_nothing(solvi):
    code = "def digits(): return Tree([], lambda d: [[*d, n] for n in (1, 2) if len(d) < 2], len)"
    found = search(solvi, "space: rules.digits, into: x, prune: [fits]", "expr: x[0] == 2", code)
    assert (found["best"], found["pruned"], found["exact"]) == ([2], {"fits": 1}, True)


SUBSETS = """
    def subsets(bound=None):
        more = lambda chosen: [[*chosen, n] for n in (1, 3, 8, 9) if n > max(chosen, default=0)]
        bounds = {"low": lambda x: sum(x) if x else 99, "safe": lambda x: 12}
        return Tree([], more, bound=bounds.get(bound))
"""
BY_SUM = "space: rules.subsets, into: x, objective: {expr: sum(x)}"


def test_audit_finds_a_prune_check_that_is_not_monotone(solvi):
    parts = (f"{BY_SUM}, prune: [fits]", "expr: sum(x) % 2 == 0", SUBSETS)
    assert search(solvi, *parts)["exact"]
    found = search(solvi, *parts, flags=["--audit", 5], exits=1)
    (example,) = found["audit"]["counter_examples"]
    assert (found["exact"], example["node"], example["below"]) == (False, [1], [1, 3])
    assert "fits is not monotone: it is false on [1], and true on [1, 3]" in found["why_exact"]
    assert solvi("replay", "traces.jsonl").code == 0


def test_audit_finds_a_bound_that_is_not_optimistic(solvi):
    parts = (BY_SUM, "expr: sum(x) < 13", SUBSETS)
    found = search(solvi, *parts, row={"bound": "low"}, flags=["--audit", 9], exits=1)
    (example,) = found["audit"]["counter_examples"]
    assert example["value"] > example["bound"] and not found["exact"]
    assert "the bound is not optimistic" in found["why_exact"]


def test_audit_leaves_kept_promises_exact(solvi):
    parts = (f"{BY_SUM}, prune: [fits]", "expr: sum(x) < 13", SUBSETS)
    found = search(solvi, *parts, row={"bound": "safe"}, flags=["--audit", 1])
    assert (found["value"], found["exact"], found["audit"]["reopened"]) == (12, True, 1)


@pytest.mark.parametrize("stock", [[3, *[2] * 99, 1], [[3], [2], [1]]])
@pytest.mark.parametrize("change", ["stock.reverse()", "stock.pop(0)", "heapq.heapify(stock)"])
def test_a_part_that_changes_a_held_fact_affects_no_other_call(solvi, stock, change):
    code = f"""
        import heapq
        def fits(x, stock):
            untouched = stock[0] in (3, [3])
            if x > 40:
                {change}
            return untouched
    """
    settings = "space: {expr: iter(range(101))}, into: x, objective: {fact: x}"
    found = search(solvi, settings, "call: rules.fits", code, row={"stock": stock})
    assert (found["best"], found["accepted"], found["exact"]) == (100, 101, True)


def test_a_part_that_changes_the_candidate_affects_no_other_call(solvi):
    code = """
        def lowest(x): return x.sort() or x[0]
        def reused():
            pair = []
            for n in (1, 5, 4, 2):
                pair[:] = [n, 3]
                yield pair
    """
    found = search(
        solvi,
        "space: rules.reused, into: x, objective: {expr: x.pop(0)}",
        "expr: lowest == x[1]",
        code,
        more="facts: {lowest: rules.lowest}",
    )
    assert (found["best"], found["value"], found["rejected"]) == ([5, 3], 5, {"fits": 2})


def test_a_check_with_a_timeout(solvi):
    code = "import time\ndef slow(x): return time.sleep(x) is None"
    found = search(solvi, "space: [30, 0], into: x", "call: rules.slow\n    timeout: 0.5", code)
    assert found["asked"] == 2 and found["best"] != 30 and "timed out" in found["why_exact"]


MODEL = """
    def model(request):
        with open("calls", "a") as calls:
            calls.write(".")
        return "6"
"""
READER = """
    models: {reader: {call: rules.model}}
    generators: {%s: {model: reader, prompt: "%s", parse: builtins.int}}
"""


def test_a_model_that_reads_the_problem_is_called_once(solvi):
    settings = "space: {expr: range(least * 2)}, into: x, objective: {fact: x}"
    found = search(solvi, settings, "expr: x < least", MODEL, more=READER % ("least", "Read."))
    assert (found["best"], found["asked"], found["held"][0]) == (5, 12, "least")
    assert solvi("replay", "traces.jsonl").code == 0
    assert (solvi.folder / "calls").read_text() == "."


def test_of_a_model_that_reads_the_candidate_only_the_winners_reply_is_recorded(solvi):
    more = READER % ("score", "Score {{ x }}.")
    assert (
        search(solvi, "space: [4, 5, 6], into: x", "expr: x == score", MODEL, more=more)["best"]
        == 6
    )
    assert len(solvi.decisions()[0]["recorded"]["score"]) == 1
    assert solvi("replay", "traces.jsonl").code == 0


def test_an_outage_stops_the_search(solvi):
    more = READER % ("score", "Score {{ x }}.")
    parts = ("space: [4, 5, 6], into: x", "expr: x == score", MODEL)
    found = search(solvi, *parts, more=more, flags=["--max-requests", 1], exits=4)
    assert (found["asked"], found["exact"]) == (1, False) and "outage" in found["escalation"]
    assert solvi.run({}, flags=["--resume"]).json["search"]["best"] == 6


@pytest.mark.parametrize(("space", "calls"), [("[1, 2]", ""), ("[1, 3]", ".")])
def test_the_proposer_takes_over_only_when_nothing_wins(solvi, space, calls):
    more = READER % ("x", "An even number.") + "    refine: {question: ok, proposer: x}"
    write(solvi, f"space: {space}, into: x", code=MODEL, more=more)
    solvi.write("calls", "")
    outcome = solvi.run({})
    assert (outcome.code, (solvi.folder / "calls").read_text()) == (0, calls)
    assert outcome.json.get("refine", {}).get("proposal") == (6 if calls else None)
    assert solvi("replay", "traces.jsonl").code == 0


ENDLESS = """
    from itertools import count
    def endless():
        yield from range(10)
        open("started", "w").close()
        yield from count(10)
"""


@pytest.mark.parametrize("more", ["", READER % ("unused", "Hello.")], ids=["inline", "on a thread"])
def test_ctrl_c_prints_the_best_so_far(solvi, more):
    settings = "space: rules.endless, into: x, objective: {expr: -abs(x - 4)}, budget: 100000000000"
    write(solvi, settings, code=ENDLESS + MODEL, more=more)
    solvi.write("rows.jsonl", [{}])
    with solvi.start("search", "spec.yaml", "rows.jsonl") as process:
        while not (solvi.folder / "started").exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        stdout, _ = process.communicate(timeout=60)
    found = solvi.decisions()[0]["search"]
    assert (process.returncode, found["best"], found["exact"]) == (130, 4, False)
    assert b"not exact: the search was interrupted" in stdout
    assert solvi("replay", "traces.jsonl").code == 0


def test_a_long_search_shows_its_progress(solvi):
    code = "import time\ndef slow(x): return time.sleep(0.02) is None"
    write(
        solvi, "space: {expr: range(80)}, into: x, objective: {fact: x}", "call: rules.slow", code
    )
    solvi.write("rows.jsonl", [{}])
    code, screen = solvi.in_terminal("search", "spec.yaml", "rows.jsonl")
    assert code == 0 and "accepted, best" in screen and "80 asked" in screen


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("space: [1]", "needs `into:`"),
        ("space: [1], into: amont", "nothing reads 'amont'; did you mean 'amount'?"),
        ("space: [1], into: amount, prune: [fit]", "did you mean 'fits'?"),
        ("space: [1], into: amount, keep: 0", "keep"),
        ("space: [1], into: amount, accept: maybe", "'maybe' is not an option"),
        ("space: {expr: range(amount)}, into: amount", "depends on the candidate"),
        ("space: [1], into: fits", "is a check"),
    ],
)
def test_a_bad_section_is_a_spec_error(solvi, settings, message):
    write(solvi, settings, "expr: amount > 0")
    outcome = solvi.run({})
    assert outcome.code == 2 and "spec.yaml:8" in outcome.stderr and message in outcome.stderr
