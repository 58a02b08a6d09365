import numpy as np
import pytest

from solvi_cli.stats.noninferiority import is_within
from solvi_cli.stats.risk import errors_that_pass
from solvi_cli.stats.tolerance import lowest_thresholds


@pytest.mark.parametrize(("n", "within"), [(30, 0.1), (200, 0.02), (800, 0.02)])
def test_a_loss_at_the_limit_passes_as_often_as_the_level_allows_and_no_more(n, within):
    rng, rates = np.random.default_rng(n), []
    for win in (0, 0.002, 0.011, 0.07, 0.3):
        draws = rng.multinomial(n, [win + within, win, 1 - 2 * win - within], 40_000)
        counts, times = np.unique(draws[:, :2], axis=0, return_counts=True)
        passed = [is_within(lost, won, n, within, 0.1) for lost, won in counts]
        rates.append(times[passed].sum() / times.sum())
    assert 0.06 < max(rates) < 0.104


def test_wins_make_up_for_losses_and_few_rows_show_nothing():
    assert is_within(0, 0, 114, 0.02, 0.1) and not is_within(0, 0, 113, 0.02, 0.1)
    assert is_within(20, 20, 800, 0.02, 0.1) and not is_within(20, 0, 800, 0.02, 0.1)


@pytest.mark.parametrize("odds", [(1, 1), (0.1, 1.9), (1, 0.2, 1.5)])
def test_thresholds_for_each_kind_break_their_promise_at_the_level_of_one_binomial_test(odds):
    """A row of kind k and score s is a mismatch with the chance odds[k] * (1 - s) / 2."""
    rng, n, odds, broken = np.random.default_rng(0), 52, np.array(odds), 0
    allowed = errors_that_pass(n, 0.1, 0.1)  # which is passed at the limit in 9.7% of samples
    for _ in range(1500):
        kind, score = rng.integers(len(odds), size=n), rng.random(n)
        wrong = rng.random(n) < odds[kind] * (1 - score) / 2
        split = (
            [score[(kind == k) & of].tolist() for k in range(len(odds))] for of in (~wrong, wrong)
        )
        thresholds = np.minimum(lowest_thresholds(*split, allowed), 1)
        assert (wrong & (score >= thresholds[kind])).sum() <= allowed
        broken += (odds * (1 - thresholds) ** 2 / 4).mean() > 0.1
    assert 0.07 < broken / 1500 < 0.115
