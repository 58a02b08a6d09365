import math
import random
from collections import Counter
from decimal import Decimal

import pytest

from solvi_cli import consensus
from solvi_cli.stats.clusters import cosines, medoid, single_link
from solvi_cli.stats.stopping import StoppingRule, chance_leader_is_ahead


@pytest.mark.parametrize(
    ("candidates", "outcome", "index", "share"),
    [
        ([], "no_answer", -1, 0),
        ([None, None], "no_answer", -1, 0),
        (["a", "b", "c", None], "scattered", -1, 1 / 4),
        (["b", "a", "a", "b", "c"], "tie", 0, 2 / 5),
        (["a", "b", "b", None, None], "majority", 1, 2 / 5),
        ([None, "a"], "majority", 1, 1 / 2),
        (["a", "b", "c", "c"], "plurality", 2, 2 / 4),
    ],
)
def test_the_five_outcomes(candidates, outcome, index, share):
    tally = consensus(candidates)
    assert (tally["outcome"], tally["index"], tally["share"]) == (outcome, index, share)
    assert tally["value"] == (candidates[index] if index >= 0 else None)


def test_true_is_never_one_at_any_depth():
    candidates = [1, 1.0, Decimal(1), True, [1], [True], {"a": 1}, {"a": True}, {1: 0}, {True: 0}]
    assert consensus(candidates)["groups"] == [[0, 1, 2], *([index] for index in range(3, 10))]


def test_falsy_keys_vote_and_mappings_agree_in_any_order():
    candidates = [0, "", [], False, {"a": [1], "b": 2}, {"b": 2, "a": [1]}]
    tally = consensus(candidates)
    assert (tally["counted"], tally["groups"][0]) == (6, [4, 5])


def test_a_key_that_fails_casts_no_vote_and_says_why():
    tally = consensus(["x", "x", "7"], key=int)
    assert (tally["value"], tally["share"], tally["counted"]) == ("7", 1 / 3, 1)
    assert tally["candidates"][2] == {"index": 2, "key": 7, "voted": True}
    assert "invalid literal" in tally["candidates"][0]["why"]


def test_only_preferred_candidates_vote_if_there_are_any():
    def is_over(candidate, floor):
        return candidate > floor

    assert consensus([0, 0, 5], prefer=is_over, facts={"floor": 1, "other": 2})["value"] == 5
    assert consensus([0, 0, 5], prefer=is_over, facts={"floor": 9})["value"] == 0


def test_a_key_whose_fact_is_not_given_is_an_error_in_the_tally():
    assert "floor" in consensus([1], key=lambda candidate, floor: 1)["why"]


@pytest.mark.parametrize(("top", "second"), [(0, 0), (1, 0), (4, 0), (6, 1), (7, 7), (40, 26)])
def test_the_beta_chance_is_the_integral_of_its_density(top, second):
    points = [(step + 0.5) / 20_000 for step in range(20_000)]
    density = [p**top * (1 - p) ** second for p in points]
    expected = math.fsum(density[10_000:]) / math.fsum(density)
    assert chance_leader_is_ahead(top, second) == pytest.approx(expected, abs=1e-6)


def test_the_lead_that_beta_needs_at_95_percent():
    rule = StoppingRule("beta", 1, 1, 0.95)
    needed = [next(t for t in range(99) if rule.is_clear([t, second], 0)) for second in range(5)]
    assert needed == [4, 6, 8, 9, 11]


def test_skipping_hopeless_looks_draws_the_same_samples():
    rng = random.Random(3)

    def drawn_by(rule, samples, skip):
        drawn, sizes, k = 0, [], len(samples)
        while drawn < k and not (drawn and rule.is_clear(sizes, k - drawn)):
            drawn = rule.next_look(drawn, k, sizes if skip else None)
            sizes = sorted(Counter(filter(None, samples[:drawn])).values(), reverse=True)
        return drawn

    for _ in range(1000):
        name = rng.choice(["settled", "majority", "beta"])
        rule = StoppingRule(name, rng.randint(1, 5), rng.randint(1, 3))
        samples = rng.choices(["a", "b", "c", None], [5, 3, 2, 1], k=rng.randint(1, 30))
        assert drawn_by(rule, samples, skip=True) == drawn_by(rule, samples, skip=False)


def test_a_chain_of_links_is_one_cluster_and_its_middle_is_the_medoid():
    vectors = [[math.cos(angle), math.sin(angle)] for angle in (0, 2, 0.6, 0.3)] + [[0, 0]]
    similar = cosines(vectors)
    assert single_link(similar, 0.95) == [0, 1, 0, 0, 4]
    assert medoid(similar, [0, 2, 3]) == 3
