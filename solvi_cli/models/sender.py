"""Sending one request: admission, the deadline, retries and the bill."""

import random
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

from msgspec.structs import replace

from solvi_cli.errors import describe
from solvi_cli.models.faults import Fault, Remedy
from solvi_cli.models.governor import Admission, Governor, Limits, Usage
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.models.secrets import Secrets
from solvi_cli.models.settings import ModelSettings
from solvi_cli.waiting.threads import Task

STOPPED = Reply(outage="the run was stopped")
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 8.0
_LONGEST_HINT = 300
_HALT_CHECK_SECONDS = 0.2


def longest_pause(failures: int) -> float:
    """The back-off before a retry, when the server gives no hint."""
    return min(_FIRST_PAUSE * 2.0 ** (failures - 1), _LONGEST_PAUSE)


class Transport(Protocol):
    def attempt(self, request: Request) -> Reply:
        """Raises Fault."""

    def close(self) -> None: ...


class Sender:
    def __init__(
        self,
        name: str,
        settings: ModelSettings,
        call: Callable[..., Any] | None,
        governor: Governor,
    ) -> None:
        self._name = name
        self._settings = settings
        self._call = call
        self._governor = governor
        self._limits = Limits(name, settings.slots, settings.requests_per_minute, settings.timeout)
        self._secrets = Secrets(settings)
        self._transport: Transport | None = None
        # One thread at a time asks to be admitted, so that later requests cannot starve it.
        self._turnstile = threading.Lock()
        self._closed = threading.Event()

    def send(self, request: Request) -> Reply:
        try:
            transport = self._connect()
        except Fault as fault:
            self._governor.halt(why := self._word(fault))
            return Reply(outage=why)
        attempts = 0
        while True:
            admission = self._wait_for_turn(request)
            if admission.ticket is None:
                return Reply(outage=admission.halted)
            attempts += 1
            outcome = self._attempt(transport, request)
            if isinstance(outcome, Reply):
                return self._accept(outcome, admission.ticket)
            if reply := self._give_up(outcome, admission.ticket, attempts):
                return reply

    def close(self) -> None:
        self._closed.set()
        if self._transport:
            self._transport.close()

    def _connect(self) -> Transport:
        if self._transport is None:
            with self._turnstile:
                self._transport = self._transport or self._new_transport()
        return self._transport

    def _new_transport(self) -> Transport:
        if self._call:
            from solvi_cli.models.function import FunctionTransport

            return FunctionTransport(self._call)
        from solvi_cli.models.http import HttpTransport

        return HttpTransport(self._settings)

    def _wait_for_turn(self, request: Request) -> Admission:
        worst_cost = self._worst_cost(request)
        with self._turnstile:
            while not self._closed.is_set():
                admission = self._governor.admit(self._limits, worst_cost)
                if not admission.wait:
                    return admission
                self._closed.wait(min(admission.wait, _HALT_CHECK_SECONDS))
        return Admission(halted=STOPPED.outage)

    def _worst_cost(self, request: Request) -> float:
        """Without a price there is no --max-cost to keep."""
        price = self._settings.price
        return price.of(request.most_input_tokens, request.most_output_tokens) if price else 0

    def _attempt(self, transport: Transport, request: Request) -> Reply | Fault:
        """On a thread of its own, because neither a socket nor a function has a total deadline."""
        try:
            return Task(partial(transport.attempt, request)).result(self._settings.timeout)
        except Fault as fault:
            return fault
        except TimeoutError:
            return Fault.timed_out(self._settings.timeout)
        except BaseException as error:  # whatever happens, the slot must be settled
            return Fault(describe(error), Remedy.NONE, billed=True)

    def _accept(self, reply: Reply, ticket: int) -> Reply:
        bill = self._bill(reply)
        self._governor.settle(self._name, ticket, bill)
        return self._secrets.clean_reply(replace(reply, cost=(bill and bill.cost) or None))

    def _bill(self, reply: Reply) -> Usage | None:
        """What the server says it charged, else the tokens at the spec's price, if it told any."""
        tokens, price, cost = (reply.input_tokens, reply.output_tokens), self._settings.price, 0.0
        if reply.cost is not None:
            cost = reply.cost
        elif not any(tokens):
            return None
        elif price:
            cost = price.of(*tokens)
        return Usage(input_tokens=tokens[0], output_tokens=tokens[1], cost=cost)

    def _give_up(self, fault: Fault, ticket: int, attempts: int) -> Reply | None:
        """Settles a failed attempt. None means that another one is due."""
        why, remedy, pause = self._word(fault), fault.remedy, fault.wait
        passing = remedy in (Remedy.RETRY, Remedy.RECONNECT)
        again = passing and attempts <= self._settings.retries
        if passing and pause is not None and pause > _LONGEST_HINT:
            why, remedy, again = f"{why}; it asks for a pause of {pause:.0f} s", Remedy.HALT, False
        elif again and pause is None:
            pause = longest_pause(attempts) * random.uniform(0.75, 1)
        elif attempts > 1:
            why = f"{why} ({attempts} attempts)"
        halts = not again and remedy in (Remedy.HALT, Remedy.RECONNECT)
        bill = self._bill(fault.partial) if fault.partial else None
        if bill is None and not fault.billed:
            bill = Usage()
        self._governor.settle(self._name, ticket, bill, pause or 0, why if halts else None)
        if remedy is Remedy.REJECT:
            return Reply(invalid=self._secrets.clean_error(str(fault)))
        return None if again else Reply(outage=why, fault=None if halts else fault.kind)

    def _word(self, fault: Fault) -> str:
        advice = f"; {fault.advice}" if fault.advice else ""
        return f"model '{self._name}': {self._secrets.clean_error(str(fault))}{advice}"
