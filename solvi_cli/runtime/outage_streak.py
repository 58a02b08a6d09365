"""Stopping a batch that meets only outages, be it of a database, a service or a model."""

import threading
from itertools import count

from solvi_cli.models.gateway import Gateway
from solvi_cli.trace.records import Decision

_MOST_ROWS = 50
# Rows that paid for replies stop it sooner, and sooner still if no row has succeeded yet.
_PAID_ROWS_AT_FIRST, _PAID_ROWS_LATER, _PAID_REPLIES = 3, 12, 24


class OutageStreak:
    """Outages that cost nothing finish early, so they count in the order that they started."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._rows = self._replies = 0
        self._paid_rows = _PAID_ROWS_AT_FIRST
        self._lock = threading.Lock()
        self._places, self._next = count(), 0
        self._early: dict[int, Decision | None] = {}

    def take_place(self) -> int:
        return next(self._places)

    def add(self, place: int, decision: Decision | None) -> None:
        """None for a row that says nothing about the set-up."""
        with self._lock:
            self._early[place] = decision
            if decision and ("outage" not in decision or _paid_replies(decision)):
                self.count(decision)
                if "outage" in decision:
                    self._early[place] = None
            while self._next in self._early:
                if decided := self._early.pop(self._next):
                    self.count(decided)
                self._next += 1

    def count(self, decision: Decision) -> None:
        """For rows that are decided one after another."""
        if "outage" in decision:
            self._add_outage(decision)
        elif self._rows or self._paid_rows < _PAID_ROWS_LATER:
            # A row that a cheap check settled never got to what is broken.
            answers = decision["answers"].values()
            if "recorded" in decision or any(answer["status"] == "ok" for answer in answers):
                self._rows, self._replies, self._paid_rows = 0, 0, _PAID_ROWS_LATER

    def _add_outage(self, decision: Decision) -> None:
        self._replies += _paid_replies(decision)
        self._rows += 1
        costly = self._rows >= self._paid_rows and self._replies >= _PAID_REPLIES
        if costly or self._rows > _MOST_ROWS:
            self._gateway.halt(f"{self._rows} rows in a row hit an outage: {decision['outage']}")


def _paid_replies(decision: Decision) -> int:
    from solvi_cli.models.reply import Reply

    entries = [entry for own in decision.get("recorded", {}).values() for entry in own.values()]
    return sum(reply.is_answer for reply in filter(None, map(Reply.on_tape, entries)))
