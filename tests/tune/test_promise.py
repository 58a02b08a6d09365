"""The search, the tests and the choice together, on populations whose true losses are known."""

from functools import cache

import numpy as np
import pytest

from solvi_cli.tune.choice import choose
from solvi_cli.tune.promise import Promise, Terms
from solvi_cli.tune.results import DIFFERS, NOT_RIGHT, Results
from solvi_cli.tune.tuning import split_rows
from solvi_cli.tune.vote_search import VoteConfig, search_votes

LABELS, AGREEMENT = Terms(True, False), Terms(False, True)


def results(is_wrong, differs, spent):
    never = np.zeros_like(is_wrong)
    return Results(np.stack([is_wrong, is_wrong, never, differs], axis=1)[:, None], spent)


def on(rows, of):
    return Results(of.marks[rows], of.spent[rows])


@pytest.mark.parametrize(("terms", "within"), [(LABELS, 0.033), (AGREEMENT, 0.06)])
def test_searching_votes_breaks_the_promise_no_more_often_than_it_may(terms, within):
    """Each sample is +1 if it is right and -1 if not. Many smaller votes lie near the limit."""
    rng, size, full = np.random.default_rng(0), 10_000, VoteConfig((0, 1, 2), 3)
    ease, prices = rng.beta(4, 1.5, (size, 1, 1)), np.array([1, 1.5, 2])
    votes = np.where(rng.random((size, 3, 3)) < ease ** np.array([1.2, 1, 0.8]), 1, -1)
    reference_wrong = votes.sum(axis=(1, 2)) < 0
    backs_winner = ((votes < 0) == reference_wrong[:, None, None]).mean(axis=1)

    @cache
    def population(config):
        leads = votes[:, : config.k, config.models].reshape(size, -1).cumsum(axis=1)
        left, stop = np.arange(config.samples)[::-1], dict(config.stop)
        needed = stop.get("by", left + 1) if stop else np.inf
        last = ((abs(leads) >= needed) | (left == 0)).argmax(axis=1)
        lead = leads[np.arange(size), last]
        wrong = np.where(lead == 0, leads[:, 0], lead) < 0
        spent = np.tile(prices[[*config.models]], config.k).cumsum()[last]
        return results(wrong, wrong != reference_wrong, spent)

    def true_loss(config):
        marks = population(config or full).marks[:, 0].mean(axis=0)
        return marks[NOT_RIGHT] - reference_wrong.mean() if terms.by_labels else marks[DIFFERS]

    def tune(rows, promise):
        searched, tested = split_rows(len(rows), promise)
        seen = rows[searched]
        configs = search_votes(
            full, backs_winner[seen], prices, lambda c: on(seen, population(c)), can_settle=True
        )
        reference = on(rows, population(full))
        return choose(
            configs, lambda c: on(rows, population(c)), reference, promise, [terms], tested
        ).variant

    chosen = [tune(rng.integers(size, size=300), Promise(within, 0.9)) for _ in range(100)]
    losses = np.array([true_loss(config) for config in chosen])
    assert np.mean(losses > within) <= 0.1 and losses.max() > within / 2


@pytest.mark.parametrize(
    ("lost", "won", "cost", "chosen"),
    [
        (5, 5, 0.5, "cheap"),
        (90, 90, 0.5, "steady"),
        (90, 90, 0.3, "cheap"),
        (90, 160, 0.5, "cheap"),
    ],
)
def test_a_variant_that_only_trades_right_answers_must_save_much_more(lost, won, cost, chosen):
    rows = np.arange(1000)
    wrong = rows < 200
    traded = (rows >= won) & (rows < 200 + lost)
    tried = {
        "steady": results(wrong, wrong & False, np.full(1000, 0.6)),
        "cheap": results(traded, traded != wrong, np.full(1000, cost)),
    }
    reference = tried["steady"]._replace(spent=np.ones(1000))
    choice = choose(list(tried), tried.get, reference, Promise(0.02, 0.9), [LABELS], rows)
    assert [each.passed for each in choice.tried] == [True, True] and choice.variant == chosen
