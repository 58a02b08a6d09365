"""Waiting for the governors' leave to send a request, and telling them what came of it."""

import asyncio

from solvi_cli.models.governor import Governor, Limits, Usage, call_governor
from solvi_cli.waiting.scope import current_scope

_HALT_CHECK_SECONDS = 0.2

# A ticket from each governor that has a say: the call's own, if there is one, and the shared one.
Tickets = list[tuple[Governor, int]]


class Denied(Exception):
    """The run is halted or cancelled, or the request is beyond a budget."""


class Admitter:
    def __init__(self, governor: Governor, limits: Limits) -> None:
        self._governor, self._limits = governor, limits
        # One request at a time asks the shared governor, so that later ones cannot starve it.
        self._turnstile = asyncio.Lock()

    async def admit(self, worst_cost: float) -> Tickets:
        """Raises Denied."""
        tickets: Tickets = []
        try:
            if own := call_governor.get():
                tickets.append((own, await self._ticket(own, worst_cost)))
            async with self._turnstile:
                return [*tickets, (self._governor, await self._ticket(self._governor, worst_cost))]
        except BaseException:
            for governor, ticket in tickets:
                governor.withdraw(self._limits, ticket)
            raise

    def settle(self, tickets: Tickets, bill: Usage | None, pause: float = 0) -> None:
        for governor, ticket in tickets:
            governor.settle(self._limits, ticket, bill, pause)

    async def _ticket(self, governor: Governor, worst_cost: float) -> int:
        while True:
            if (scope := current_scope.get()) and scope.cancelled:
                raise Denied("the call was cancelled")
            admission = governor.admit(self._limits, worst_cost)
            if admission.ticket is not None:
                return admission.ticket
            own = call_governor.get()
            if why := admission.denied or (own and own.halted()):
                raise Denied(why)
            await asyncio.sleep(min(admission.wait, _HALT_CHECK_SECONDS))
