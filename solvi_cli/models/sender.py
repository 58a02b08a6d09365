"""Sending one request: its slot, its attempts, and stopping the run when none can succeed."""

import asyncio
import itertools
import random
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

from solvi_cli.errors import describe
from solvi_cli.models.admission import Admitter, Denied
from solvi_cli.models.attempts import Attempt, observers
from solvi_cli.models.billing import bill_of, priced, priced_choices, worst_cost
from solvi_cli.models.cache import server_digest
from solvi_cli.models.faults import Fault, Remedy, is_about_the_prompt, longest_pause
from solvi_cli.models.governor import Governor, Limits, Usage, governor_of_run
from solvi_cli.models.health import Health, probe_like
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.models.secrets import Secrets, with_secrets
from solvi_cli.models.settings import ModelSettings
from solvi_cli.models.slots import Slots, Turn
from solvi_cli.models.strict_mode import fit_strict_mode

Deliver = Callable[[Request, Reply], None]

_LONGEST_HINT = 300
_SETTLING_SECONDS = 10
_MANY_IN_FLIGHT = 200


class Transport(Protocol):
    server: str  # its software, once it has named that

    async def attempt(self, request: Request) -> list[Reply]:
        """At least one reply and at most `n`, within the model's `timeout`. Raises Fault."""

    async def close(self) -> None: ...


