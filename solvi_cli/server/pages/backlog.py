"""The metric of how many items wait for a person."""

import asyncio
from contextlib import suppress
from typing import get_args

from solvi_cli.errors import SolviError
from solvi_cli.review.inbox import Inbox
from solvi_cli.review.queue import Reason
from solvi_cli.server import metrics
from solvi_cli.waiting.threads import Task

_PATIENCE_SECONDS = 2


class Backlog:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._counting: asyncio.Future[None] | None = None

    async def count(self) -> None:
        """While the index catches up with a long trace, the last counts stand."""
        if self._counting is None or self._counting.done():
            self._counting = asyncio.ensure_future(Task(self._set_gauges))
        await asyncio.wait([self._counting], timeout=_PATIENCE_SECONDS)

    def _set_gauges(self) -> None:
        with suppress(SolviError, OSError), self._inbox.open():
            queues = self._inbox.index.queues()
            for reason in get_args(Reason):
                waiting = sum(queue.waiting for queue in queues if queue.reason == reason)
                metrics.rows_waiting.labels(reason.replace(" ", "_")).set(waiting)
