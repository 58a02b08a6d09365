"""Reopening cuts, to test what a search takes on trust: monotone checks and an optimistic bound."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest
from random import Random
from typing import Any

from solvi_cli.features.search.judge import Judge
from solvi_cli.features.search.ranking import Ranking
from solvi_cli.features.search.spaces import DepthFirst, in_order
from solvi_cli.values.copying import private_copy
from solvi_cli.values.tree import Tree

# What a cut by the tree's bound is counted under, beside the names of the prune checks.
BOUND = "bound"


@dataclass(slots=True, frozen=True)
class Cut:
    node: Any
    check: str | None  # None: the bound cut it
    bound: Any = None


@dataclass(slots=True, frozen=True)
class CounterExample:
    """A node below a cut on which the check passes, or whose `value` beats the bound."""

    cut: Cut
    below: Any
    accepted: bool
    value: Any = None


@dataclass(slots=True)
class Audit:
    """A seeded sample of the cuts, shared evenly between their causes, and what it showed."""

    size: int
    reopened: int = 0
    unfinished: int = 0  # reopened cuts with more nodes below them than the budget
    found: dict[str | None, CounterExample] = field(default_factory=dict)
    _samples: dict[str | None, list[Cut]] = field(default_factory=lambda: defaultdict(list))
    _seen: dict[str | None, int] = field(default_factory=lambda: defaultdict(int))
    _random: Random = field(default_factory=lambda: Random(0))

    def notice(self, tree: Tree, node: Any, check: str | None, bound: Any = None) -> None:
        """Reservoir sampling, of the cuts that have anything below them."""
        if not list(islice(_children(tree, private_copy(node)), 1)):
            return
        self._seen[check] += 1
        sample = self._samples[check]
        if len(sample) < self.size:
            sample.append(Cut(private_copy(node), check, bound))
        elif (place := self._random.randrange(self._seen[check])) < self.size:
            sample[place] = Cut(private_copy(node), check, bound)

    def reopen(self, tree: Tree, judge: Judge, ranking: Ranking, budget: int) -> None:
        """Keep one counter-example for each cause, an accepted candidate if there is one."""
        in_turn = filter(None, chain.from_iterable(zip_longest(*self._samples.values())))
        for cut in islice(in_turn, self.size):
            self.reopened += 1
            if (known := self.found.get(cut.check)) and known.accepted:
                continue
            for node in self._below(tree, cut, budget):
                if example := _disproof(tree, judge, ranking, cut, node):
                    if example.accepted:
                        self.found[cut.check] = example
                        break
                    self.found.setdefault(cut.check, example)

    def _below(self, tree: Tree, cut: Cut, budget: int) -> Iterator[Any]:
        nodes = DepthFirst(_children(tree, private_copy(cut.node)))
        for count, node in enumerate(nodes):
            if count == budget:
                self.unfinished += 1
                return
            yield node
            nodes.open(tree.children(node))


def _children(tree: Tree, node: Any) -> Iterator[Any]:
    return iter(in_order(tree.children(node), "a node's children"))


def _disproof(
    tree: Tree, judge: Judge, ranking: Ranking, cut: Cut, node: Any
) -> CounterExample | None:
    if cut.check and not judge.passes(cut.check, node):
        return None
    verdict = judge.verdict(node) if tree.complete is None or tree.complete(node) else ""
    if isinstance(verdict, str):
        return CounterExample(cut, private_copy(node), accepted=False) if cut.check else None
    if cut.check or ranking.beats(verdict[0], cut.bound):
        return CounterExample(cut, private_copy(node), accepted=True, value=verdict[0])
    return None