class Sender:
    def __init__(
        self,
        name: str,
        settings: ModelSettings,
        call: Callable[..., Any] | None,
        governor: Governor,
    ) -> None:
        self._name, self._settings, self._call, self._governor = name, settings, call, governor
        target = f"{server_digest(settings)} {settings.call or settings.model or name}"
        limits = Limits(
            name, settings.slots, settings.requests_per_minute, settings.timeout, target
        )
        self._admitter = Admitter(governor, limits)
        self._slots, self._turns = Slots(settings.slots), itertools.count()
        self._secrets = Secrets(settings)
        self._transport: Transport | None = None
        self._in_flight = 0
        self._health = Health()
        self._check: asyncio.Task[str | None] | None = None  # while it runs, nothing else is sent

    @property
    def server(self) -> str:
        return self._transport.server if self._transport else ""

    def next_turn(self) -> Turn:
        return Turn(next(self._turns))

    async def send_one(self, request: Request, turn: Turn, retries: int | None = None) -> Reply:
        return (await self.send(request, turn, retries))[0]

    async def send(self, request: Request, turn: Turn, retries: int | None = None) -> list[Reply]:
        """The request's choices, or one Reply that says why there are none."""
        await self._slots.acquire(turn)
        try:
            replies = await self._persist(request, retries, is_probe=False)
        except Denied as denial:
            # Its samples, one by one, may still be within the budget.
            return [Reply(outage=str(denial)) if request.choices > 1 else self._halt(str(denial))]
        finally:
            self._slots.release(turn)
        if self._in_flight >= _MANY_IN_FLIGHT:
            await _let_next_requests_go()
        return replies

    async def send_optional(self, request: Request, turn: Turn) -> list[Reply]:
        """A probe's choices, or none. It is tried once, and stops nothing. Raises Denied."""
        await self._slots.acquire(turn)
        try:
            replies = await self._attempt(replace(request, is_optional=True), 1, again=False)
        except Fault:
            return []
        finally:
            self._slots.release(turn)
        self.write_off(replies)
        return replies

    def write_off(self, replies: list[Reply]) -> None:
        """They were paid for, and go to no decision."""
        if bill := bill_of(replies):
            self._governor.count_overhead(bill)

    async def outage_behind(self, sample: Request, refusal: Reply, turn: Turn) -> Reply | None:
        """What a refused vote is instead, if the server no longer takes what it took before.

        Otherwise a row could be decided by the few samples that came before the server broke.
        """
        accepted = self._health.last_accepted_like(sample)
        if not (sample.is_vote and accepted) or is_about_the_prompt(refusal.invalid or ""):
            return None
        reply = await self.send_one(probe_like(accepted), turn)
        self.write_off([reply])
        if reply.invalid is not None:
            return self._halt(
                f"model '{self._name}' now refuses even a trivial prompt: {reply.invalid}"
            )
        return None if reply.is_answer else reply

    async def confirm_refusal(self, request: Request, reply: Reply) -> Reply:
        """A refusal is the row's own, unless the server refuses any request like it."""
        while reply.invalid is not None and self._health.doubts_refusal(request, reply.invalid):
            is_own_check = self._check is None  # or else it may be about other parameters
            why = governor_of_run(self._governor).halted() or await self._verdict(request)
            if why:
                return self._halt(why)
            if is_own_check and not self._health.has_accepted(request):
                return self._halt(f"no budget was left to look into a refusal: {reply.invalid}")
        return reply

    async def close(self) -> None:
        if self._check:
            self._check.cancel()
        if self._transport:
            await self._transport.close()

    async def _persist(self, request: Request, retries: int | None, is_probe: bool) -> list[Reply]:
        """Attempt after attempt. Raises Denied."""
        retries = self._settings.retries if retries is None else retries
        attempts = 0
        while True:
            in_doubt = not is_probe and (self._check or self._health.keeps_failing(request))
            if in_doubt and (why := await self._verdict(request)):
                return [self._halt(why)]
            attempts += 1
            try:
                return await self._attempt(request, attempts, again=attempts <= retries)
            except Fault as fault:
                if reply := self._give_up(fault, attempts, retries, is_probe):
                    return [reply]
                if not fault.holds_back_all:
                    await asyncio.sleep(fault.wait or 0)

    async def _attempt(self, request: Request, number: int, again: bool) -> list[Reply]:
        """Every request that a model receives is sent here, in the context of its decision."""
        transport = self._transport = self._transport or self._new_transport()
        price = self._settings.price
        tickets = await self._admitter.admit(worst_cost(request, price))
        bill, pause = None, 0.0
        started, replies, failure = time.time_ns(), list[Reply](), "cancelled"
        self._in_flight += 1
        try:
            replies = await _try(transport, self._as_sent(request))
            self._health.note_answer(request)
            replies = list(map(self._secrets.clean_reply, priced_choices(replies, price)))
            bill = bill_of(replies)
            return replies
        except Fault as fault:
            failure = fault.kind
            if not request.is_optional:
                if fault.remedy is Remedy.HALT:  # now, or another worker could take the freed slot
                    self._halt(self._why(fault, number))
                if fault.remedy is not Remedy.REJECT or not request.has_fallback:
                    self._health.note_failure(request)
            partial = [priced(fault.partial, price)] if fault.partial else []
            self.write_off(partial)
            bill = bill_of(partial) or (None if fault.billed else Usage())
            if fault.wait is None and again:
                fault.wait = longest_pause(number) * random.uniform(0.75, 1)
            if fault.holds_back_all and (fault.wait or 0) <= _LONGEST_HINT:
                pause = fault.wait or 0
            raise
        finally:
            self._in_flight -= 1
            self._admitter.settle(tickets, bill, pause)
            for observe in observers:
                why_not = None if replies else failure
                observe(Attempt(request, bool(self._call), started, replies, bill, why_not))

    def _as_sent(self, request: Request) -> Request:
        """These changes are no part of its key, so stored replies answer it all the same."""
        body, extra = fit_strict_mode(request.body), self._settings.extra_body
        if "top_logprobs" in body and "top_logprobs" in extra:
            body = body | {"top_logprobs": extra["top_logprobs"]}
        fitted = request if body is request.body else replace(request, body=body)
        return with_secrets(fitted.with_image_data(), self._settings)

    def _give_up(self, fault: Fault, attempts: int, retries: int, is_probe: bool) -> Reply | None:
        """None means that another attempt is due."""
        if fault.remedy is Remedy.REJECT:
            return Reply(invalid=self._secrets.clean_error(str(fault)))
        why = self._why(fault, attempts)
        if fault.is_passing and (fault.wait or 0) > _LONGEST_HINT:
            return self._halt(f"{why}; it asks for a pause of {fault.wait:.0f} s")
        if fault.is_passing and attempts <= retries:
            return None
        # A trial of `n` has no retries, so it proves nothing about the connection.
        unreachable = fault.remedy is Remedy.RECONNECT and (retries or not self._settings.retries)
        if fault.remedy is Remedy.HALT or unreachable:
            return self._halt(why)
        return Reply(outage=why, fault=fault.kind)

    def _why(self, fault: Fault, attempts: int) -> str:
        why = f"model '{self._name}': {self._secrets.clean_error(str(fault))}"
        why += f"; {fault.advice}" if fault.advice else ""
        return f"{why} ({attempts} attempts)" if attempts > 1 else why

    def _halt(self, why: str) -> Reply:
        governor_of_run(self._governor).halt(why)
        return Reply(outage=why)

    async def _verdict(self, request: Request) -> str | None:
        """Why no request like this one can succeed, if a probe shows that."""
        self._check = self._check or asyncio.create_task(self._probe(request))
        return await asyncio.shield(self._check)

    async def _probe(self, request: Request) -> str | None:
        health = self._health
        try:
            # Failures come back sooner than answers do, and an answer would spare the probe.
            deadline = time.monotonic() + _SETTLING_SECONDS
            while self._in_flight and health.is_failing(request) and time.monotonic() < deadline:
                await asyncio.sleep(0.01)
            if health.has_accepted(request) and not health.is_failing(request):
                return None
            # A server that has worked before is given longer to come back.
            retries = self._settings.retries * (3 if health.has_accepted(request) else 1)
            probe = probe_like(request)
            (reply,) = await self._persist(probe, retries, is_probe=True)
            self.write_off([reply])
            if reply.invalid is not None and not probe.has_fallback:
                advice = health.advice(probe, reply.invalid)
                return (
                    f"model '{self._name}' refuses even a trivial prompt: {reply.invalid}; {advice}"
                )
            return reply.outage and f"{reply.outage}; even a trivial prompt fails"
        except Denied:
            return None
        finally:
            health.forget_failures(request)
            self._check = None

    def _new_transport(self) -> Transport:
        if self._call:
            from solvi_cli.models.function import FunctionTransport

            return FunctionTransport(self._call, self._settings)
        from solvi_cli.models.http import HttpTransport

        return HttpTransport(self._settings)


async def _let_next_requests_go() -> None:
    """Hundreds of replies come in bursts, and slots would stand idle while each is stored."""
    try:
        await asyncio.sleep(0)  # in which they are made
        await asyncio.sleep(0)  # in which the loop writes them
    except asyncio.CancelledError:  # the reply is paid for, so it is stored first
        if task := asyncio.current_task():
            task.cancel()


async def _try(transport: Transport, request: Request) -> list[Reply]:
    try:
        return await transport.attempt(request)
    except Fault:
        raise
    except Exception as error:  # such as a body that JSON cannot hold
        raise Fault(describe(error), Remedy.NONE, billed=True) from error
