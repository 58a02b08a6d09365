"""An exact test that one way of deciding is hardly worse than another, on the same rows."""

import math
from functools import cache
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

# The chances of a win at which the test's size is worked out, as expected wins. Beyond the last,
# the score is as good as normal.
_EXPECTED_WINS = np.concatenate([np.arange(0, 4, 0.125), np.geomspace(4, 600, 48)])
_REACH = 7  # standard deviations; what lies further out has no weight


def is_within(lost: int, won: int, n: int, within: float, level: float) -> bool:
    """Whether n rows show that the chance of a loss exceeds that of a win by under `within`.

    If it does not, this is true with a chance of at most `level`, however rare wins are.
    """
    return n > 0 and float(_score(lost, won, n, within)) > _critical_score(n, within, level)


def likely_loss(lost: int, won: int, n: int, new_rows: float, level: float) -> float:
    """The net share of `new_rows` that will be lost, or less, with a chance of about 1 - `level`.

    More wins than losses in the n rows count only as far as they cannot be luck.
    """
    net, error = (lost - won) / n, NormalDist().inv_cdf(1 - level) * math.sqrt(lost + won) / n
    return max(net, min(0, net + error)) + error * math.sqrt(1 + n / new_rows)


def _score(lost: ArrayLike, won: ArrayLike, n: int, within: float) -> Floats:
    """Tango's (1998) score: how many standard errors the net loss is below `within`."""
    lost, won = np.asarray(lost, float), np.asarray(won, float)
    slope = (2 * n - lost + won) * within - lost - won
    # The likeliest chance of a win, if the net loss is exactly `within`.
    win = (np.sqrt(slope * slope + 8 * n * won * within * (1 - within)) - slope) / (4 * n)
    score: Floats = (n * within - lost + won) / np.sqrt(n * (2 * win + within * (1 - within)))
    return score


@cache
def _critical_score(n: int, within: float, level: float) -> float:
    """The score that is exceeded with a chance of at most `level`, at any chance of a win."""
    log_factorials = np.concatenate([[0], np.log(np.arange(1, n + 1)).cumsum()])
    most = (1 - within) / 2 * (1 - 1e-9)
    critical = NormalDist().inv_cdf(1 - level)
    for win in np.unique(np.clip(_EXPECTED_WINS / n, 1e-12, most)):
        lost, won = np.meshgrid(_likely_counts(n, win + within), _likely_counts(n, win))
        possible = lost + won <= n
        lost, won = lost[possible], won[possible]
        log_chances = log_factorials[n] + sum(
            count * math.log(chance) - log_factorials[count]
            for count, chance in (
                (lost, win + within),
                (won, win),
                (n - lost - won, 1 - 2 * win - within),
            )
        )
        scores, chances = _score(lost, won, n, within), np.exp(log_chances)
        if chances[scores > critical].sum() > level:
            order = np.argsort(-scores)
            critical = float(scores[order][np.searchsorted(chances[order].cumsum(), level)])
    return critical + 1e-9


def _likely_counts(n: int, chance: float) -> NDArray[np.int64]:
    reach = _REACH * math.sqrt(n * chance) + _REACH
    return np.arange(max(0, int(n * chance - reach)), min(n, int(n * chance + reach)) + 1)
