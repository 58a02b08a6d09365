"""What ties a worker process to its parent: the parent's governor, and the parent's life."""

import multiprocessing
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, cast

from solvi_cli.batch.remote.pool import Proxy
from solvi_cli.lifeline import end_with_parent
from solvi_cli.models.governor import Admission, Governor, Limits


def share_governor(calls: Connection, governor: Governor) -> None:
    """Answers one worker's calls on a thread. If the worker dies, its slots are freed at once."""

    def answer() -> None:
        held: dict[int, Limits] = {}
        with calls, suppress(EOFError, OSError):
            while True:
                method, args, keywords = calls.recv()
                result = getattr(governor, method)(*args, **keywords)
                if isinstance(result, Admission) and result.ticket is not None:
                    held[result.ticket] = args[0]
                elif method in ("settle", "withdraw"):
                    held.pop(args[1], None)
                calls.send(result)
        for ticket, limits in held.items():
            governor.settle(limits, ticket, bill=None)

    threading.Thread(target=answer, daemon=True).start()


def governor_behind(calls: Connection) -> Governor:
    """The worker's end of `share_governor`."""
    turn = threading.Lock()

    def call(*message: Any) -> Any:
        with turn:
            calls.send(message)
            return calls.recv()

    return cast(Governor, Proxy(call))


def die_with_parent(tidy: Callable[[], object] | None = None) -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    end_with_parent(parent.sentinel, tidy)
