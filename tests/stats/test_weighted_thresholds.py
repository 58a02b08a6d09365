"""The promises of thresholds from weighted reviews, and for cascades, in simulation."""

import math
import random
from statistics import fmean

from solvi_cli.calibrate.observations import Observation, Stage
from solvi_cli.calibrate.thresholds import fit
from solvi_cli.features.promise import Limit


def stage(rng):
    """Wrong with chance (1 - score) / 2: at threshold t, the error is (1 - t) / 4."""
    score = rng.random()
    return Stage(score, True, rng.random() < (1 - score) / 2)


def reviews(rng, n, threshold, rate):
    """Every row below the threshold, and a share of those above it."""
    for _ in range(n):
        if (row := stage(rng)).signal < threshold:
            yield Observation(None, [row], weight=rate)
        elif rng.random() < rate:
            yield Observation(None, [row])


def test_the_risk_holds_on_average_from_spot_checks():
    rng = random.Random(0)
    fits = (fit(Limit(0.05), list(reviews(rng, 600, 0.5, 0.2))) for _ in range(300))
    assert 0.04 < fmean((1 - min(f.chosen.threshold, 1)) ** 2 / 4 for f in fits) <= 0.05


def test_the_error_holds_at_its_confidence_from_spot_checks():
    rng = random.Random(1)
    fits = [fit(Limit(0.15, 0.9), list(reviews(rng, 1000, 0.6, 0.3))) for _ in range(150)]
    errors = [(1 - f.chosen.threshold) / 4 for f in fits if f.chosen.threshold < math.inf]
    assert (len(errors) > 100, sum(error > 0.15 for error in errors) <= 15) == (True, True)


def test_the_risk_holds_on_average_for_a_cascade():
    def risk(t):
        return (1 + t) * (1 - t) ** 2 / 4  # the second stage is asked for a share t

    def row():
        first, second = stage(rng), stage(rng)
        return Observation(None, [first, second] if second.signal > first.signal else [first])

    rng = random.Random(2)
    fits = (fit(Limit(0.05), [row() for _ in range(200)]) for _ in range(300))
    assert 0.035 < fmean(risk(min(f.chosen.threshold, 1)) for f in fits) <= 0.05
