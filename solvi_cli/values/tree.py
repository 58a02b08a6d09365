"""A search space that is walked depth first."""

from collections.abc import Callable, Iterable
from typing import Any


class Tree:
    """`children(node)` gives the nodes below a node, and may be lazy or endless.

    `complete(node)` says whether a node is a whole candidate; without it every node is.
    `bound(node)` is the best objective that the node or any below it can reach.
    """

    __slots__ = ("bound", "children", "complete", "root")

    def __init__(
        self,
        root: Any,
        children: Callable[[Any], Iterable[Any]],
        complete: Callable[[Any], bool] | None = None,
        bound: Callable[[Any], Any] | None = None,
    ) -> None:
        self.root = root
        self.children = children
        self.complete = complete
        self.bound = bound
