"""The thresholds and the neighbour search, against their definitions and in simulation."""

import math
import random
from fractions import Fraction
from statistics import fmean

import numpy as np
import pytest

from solvi_cli.stats.neighbours import Points, Query
from solvi_cli.stats.risk import Curve, at_most, cases_for_risk
from solvi_cli.stats.texts import Words


def sample(rng, n):
    """Scores are uniform, and an answer is wrong with chance (1 - score) / 2."""
    return [(score := rng.random(), rng.random() < (1 - score) / 2) for _ in range(n)]


def test_the_risk_threshold_is_the_lowest_score_that_meets_the_rule():
    rng = random.Random(0)
    for _ in range(300):
        scored = [(round(score, 1), wrong) for score, wrong in sample(rng, rng.randrange(120))]
        n, risk = len(scored) + rng.randrange(10), rng.choice(["0.05", "0.1", "0.29"])
        meeting = [
            t
            for t, _ in scored
            if Fraction(sum(s >= t and w for s, w in scored) + 1, n + 1) <= Fraction(risk)
        ]
        assert Curve.of(scored, n).within_risk(float(risk)).threshold == min(
            meeting, default=math.inf
        )


@pytest.mark.parametrize(("risk", "needed"), [(0.05, 19), (0.01, 99), (0.03, 33)])
def test_a_risk_needs_so_many_cases_and_no_fewer(risk, needed):
    assert cases_for_risk(risk) == needed
    assert Curve.of([(1, False)] * needed, needed).within_risk(risk).answered == needed
    assert Curve.of([(1, False)] * (needed - 1), needed - 1).within_risk(risk).answered == 0


def test_the_mean_risk_keeps_its_promise_and_wastes_little():
    rng = random.Random(1)
    thresholds = [Curve.of(sample(rng, 60), 60).within_risk(0.05).threshold for _ in range(1000)]
    assert 0.04 < fmean((1 - min(t, 1)) ** 2 / 4 for t in thresholds) <= 0.05


def test_the_error_keeps_its_promise_at_its_confidence():
    rng = random.Random(2)
    thresholds = [
        Curve.of(sample(rng, 600), 600).within_error(0.15, 0.9).threshold for _ in range(200)
    ]
    errors = [(1 - t) / 4 for t in thresholds if t < math.inf]
    assert len(errors) > 180
    assert sum(error > 0.15 for error in errors) <= 0.1 * len(thresholds)


def test_trying_many_thresholds_does_not_find_a_promise_in_noise():
    rng = random.Random(3)
    curves = (
        Curve.of([(rng.random(), rng.random() < 0.101) for _ in range(400)], 400)
        for _ in range(200)
    )
    assert fmean(curve.within_error(0.1, 0.9).answered > 0 for curve in curves) <= 0.1


def test_the_binomial_tail_and_the_separation_match_their_definitions():
    exact = sum(math.comb(40, k) * 0.2**k * 0.8 ** (40 - k) for k in range(6))
    assert at_most(5, 40, 0.2) == pytest.approx(exact)
    scored = [(round(score, 1), wrong) for score, wrong in sample(random.Random(4), 80)]
    pairs = [(a > b) + (a == b) / 2 for a, x in scored if not x for b, y in scored if y]
    assert Curve.of(scored, 80).separation() == pytest.approx(fmean(pairs))


@pytest.mark.parametrize(("options", "peak"), [(2, 1), (5, 0.05), (77, 0.05), (77, 20), (400, 1)])
def test_the_neighbours_are_those_of_a_plain_scan(options, peak):
    rng = np.random.default_rng(options)
    rows = rng.dirichlet([peak] * options, 300).round(6)
    rows[200:] = rows[:100]
    points = Points(rows)
    for row in range(60):
        weight, text = rng.choice([0, 0.5, 1]), rng.random(300).round(1)
        plain = ((1 - weight) * (np.abs(rows - rows[row]).sum(axis=1) / 2) + weight * text).round(6)
        expected = sorted(set(range(300)) - {row}, key=lambda other: (plain[other], other))[:7]
        found, distances = Query(points, rows[row], text).nearest(7, weight, np.array([row]))
        assert (found.tolist(), distances.tolist()) == (expected, plain[expected].tolist())


@pytest.mark.parametrize("copies", [1, 600])
def test_words_are_compared_by_jaccard_distance(copies):
    words = Words(["My CARD was lost", "card fee", "a b"] * copies, distinctive=False)
    assert words.to("lost my card today").tolist() == [0.5, 0.75, 1] * copies
    assert words.to("?").tolist() == [1, 1, 0] * copies
