"""A function decider with a `cost:`. Its calls are billed, and obey budgets and the cache."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from solvi_cli.models.attempts import Attempt, observers
from solvi_cli.models.cache import Cache
from solvi_cli.models.gateway import Gateway
from solvi_cli.models.governor import Governor, Limits, Usage, call_governor
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.models.settings import ModelSettings
from solvi_cli.models.store import Store
from solvi_cli.values.jsontext import Json, dumps, loads

_SLOTS, _TIMEOUT = 1 << 20, 86_400  # no limit but the budget applies


class PaidCall:
    def __init__(self, name: str, cost: float, code: str, gateway: Gateway) -> None:
        """`code` is the digest of the function's."""
        self.cost, self._gateway = cost, gateway
        self._limits = Limits(name, _SLOTS, None, _TIMEOUT, has_tokens=False)
        self._store = None
        if cost and (folder := gateway.cache_folder):
            cache = Cache(folder, ModelSettings(call=name), code, gateway.offline)
            self._store = Store(cache, True, gateway.governor)
        gateway.has_paid_functions = True

    def entry(self, identity: Callable[[], Json], call: Callable[[], Json]) -> Json:
        """The tape's entry that `call` makes, with its cost. `identity` is its key in a cache."""
        if self._store is None:
            return self._paid(call)
        request = Request("", {"input": identity()})
        if (reply := self._store.get(request)) is None:
            if "value" not in (entry := self._paid(call)):
                return entry
            reply = self._store.put(request, Reply(dumps(entry["value"]).decode(), cost=self.cost))
        return {"value": loads(reply.text.encode()), "cost": self.cost}

    def _paid(self, call: Callable[[], Json]) -> Json:
        if self.cost and self._gateway.offline:
            return {"outage": "--offline is set, and the cache holds no reply of this decider"}
        own, settle = call_governor.get(), list[Callable[[Usage], Any]]()
        for governor in filter(None, (own, self._gateway.governor)):
            if isinstance(ticket := self._ticket(governor), str):
                (own or self._gateway).halt(ticket)
                for done in settle:
                    done(Usage())
                return {"outage": ticket}
            settle.append(partial(governor.settle, self._limits, ticket))
        bill, started, fault = Usage(cost=self.cost), time.time_ns(), None
        try:
            entry = call()
            if "outage" in entry:
                bill, fault = Usage(), "outage"
                return entry
            return entry | {"cost": self.cost}
        finally:
            for done in settle:
                done(bill)
            for observe in observers:
                observe(Attempt(Request(self._limits.model, {}), True, started, [], bill, fault))

    def _ticket(self, governor: Governor) -> int | str:
        """Or why there is none."""
        while (admission := governor.admit(self._limits, self.cost)).ticket is None:
            if admission.denied:
                return admission.denied
            time.sleep(admission.wait)
        return admission.ticket
