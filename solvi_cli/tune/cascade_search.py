"""Which chains of up to three members look safest for their cost. A guess: tests come after."""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solvi_cli.tune.tunable import safest_for_their_cost

Floats = NDArray[np.float64]

# Numbers that are easy to read, such as 0.87 and 0.9994, ever closer together towards 1.
_THRESHOLDS = np.unique((1 - np.outer(10.0 ** -np.arange(2, 7), np.arange(100))).round(6))
_THRESHOLDS_TRIED = 14  # for each member
# Each chain in the list costs under this share of the one before.
_STEP = 0.95
# With labels, few disagreements are net losses. A member's own share is drawn towards this one,
# as if it had been seen in so many more disagreements.
_USUAL_LOSS, _USUAL_WEIGHT = 0.15, 40
_NEIGHBOURS = 0.3  # the share of the rows, by confidence, over which disagreement is averaged


class Stage(NamedTuple):
    member: int
    threshold: float | tuple[float, ...] = 0.0  # or one for each option; above 1 it is never met


Chain = tuple[Stage, ...]


class Members(NamedTuple):
    """Each by member and row. The last member is the reference."""

    confidence: Floats
    cost: Floats
    differs: NDArray[np.bool_]
    loss: Floats | None  # by the labels, beside the reference; None if any difference is a loss


def search_chains(members: Members, within: float) -> list[Chain]:
    """A few rows tell much about where members disagree, and little about who is right there."""
    differing = (members.differs + _smoothed(members)) / 2
    losing = differing
    if members.loss is not None:
        net = members.loss.sum(axis=1) + _USUAL_LOSS * _USUAL_WEIGHT
        share = net / (members.differs.sum(axis=1) + _USUAL_WEIGHT)
        losing = differing * np.maximum(share, _USUAL_LOSS / 4)[:, None]
    families, means = zip(*_families(members, np.stack([differing, losing])), strict=True)
    cost, differ, lose = np.concatenate(means, axis=1)
    # About the score that the test will find, but for a factor that all share.
    safety = (within - lose) / np.sqrt(within + (0 if members.loss is None else differ))
    chains = [chain for family in families for chain in family]
    most = members.cost[-1].mean() * _STEP
    return [chains[at] for at in safest_for_their_cost(cost, safety, most, _STEP)]


def distinct_thresholds(confidence: Floats) -> list[float]:
    """From the highest down, without those that let no further row through."""
    descending = _THRESHOLDS[::-1]
    _, firsts = np.unique(-np.searchsorted(np.sort(confidence), descending), return_index=True)
    thresholds: list[float] = descending[firsts].tolist()
    return thresholds


def _families(members: Members, harm: Floats) -> Iterator[tuple[list[Chain], Floats]]:
    """For each order of members, its chains, with their means of cost and of each kind of harm."""
    prices, rows = members.cost.mean(axis=1), len(members.cost[0])
    usable = [m for m in range(len(prices)) if prices[m] < prices[-1]] + [len(prices) - 1]
    stages = {m: _stages(m, members.confidence[m]) for m in usable}
    accepts = {
        m: members.confidence[m] >= np.array([[stage.threshold] for stage in stages[m]])
        for m in usable
    }

    def before(member: int, later: Floats) -> Floats:
        """From figures by chain and row, those of the chains with this member put first."""
        answered = np.concatenate([np.zeros((1, rows)), harm[:, member]])[:, None, None]
        joined = np.where(accepts[member][:, None], answered, later[:, None])
        joined[0] += members.cost[member]
        return joined.reshape(len(later), -1, rows)

    for last in usable:
        alone = np.concatenate([members.cost[None, last], harm[:, last]])[:, None]
        yield [(Stage(last),)], alone.mean(axis=2)
        cheaper = [m for m in usable if m != last and prices[m] <= prices[last]]
        pairs = {m: before(m, alone) for m in cheaper}
        for m in cheaper:
            yield [(stage, Stage(last)) for stage in stages[m]], pairs[m].mean(axis=2)
        for first, second in permutations(cheaper, 2):
            if prices[first] <= prices[second]:
                chains = [(a, b, Stage(last)) for a in stages[first] for b in stages[second]]
                yield [*chains], before(first, pairs[second]).mean(axis=2)


def _stages(member: int, confidence: Floats) -> list[Stage]:
    quantiles = np.quantile(confidence, np.arange(_THRESHOLDS_TRIED) / _THRESHOLDS_TRIED)
    below = np.searchsorted(_THRESHOLDS, quantiles, side="right") - 1
    return [Stage(member, float(threshold)) for threshold in np.unique(_THRESHOLDS[below.clip(0)])]


def _smoothed(members: Members) -> Floats:
    """How often a member differs at about each confidence; never 0, as the rows are few."""
    smooth = np.zeros(members.differs.shape)
    rows = len(smooth[0])
    window = np.bartlett(2 * int(_NEIGHBOURS * rows) + 3)[1:-1]
    weights = np.convolve(np.ones(rows), window, "same")
    for member, confidence in enumerate(members.confidence[:-1]):
        order = np.argsort(confidence)
        nearby = np.convolve(members.differs[member, order], window, "same")
        smooth[member, order] = (nearby + 0.25) / (weights + 0.5)
    return smooth
