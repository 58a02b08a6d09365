"""The walk over a space: counting, keeping the best, cutting branches and minding the budget."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from time import perf_counter
from typing import Any

from solvi_cli.errors import describe
from solvi_cli.features.search.audit import BOUND, Audit
from solvi_cli.features.search.judge import Judge
from solvi_cli.features.search.ranking import Ranking
from solvi_cli.features.search.spaces import DepthFirst
from solvi_cli.values.tree import Tree

# A stretch of candidates grows until it takes about this long, and then comes a pause.
_STRETCH_SECONDS = 0.04


class Explorer:
    """One pass over one space. Its counts and ranking hold wherever the pass is stopped."""

    def __init__(self, judge: Judge, ranking: Ranking, audit: Audit | None) -> None:
        self.judge = judge
        self.ranking = ranking
        self.audit = audit
        self.accepted = 0
        self.partial = 0
        self.rejected: dict[str, int] = defaultdict(int)
        self.pruned: dict[str, int] = defaultdict(int)

    @property
    def asked(self) -> int:
        return self.accepted + self.partial + sum(self.rejected.values())

    def run(self, space: Tree | Iterable[Any], budget: int, pause: Callable[[], None]) -> bool:
        """False if the budget ran out before the space did."""
        branches = DepthFirst([space.root]) if isinstance(space, Tree) else None
        nodes = iter(branches or space)  # type: ignore[arg-type]
        stretch = 1
        while (asked := self.asked) < budget:
            size, started = min(stretch, budget - asked), perf_counter()
            some = islice(nodes, size)
            if isinstance(space, Tree) and branches:
                enough = self._visit_nodes(some, space, branches)
            else:
                enough = self._visit_candidates(some)
            if enough or self.asked < asked + size:
                return True
            seconds = perf_counter() - started
            if seconds < _STRETCH_SECONDS:
                stretch *= 4
            elif seconds > 8 * _STRETCH_SECONDS:
                stretch = max(1, stretch // 4)
            pause()
        return not list(islice(nodes, 1))

    def _visit_candidates(self, candidates: Iterator[Any]) -> bool:
        """True once no later candidate can matter."""
        judge, rejected, accept = self.judge.verdict, self.rejected, self._accept
        for candidate in candidates:
            verdict = judge(candidate)
            if type(verdict) is str:
                rejected[verdict] += 1
            elif accept(candidate, verdict[0]):
                return True
        return False

    def _visit_nodes(self, nodes: Iterator[Any], tree: Tree, branches: DepthFirst) -> bool:
        judge, ranking, complete = self.judge, self.ranking, tree.complete
        bound = tree.bound if ranking.by_value else None
        for node in nodes:
            check = None
            if complete is not None and not complete(node):
                check = judge.cut(node)
                self.partial += 1
            elif isinstance(verdict := judge.verdict(node), str):
                self.rejected[verdict] += 1
                check = verdict if verdict in judge.prune else judge.cut(node)
            elif self._accept(node, verdict[0]):
                return True
            if check:
                self._cut(tree, node, check)
            elif bound and ranking.is_full() and ranking.shuts_out(best := bound(node)):
                self._cut(tree, node, None, best)
            else:
                branches.open(tree.children(node))
        return False

    def _accept(self, candidate: Any, value: Any) -> bool:
        try:
            enough = self.ranking.offer(candidate, value)
        except TypeError as error:
            self.rejected[self.judge.undecided(f"it cannot be ranked: {describe(error)}")] += 1
            return False
        self.accepted += 1
        return enough

    def _cut(self, tree: Tree, node: Any, check: str | None, bound: Any = None) -> None:
        self.pruned[check or BOUND] += 1
        if self.audit:
            self.audit.notice(tree, node, check, bound)
