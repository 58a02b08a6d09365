import random
from collections import Counter
from fractions import Fraction
from hashlib import sha256
from itertools import combinations

import pytest

from solvi_cli.features.ensemble.reduction import draw_set_hash, read_draw, reduce_draws
from solvi_cli.features.ensemble.settings import EnsembleSettings
from solvi_cli.stats.location import locate
from solvi_cli.stats.shares import fewest_to_certify, wave_dependence, wilson_interval
from solvi_cli.stats.splits import Grid, SplitTest


def reduced(values, **options):
    settings = EnsembleSettings(of="draws", decide={"expr": "1"}, **options)
    readings = [read_draw(value, lambda x: x > 0, lambda x: {"x": x}) for value in values]
    return reduce_draws(readings, settings)


def test_wilson_matches_a_textbook_interval():
    assert wilson_interval(81, 263, 0.95, "two_sided") == pytest.approx((0.2553, 0.3662), abs=5e-5)
    assert wilson_interval(9, 9, 0.95, "one_sided") == pytest.approx(
        wilson_interval(9, 9, 0.90, "two_sided")
    )


@pytest.mark.parametrize(("tail", "fewest"), [("one_sided", 52), ("two_sided", 73)])
def test_the_fewest_draws_that_certify_95_percent(tail, fewest):
    assert fewest_to_certify(0.95, 0.95, tail) == fewest
    short, enough = (wilson_interval(n, n, 0.95, tail)[0] for n in (fewest - 1, fewest))
    assert short < 0.95 <= enough


def test_dependence_compares_pairs_within_and_across_waves():
    assert wave_dependence("aabb", [0, 0, 1, 1]) == 1
    assert wave_dependence("abab", [0, 0, 1, 1]) == -0.5
    assert wave_dependence("aaaa", [0, 0, 1, 1]) == 0
    assert wave_dependence("ab", [0, 0]) is wave_dependence("ab", [0, 1]) is None


def test_snapping_is_decimal_and_half_away_from_zero():
    grid = Grid(0.1)
    points = [grid.snap(value)[0] for value in (0.15, 0.25, -0.25, 0.35, 0.149, -0.04, 1e300)]
    assert points == [2, 3, -3, 4, 1, 0, 10**301]
    assert grid.histogram([0.3, 0.3, 0.7, 0.1 + 0.2]) == ({3: 3, 7: 1}, 0.75)


def test_locations():
    assert locate([1, 2, 3, 10], "median", 0.25) == 2
    assert locate([1, 2, 3, 10], "trimmed", 0.25) == 2.5
    assert locate([-1e16, 1.0, 2.0, 1e16], "mean", 0.25) == 0.75
    assert locate([0.0] * 29 + [1.0] * 71, "trimmed", 0.29) == 1


def is_split_by_definition(bins, test):
    n = sum(bins.values())
    for a, b in combinations(sorted(bins), 2):
        low = [count for point, count in bins.items() if point <= a]
        high = [count for point, count in bins.items() if point >= b]
        between = [count for point, count in bins.items() if a < point < b]
        if (
            b - a - 1 >= test.trough_steps
            and Fraction(min(sum(low), sum(high)), n) >= Fraction(str(test.mass_min))
            and sum(low + high) >= test.min_cluster_density * len(low + high)
            and max(low + high) >= test.density_ratio * max(between, default=0)
        ):
            return True
    return False


def test_the_split_search_agrees_with_the_definition():
    rng = random.Random(4)
    verdicts = Counter()
    for _ in range(3000):
        bins = {
            rng.randint(-8, 8): rng.choice([1, 1, 1, 2, 5, 20]) for _ in range(rng.randint(1, 9))
        }
        test = SplitTest(
            rng.choice([0.1, 0.25, 0.5]), rng.randint(1, 4), rng.choice([1, 2, 10]), 2,
            rng.choice([1, 1.5, 4]),
        )  # fmt: skip
        cut = test.best_cut(bins)
        assert bool(cut and cut.separated) == is_split_by_definition(bins, test), (bins, test)
        verdicts[bool(cut and cut.separated)] += 1
    assert min(verdicts[True], verdicts[False]) > 500


def test_a_split_component_is_named_and_has_no_location():
    result = reduced([-0.6] * 20 + [0.0] + [0.5] * 19, grid=0.1)
    assert (result["multimodal"], result["location"]) == (["x"], {})
    assert result["component_verdicts"]["x"]["separated"]


def test_a_near_miss_shows_its_masses():
    result = reduced([0.14] * 8 + [0.9] * 2, grid=0.1)
    verdict = result["component_verdicts"]["x"]
    assert (verdict["separated"], verdict["gap"], verdict["upper_mass"]) == (False, [0.1, 0.9], 0.2)
    assert (result["location"], result["location_snapped"]) == ({"x": 0.14}, {"x": 0.1})


@pytest.mark.parametrize("options", [{}, {"grid": 0.1, "min_cluster_draws": 9}])
def test_without_a_grid_or_enough_draws_there_is_no_verdict(options):
    result = reduced([0.1] * 4 + [0.9] * 4, **options)
    assert (result["component_verdicts"], result["location"]) == ({"x": None}, {"x": 0.1})


@pytest.mark.parametrize("mode", ["mean", "trimmed"])
@pytest.mark.parametrize(
    "values",
    [[0] * 20 + [10] * 20, [0] * 31 + [5] + [10] * 30, [1, 1.1, 1.2, 1.3, 9, 9.1, 9.2, 9.3]],
)
def test_a_mean_in_an_empty_gap_is_not_reported(values, mode):
    result = reduced(values, location_mode=mode)
    assert (result["multimodal"], result["location"]) == (["x"], {})


def test_one_hill_keeps_its_mean():
    rng = random.Random(6)
    hills = [[rng.gauss(0, 1) for _ in range(64)] for _ in range(100)]
    for values in [*hills, [1, 2, 3, 4], [3] * 3 + [4] * 29 + [5] * 29 + [6] * 3, [0] * 9 + [50]]:
        location = reduced(values, location_mode="mean")["location"]
        assert location == {"x": pytest.approx(sum(values) / len(values))}


def test_the_result_is_the_same_in_any_order():
    rng = random.Random(7)
    values = [rng.random() for _ in range(30)] + [-rng.random() for _ in range(28)] + [0.0, -0.0]
    options = {"grid": 0.1, "location_mode": "mean", "retain_draws": True}
    results = {repr(reduced(rng.sample(values, 60), **options)) for _ in range(20)}
    assert len(results) == 1


def test_the_hash_counts_repeats_and_boundaries():
    sets = [["a", "b"], ["ab"], ["a", "b", "b"], ["a\n1:b"], ["a", "b", ""]]
    assert len({draw_set_hash(texts) for texts in sets}) == len(sets)
    assert draw_set_hash(["b", "a"]) == draw_set_hash(["a", "b"])


def test_the_hash_that_traces_hold_does_not_change():
    assert draw_set_hash(["b", "é"]) == sha256("solvi-draws/1\n1:b\n2:é".encode()).hexdigest()
