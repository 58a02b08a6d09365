"""Testing variants in order, and choosing one of those that pass.

A false promise needs the first bad variant to pass, so all the tests share one level, however
many variants were looked at (Learn then Test, Angelopoulos et al. 2021). The promise then holds
for all that passed at once, and any rule may choose among them.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from solvi_cli.tune.promise import Promise, Terms
from solvi_cli.tune.results import Results, Rows

Variant = tuple[Any, ...]  # a configuration of each tuned part

_MOST_SHOWN = 24
_MOST_COST_FOR_STEADINESS = 1.5  # times that of the cheapest variant that passed


class Tried(NamedTuple):
    variant: Variant
    results: Results  # on all cases
    passed: bool | None  # None: an earlier one failed, so it was not tested


class Passed(NamedTuple):
    likely_loss: float  # on new rows; all that stay within the promise's margin are alike
    spent: float
    variant: Variant


class Choice(NamedTuple):
    variant: Variant | None  # None: nothing cheaper than the reference passed
    least_spent: float  # by any that passed
    tried: list[Tried]  # some of them, for the chart


def choose(
    variants: list[Variant],
    try_out: Callable[[Variant], Results],
    reference: Results,
    promise: Promise,
    terms: Sequence[Terms],
    rows: Rows,
) -> Choice:
    """The cheapest that passes on `rows`, unless a steadier one costs little more."""
    shown, tried, passed = set(spread(variants)), [], []
    for variant in variants:
        results = try_out(variant)
        passes = promise.is_shown(results, reference, terms, rows)
        if variant in shown or not passes:
            tried.append(Tried(variant, results, passes))
        if not passes:
            break
        if results.total < reference.total:
            loss = max(promise.likely_loss(results, reference, terms), promise.within)
            passed.append(Passed(loss, results.total, variant))
    if not passed:
        return Choice(None, reference.total, tried)
    least = min(each.spent for each in passed)
    affordable = (each for each in passed if each.spent <= _MOST_COST_FOR_STEADINESS * least)
    best = min(affordable, key=lambda each: (each.likely_loss, each.spent))
    return Choice(best.variant, least, tried)


def spread(variants: list[Variant]) -> list[Variant]:
    """Few enough to show, or to run in full. The last is one of them."""
    return variants[::-1][:: -(-len(variants) // _MOST_SHOWN) or 1][::-1]
