"""The sequential tests behind `monitor`, in simulation."""

from statistics import fmean, median

import numpy as np
import pytest

from solvi_cli.stats.evidence import DriftEvidence, ErrorEvidence
from solvi_cli.stats.histogram import histogram_of


def checks(rng, count, risk, rate=0.05):
    """Spot checks where a quarter of the rows go to a person."""
    escalated = rng.binomial(rng.geometric(0.75 * rate, count) - 1, 0.25 / (1 - 0.75 * rate))
    return np.array([rng.random(count) < risk / 0.75, rate * escalated, np.full(count, rate)])


@pytest.mark.parametrize("rate", [0.05, 0.2])
def test_a_promise_that_just_holds_is_seldom_called_broken_in_20_000_rows(rate):
    rng, count = np.random.default_rng(0), round(20_000 * 0.75 * rate)
    peaks = [ErrorEvidence(0.05).extend(*checks(rng, count, 0.05, rate)).max() for _ in range(300)]
    assert fmean(peak == 1 for peak in peaks) <= 0.05


@pytest.mark.parametrize("history", [0, 8000])
def test_a_tripled_risk_is_caught_soon_and_dated_however_long_the_history(history):
    rng, delays, onsets = np.random.default_rng(1), [], []
    for _ in range(100):
        steps = np.hstack([checks(rng, history, 0.04), checks(rng, 600, 0.15)])
        test = ErrorEvidence(0.05)
        delays.append(int(test.extend(*steps)[history:].argmax()) + 1)
        onsets.append(test.onset(*steps[:2, : history + delays[-1]]))
    assert (30 < median(delays) < 75, abs(median(onsets) - history) < 15) == (True, True)


def test_evidence_is_the_same_however_the_steps_are_split():
    steps, test = checks(np.random.default_rng(2), 300, 0.08), ErrorEvidence(0.05)
    parts = [test.extend(*steps[:, span]) for span in np.s_[:7, 7:]]
    assert np.hstack(parts) == pytest.approx(ErrorEvidence(0.05).extend(*steps))


@pytest.mark.parametrize("decimals", [0, 1, 6])
def test_drift_is_found_in_a_shifted_signal_and_not_in_ties(decimals):
    rng = np.random.default_rng(decimals)

    def fires(highest):
        reference = histogram_of((value, 1) for value in rng.random(300).round(decimals))
        values = (rng.random(1500) * highest).round(decimals).tolist()
        return DriftEvidence(reference).extend(values).max() == 1

    assert sum(fires(1) for _ in range(100)) <= 2
    assert all(fires(0.6) for _ in range(10))
