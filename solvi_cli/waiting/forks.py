"""A forked child inherits locks and queues, but none of the threads that would release them."""

import os
from typing import Protocol
from weakref import WeakSet


class Resettable(Protocol):
    def reset(self) -> None:
        """Start anew with no threads, no lock held and nothing under way."""


# Loops and connections share their sockets with the parent, so a child must never clean them up.
inherited: list[object] = []
_registered: WeakSet[Resettable] = WeakSet()


def reset_now_and_after_fork(owner: Resettable) -> None:
    owner.reset()
    _registered.add(owner)


def _reset_all() -> None:
    for owner in list(_registered):
        owner.reset()


os.register_at_fork(after_in_child=_reset_all)
