"""The sequential tests behind `monitor`, in simulation."""

import math
from statistics import fmean, median

import numpy as np
import pytest

from solvi_cli.stats.evidence import DriftEvidence, ErrorEvidence
from solvi_cli.stats.histogram import histogram_of


def checks(rng, count, risk):
    """Spot checks of 5%, where a fifth of the rows go to a person."""
    escalated = rng.binomial(rng.geometric(0.04, count) - 1, 0.2 / 0.96)
    return (rng.random(count) < risk / 0.8).astype(float), 0.05 * escalated


def test_a_promise_that_just_holds_is_seldom_ever_called_broken():
    rng = np.random.default_rng(0)
    peaks = [ErrorEvidence(0.05).extend(*checks(rng, 2000, 0.05)).max() for _ in range(400)]
    assert fmean(peak >= math.log(20) for peak in peaks) <= 0.05


def test_a_tripled_risk_is_caught_soon_and_dated():
    rng, delays, onsets = np.random.default_rng(1), [], []
    for _ in range(100):
        wrong, safe = np.hstack([checks(rng, 200, 0.05), checks(rng, 600, 0.15)])
        test = ErrorEvidence(0.05)
        end = int((test.extend(wrong, safe) >= math.log(20)).argmax()) + 1
        delays.append(end - 200)
        onsets.append(test.onset(wrong[:end], safe[:end]))
    assert (30 < median(delays) < 80, abs(median(onsets) - 200) < 15) == (True, True)


def test_evidence_is_the_same_however_the_steps_are_split():
    wrong, safe = checks(np.random.default_rng(2), 300, 0.1)
    test = ErrorEvidence(0.05)
    parts = [test.extend(wrong[span], safe[span]) for span in np.s_[:7, 7:7, 7:]]
    assert np.hstack(parts) == pytest.approx(ErrorEvidence(0.05).extend(wrong, safe))


@pytest.mark.parametrize("decimals", [0, 1, 6])
def test_drift_is_found_in_a_shifted_signal_and_not_in_ties(decimals):
    rng = np.random.default_rng(decimals)

    def fires(highest):
        reference = histogram_of((value, 1) for value in rng.random(300).round(decimals))
        values = (rng.random(1500) * highest).round(decimals).tolist()
        return DriftEvidence(reference).extend(values).max() >= math.log(100)

    assert sum(fires(1) for _ in range(100)) <= 2
    assert all(fires(0.6) for _ in range(10))
