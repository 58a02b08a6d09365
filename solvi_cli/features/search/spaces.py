"""The kinds of space, each as candidates that are drawn one at a time."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from operator import length_hint
from types import GeneratorType
from typing import Any

from solvi_cli.engine.parts import brief
from solvi_cli.errors import Undecided
from solvi_cli.values.codec import encode
from solvi_cli.values.jsontext import canonical

_ORDERED = frozenset({list, tuple, GeneratorType})
_LIST_ITERATOR: type = type(iter([]))


def in_order(values: Any, what: str) -> Iterable[Any]:
    """`values` in an order that is the same in every process, as ties go to the first."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise Undecided(f"{what} is {brief(values)}, not a list or another iterable of candidates")
    if not isinstance(values, set | frozenset):
        return values
    if set(map(type, values)) <= {int, float}:
        return sorted(values)
    return sorted(values, key=lambda value: canonical(encode(value)))


def combinations(domains: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Every combination, the first fact outermost.

    Unlike `itertools.product`, this lists neither a range nor the outermost iterator.
    """
    rows: Iterator[dict[str, Any]] = iter([{}])
    for position, (fact, domain) in enumerate(domains.items()):
        values = in_order(domain, f"the domain of {fact}")
        if position and not isinstance(values, Collection):
            values = _Repeatable(values)
        rows = _extended(rows, fact, values)
    return rows


def _extended(
    rows: Iterable[dict[str, Any]], fact: str, values: Iterable[Any]
) -> Iterator[dict[str, Any]]:
    for row in rows:
        value = nothing = object()
        for value in values:
            longer = row.copy()
            longer[fact] = value
            yield longer
        if value is nothing:  # an empty domain must end even an endless outer one
            return


class _Repeatable:
    """A one-shot iterable that remembers what it gave, to give it again."""

    def __init__(self, values: Iterable[Any]) -> None:
        self._rest = iter(values)
        self._seen: list[Any] = []

    def __iter__(self) -> Iterator[Any]:
        yield from self._seen
        for value in self._rest:
            self._seen.append(value)
            yield value


class DepthFirst:
    """The nodes of a tree, without recursion. Children are visited only if they are opened."""

    def __init__(self, nodes: Iterable[Any]) -> None:
        self._levels = [iter(nodes)]

    def open(self, children: Any) -> None:
        """Visit these, the children of the last node, next."""
        if type(children) not in _ORDERED:
            children = in_order(children, "a node's children")
        level = self._levels[-1]
        if type(level) is _LIST_ITERATOR and not length_hint(level):
            self._levels.pop()  # so that a long chain of last children holds no memory
        self._levels.append(iter(children))

    def __iter__(self) -> Iterator[Any]:
        levels = self._levels
        while levels:
            level = levels[-1]
            for node in level:
                yield node
                if levels[-1] is not level:
                    break
            else:
                levels.pop()
