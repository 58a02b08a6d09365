"""Everything about requests that must hold across workers: budgets, limits and halting."""

import itertools
import threading
import time
from collections import defaultdict
from contextvars import ContextVar

from msgspec import Struct
from msgspec.structs import replace

from solvi_cli.waiting.forks import reset_now_and_after_fork

_POLL_SECONDS = 0.02
_LEASE_GRACE_SECONDS = 10
_ROUNDING = 1e-12


class Usage(Struct):
    requests: int = 0  # attempts that were sent, retries included
    cached: int = 0  # replies from a cache or a recording
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    cached_tokens: int = 0  # of the input tokens, those in the server's prompt cache

    def add_bill(self, bill: "Usage") -> None:
        self.input_tokens += bill.input_tokens
        self.output_tokens += bill.output_tokens
        self.cached_tokens += bill.cached_tokens
        self.cost += bill.cost


class Limits(Struct, frozen=True):
    model: str
    slots: int
    requests_per_minute: float | None
    timeout: float
    target: str = ""  # its server and its name there: two specs may give different models one name
    has_tokens: bool = True  # or else every request costs the same

    @property
    def gap(self) -> float:
        """The least time between the starts of two requests."""
        return 60 / self.requests_per_minute if self.requests_per_minute else 0


class Admission(Struct, frozen=True):
    """A ticket to send one request; else why none will come, or when to ask again."""

    ticket: int | None = None
    denied: str | None = None
    wait: float = 0.0


class _Lease(Struct, frozen=True):
    reserved: float
    expires: float


class _Lane(Struct):
    """One model's traffic."""

    leases: dict[int, _Lease] = {}
    leased: float = 0.0  # the sum of their reservations
    next_start: float = 0.0
    # The most that a bill has exceeded our bound by. None until the first bill.
    surcharge: float | None = None

    def reserved(self) -> float:
        return self.leased + len(self.leases) * (self.surcharge or 0)

    def end_lease(self, ticket: int) -> _Lease | None:
        if lease := self.leases.pop(ticket, None):
            self.leased = self.leased - lease.reserved if self.leases else 0.0
        return lease


class Governor:
    """Thread-safe. No method waits, and all exchange plain values, so a proxy can stand in."""

    _names = "--max-requests", "--max-cost"

    def __init__(
        self,
        max_requests: int | None = None,
        max_cost: float | None = None,
        yields_to: "Governor | None" = None,
    ) -> None:
        """With `yields_to`, it uses only what that one leaves of its rate limits."""
        self._yields_to = yields_to
        self._max_requests = max_requests
        self._max_cost = max_cost
        self._tickets = itertools.count()
        self._usage, self._overhead = Usage(), Usage()
        self._spent = 0.0  # unlike usage.cost, it takes the worst case where no bill came
        self._halted: str | None = None
        reset_now_and_after_fork(self)

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._lanes: defaultdict[Limits, _Lane] = defaultdict(_Lane)

    def admit(self, limits: Limits, worst_cost: float) -> Admission:
        """Takes a slot and reserves the request's worst-case cost."""
        with self._lock:
            now = time.monotonic()
            self._expire_leases(now)
            lane = self._lanes[limits]
            if why := self._halted or self._over_budget(limits, worst_cost):
                return Admission(denied=why)
            if now < lane.next_start:
                return Admission(wait=lane.next_start - now)
            if len(lane.leases) >= limits.slots or self._awaits_bills(lane, worst_cost):
                return Admission(wait=_POLL_SECONDS)
            if self._yields_to and (wait := self._yields_to.take_spare_start(limits.target)):
                return Admission(wait=wait)
            lane.next_start = now + limits.gap
            ticket = next(self._tickets)
            expires = now + limits.timeout + _LEASE_GRACE_SECONDS
            lane.leases[ticket] = _Lease(worst_cost, expires)
            lane.leased += worst_cost
            self._usage.requests += 1
            return Admission(ticket)

    def take_spare_start(self, target: str) -> float:
        """Counts another's request against the rate limits; or gives how long that must wait."""
        with self._lock:
            now, lanes = time.monotonic(), self._lanes
            same = [limits for limits in lanes if limits.target == target]
            for limits in same:  # a request of our own that waits would have started by then
                if (wait := lanes[limits].next_start + min(limits.gap, _POLL_SECONDS) - now) > 0:
                    return wait
            for limits in same:
                lanes[limits].next_start = now + limits.gap
            return 0

    def settle(self, limits: Limits, ticket: int, bill: Usage | None, pause: float = 0) -> None:
        """Frees a slot. With no `bill` the whole reservation counts as spent.

        `pause` holds back the model's requests for some seconds.
        """
        with self._lock:
            lane = self._lanes[limits]
            lane.next_start = max(lane.next_start, time.monotonic() + pause)
            if bill is not None:
                self._usage.add_bill(bill)
            if lease := lane.end_lease(ticket):
                cost = lease.reserved if bill is None else bill.cost
                self._spent += cost
                if cost or not lease.reserved:
                    lane.surcharge = max(lane.surcharge or 0, cost - lease.reserved)

    def withdraw(self, limits: Limits, ticket: int) -> None:
        """The request was not sent after all."""
        with self._lock:
            self._lanes[limits].end_lease(ticket)
            self._usage.requests -= 1

    def count_cached(self, replies: int) -> None:
        with self._lock:
            self._usage.cached += replies

    def count_overhead(self, bill: Usage) -> None:
        """A part of the usage that no decision records, such as a probe or a discarded copy."""
        with self._lock:
            self._overhead.add_bill(bill)

    def take_overhead(self) -> Usage:
        """Since it was last taken."""
        with self._lock:
            taken, self._overhead = self._overhead, Usage()
            return taken

    def halt(self, why: str) -> None:
        with self._lock:
            self._halted = self._halted or why

    def halted(self) -> str | None:
        return self._halted

    def usage(self) -> Usage:
        with self._lock:
            return replace(self._usage)

    def _expire_leases(self, now: float) -> None:
        """A worker that died never settles. A lane's leases expire in the order they were taken."""
        for lane in self._lanes.values():
            while lane.leases and lane.leases[oldest := next(iter(lane.leases))].expires < now:
                self._spent += lane.leases[oldest].reserved
                lane.end_lease(oldest)

    def _over_budget(self, limits: Limits, worst_cost: float) -> str | None:
        if self._max_requests is not None and self._usage.requests >= self._max_requests:
            return f"the budget is spent: {self._names[0]} {self._max_requests}"
        if self._max_cost is None:
            return None
        worst_cost += self._lanes[limits].surcharge or 0
        if self._spent + worst_cost > self._max_cost + _ROUNDING:
            or_else = f", or give model '{limits.model}' a lower `max_tokens`" * limits.has_tokens
            return (
                f"the budget is spent: {self._spent:.6g} of {self._names[1]} {self._max_cost:g} is "
                f"gone, and the next request could cost {worst_cost:.6g}; "
                f"raise the budget{or_else}"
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


class CallGovernor(Governor):
    """The budget and the halt of one call to a long-lived spec, whose other calls go on."""

    _names = "this call's max_requests", "this call's max_cost"


call_governor: ContextVar[Governor | None] = ContextVar("call_governor", default=None)


def governor_of_run(shared: Governor) -> Governor:
    """The one to halt. A run is one call if there is one, and else the whole command."""
    return call_governor.get() or shared
