"""Which smaller votes look safest for their cost. A guess: tests come after."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solvi_cli.tune.results import DIFFERS, Results
from solvi_cli.tune.tunable import safest_for_their_cost

Floats = NDArray[np.float64]

_SAMPLES = (1, 2, 3, 4, 5, 7, 10, 16, 25, 40)  # from each model
_LEADS = (1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 48)
_SETTLED = (("rule", "settled"),)
# A vote with fewer models or samples than the full one has at most so many, and so large a lead.
_MOST_SAMPLES, _LONGEST_LEAD = 40, 8
# How much a model's cost counts against its agreement with the full vote.
_COST_WEIGHTS = (0, 0.09, 0.3, 3)
# Each vote in the list costs under this share of the one before.
_STEP = 0.85
# Few rows seldom show a difference, so a vote's size counts too: as much as this many rows.
_WEIGHT_OF_SIZE = 20


class VoteConfig(NamedTuple):
    models: tuple[int, ...]  # positions in the generator's list
    k: int
    stop: tuple[tuple[str, Any], ...] = ()  # the keys of `stop:`

    @property
    def samples(self) -> int:
        return len(self.models) * self.k


def search_votes(
    full: VoteConfig,
    agreement: Floats,
    prices: Floats,
    simulate: Callable[[VoteConfig], Results],
    can_settle: bool,
) -> list[VoteConfig]:
    """`agreement` is the share of samples that back the full vote's winner, by row and model."""
    orders = dict.fromkeys([full.models, *_orders(agreement, prices)])
    sized = dict.fromkeys(config for order in orders for config in _sizes(order, full))
    configs = [config for config in sized if can_settle or config.stop != _SETTLED]
    costs, safety = np.empty(len(configs)), np.empty(len(configs))
    for at, config in enumerate(configs):
        marks, spent = simulate(config)
        costs[at] = spent.mean()
        differences = marks[..., DIFFERS].any(axis=1).sum()
        safety[at] = -differences - _WEIGHT_OF_SIZE * _smallness(config, full)
    most = simulate(full).spent.mean() * (1 - 1e-9)
    return [configs[at] for at in safest_for_their_cost(costs, safety, most, _STEP)]


def _orders(agreement: Floats, prices: Floats) -> Iterator[tuple[int, ...]]:
    """Each model in turn is the one that helps most where those before it leave the vote open."""
    log_prices = np.log(prices + prices.max() / 1000 + 1e-300)
    for weight in _COST_WEIGHTS:
        order: list[int] = []
        deficit = np.zeros((len(agreement), 1))
        while len(order) < len(prices):
            after = deficit + 1 - 2 * agreement
            badness = np.log(np.exp(after).mean(axis=0)) + weight * log_prices
            badness[order] = np.inf
            order.append(int(badness.argmin()))
            deficit = after[:, order[-1:]]
            yield tuple(order)
            yield tuple(sorted(order, key=prices.__getitem__))


def _sizes(models: tuple[int, ...], full: VoteConfig) -> Iterator[VoteConfig]:
    for k in {*(k for k in _SAMPLES if k < full.k), full.k}:
        config = VoteConfig(models, k)
        is_full = config.samples == full.samples
        if config.samples > _MOST_SAMPLES and not is_full:
            continue
        yield config
        if config.samples > 2:
            yield config._replace(stop=_SETTLED)
        for by in _LEADS:
            if by < config.samples and (by <= _LONGEST_LEAD or is_full):
                yield config._replace(stop=(("rule", "lead"), ("by", by)))


def _smallness(config: VoteConfig, full: VoteConfig) -> float:
    """Grows as a vote settles for a smaller lead, fewer models and fewer samples."""
    lead: float = min(dict(config.stop).get("by", np.inf), (config.samples + 1) / 2)
    models = 1 / len(config.models) - 1 / len(full.models)
    # On the rows that chose its models, a short vote looks far better than it is. A long one that
    # stops at a lead costs little more, and still has samples left for the hard rows.
    samples = 6 * (1 / config.samples - 1 / full.samples)
    # Ties go to the first, so only in the same order is a vote sure to end as the full one does.
    reordered = (config.models != full.models) / 1000
    return 1 / lead + models + samples + reordered
