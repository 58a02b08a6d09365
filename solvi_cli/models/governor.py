"""Everything about requests that must hold across workers: budgets, limits and halting."""

import itertools
import threading
import time
from collections import defaultdict

from msgspec import Struct
from msgspec.structs import replace

_POLL_SECONDS = 0.02
_LEASE_GRACE_SECONDS = 10
_ROUNDING = 1e-12


class Usage(Struct):
    requests: int = 0  # attempts that were sent, retries included
    cached: int = 0  # replies from a cache or a recording
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0


class Limits(Struct, frozen=True):
    model: str
    slots: int
    requests_per_minute: float | None
    timeout: float


class Admission(Struct, frozen=True):
    """A ticket to send one request; else why none will come, or when to ask again."""

    ticket: int | None = None
    halted: str | None = None
    wait: float = 0.0


class _Lease(Struct, frozen=True):
    reserved: float
    expires: float


class _Lane(Struct):
    """One model's traffic."""

    leases: dict[int, _Lease] = {}
    next_start: float = 0.0
    # The most that a bill has exceeded our bound by. None until the first bill.
    surcharge: float | None = None

    def reserved(self) -> float:
        return sum(lease.reserved + (self.surcharge or 0) for lease in self.leases.values())


class Governor:
    """Thread-safe. No method waits, and all exchange plain values, so a proxy can stand in."""

    def __init__(self, max_requests: int | None = None, max_cost: float | None = None) -> None:
        self._max_requests = max_requests
        self._max_cost = max_cost
        self._lock = threading.Lock()
        self._lanes: defaultdict[str, _Lane] = defaultdict(_Lane)
        self._tickets = itertools.count()
        self._usage = Usage()
        self._spent = 0.0  # unlike usage.cost, it takes the worst case where no bill came
        self._halted: str | None = None

    def admit(self, limits: Limits, worst_cost: float) -> Admission:
        """Takes a slot and reserves the request's worst-case cost."""
        with self._lock:
            now = time.monotonic()
            self._expire_leases(now)
            lane = self._lanes[limits.model]
            self._halted = self._halted or self._over_budget(limits.model, worst_cost)
            if self._halted:
                return Admission(halted=self._halted)
            if now < lane.next_start:
                return Admission(wait=lane.next_start - now)
            if len(lane.leases) >= limits.slots or self._awaits_bills(lane, worst_cost):
                return Admission(wait=_POLL_SECONDS)
            if limits.requests_per_minute:
                lane.next_start = now + 60 / limits.requests_per_minute
            ticket = next(self._tickets)
            expires = now + limits.timeout + _LEASE_GRACE_SECONDS
            lane.leases[ticket] = _Lease(worst_cost, expires)
            self._usage.requests += 1
            return Admission(ticket)

    def settle(
        self, model: str, ticket: int, bill: Usage | None, pause: float = 0, halt: str | None = None
    ) -> None:
        """Frees a slot. With no `bill` the whole reservation counts as spent.

        `pause` holds back the model's requests for some seconds, and `halt` all requests for good.
        """
        with self._lock:
            lane = self._lanes[model]
            lane.next_start = max(lane.next_start, time.monotonic() + pause)
            self._halted = self._halted or halt
            if bill is not None:
                self._usage.input_tokens += bill.input_tokens
                self._usage.output_tokens += bill.output_tokens
                self._usage.cost += bill.cost
            if lease := lane.leases.pop(ticket, None):
                cost = lease.reserved if bill is None else bill.cost
                self._spent += cost
                if cost or not lease.reserved:
                    lane.surcharge = max(lane.surcharge or 0, cost - lease.reserved)

    def count_cached(self, replies: int) -> None:
        with self._lock:
            self._usage.cached += replies

    def halt(self, why: str) -> None:
        with self._lock:
            self._halted = self._halted or why

    def lift_halt(self) -> None:
        """Let requests be tried again. A spent budget halts them anew."""
        self._halted = None

    def halted(self) -> str | None:
        return self._halted

    def usage(self) -> Usage:
        with self._lock:
            return replace(self._usage)

    def _expire_leases(self, now: float) -> None:
        """A worker that died never settles. A lane's leases expire in the order they were taken."""
        for lane in self._lanes.values():
            while lane.leases and lane.leases[oldest := next(iter(lane.leases))].expires < now:
                self._spent += lane.leases.pop(oldest).reserved

    def _over_budget(self, model: str, worst_cost: float) -> str | None:
        if self._max_requests is not None and self._usage.requests >= self._max_requests:
            return f"the budget is spent: --max-requests {self._max_requests}"
        if self._max_cost is None:
            return None
        worst_cost += self._lanes[model].surcharge or 0
        if self._spent + worst_cost > self._max_cost + _ROUNDING:
            return (
                f"the budget is spent: {self._spent:.6g} of --max-cost {self._max_cost:g} is gone, "
                f"and the next request could cost {worst_cost:.6g}; raise the budget, or give "
                f"model '{model}' a lower `max_tokens`"
            )
        return None

    def _awaits_bills(self, lane: _Lane, worst_cost: float) -> bool:
        """Whether requests in flight must settle before this one is known to be affordable."""
        if self._max_cost is None:
            return False
        if lane.surcharge is None and lane.leases:
            return True
        reserved = sum(other.reserved() for other in self._lanes.values())
        needed = self._spent + reserved + worst_cost + (lane.surcharge or 0)
        return needed > self._max_cost + _ROUNDING
