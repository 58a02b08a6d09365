"""Paying once for a prompt of which several samples are wanted.

Samples are merged into one request with `n`, as far as the server turns out to honour it. Where
several requests remain, one goes first, so that the others find the prompt in the server's cache.
"""

import asyncio
import re
from dataclasses import replace

from solvi_cli.models.copies import CopyCheck
from solvi_cli.models.faults import stated_limit
from solvi_cli.models.prompt_cache import PromptCache
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.models.sender import Deliver, Sender
from solvi_cli.models.settings import ModelSettings
from solvi_cli.models.slots import Turn
from solvi_cli.models.trials import after_other_trials
from solvi_cli.waiting.loops import together

# Some servers answer an `n` with a 500, but so does any server now and then.
_FAILED_TRIALS = 2
_ABOUT_N = re.compile(r"\bn(_\w+)?\b|choice|candidate", re.IGNORECASE)


class Sampler:
    def __init__(self, sender: Sender, settings: ModelSettings) -> None:
        self._sender = sender
        self._most = 1 if settings.call else settings.samples_per_request
        self._retries = settings.retries
        self._proven = 1  # the largest `n` that was honoured
        self._trial = asyncio.Lock()
        self._copies = CopyCheck(sender)
        self._failed_trials = self._failures_in_question = 0
        warms = settings.warm_prompt_cache and not settings.call
        self._cache = PromptCache(settings) if warms else None

    async def draw(self, samples: list[Request], deliver: Deliver) -> None:
        """`samples` have the same messages."""
        turn, refused = self._sender.next_turn(), list[tuple[Request, Reply]]()
        received: list[Reply] = []

        def receive(sample: Request, reply: Reply) -> None:
            received.append(reply)
            if reply.invalid is None:
                deliver(sample, reply)
            else:
                refused.append((sample, reply))

        first, *others = groups = self._mergeable(samples)
        if others and (cache := self._cache) and cache.is_worth_filling(samples[0]):
            async with cache.holding(turn, len(samples)) as cuts:
                await self._send(first, replace(turn, is_followed=True), receive)
                cache.learn_server(self._sender.server)
                await together([self._send(group, turn, receive) for group in others])
                cache.learn(self._sender.server, samples[0], received[len(first) :], cuts)
        else:
            await together([self._send(group, turn, receive) for group in groups])
        if refused:  # last, when it is known what the server does accept
            outage = await self._sender.outage_behind(*refused[-1], turn)
            for sample, reply in refused:
                deliver(sample, outage or await self._sender.confirm_refusal(sample, reply))

    def _mergeable(self, samples: list[Request]) -> list[list[Request]]:
        groups = [[samples[0]]]
        for sample in samples[1:]:
            if len(groups[-1]) < self._most_like(sample) and _follows(sample, groups[-1][-1]):
                groups[-1].append(sample)
            else:
                groups.append([sample])
        return groups

    def _most_like(self, sample: Request) -> int:
        return 1 if self._copies.forbids_merging(sample) else self._most

    async def _send(self, group: list[Request], turn: Turn, deliver: Deliver) -> None:
        if len(group) == 1:
            deliver(group[0], await self._sender.send_one(group[0], turn))
            return
        answered = await self._try(group, turn, deliver) if len(group) > self._proven else 0
        if not answered and len(group) <= min(self._proven, self._most_like(group[0])):
            answered = await self._merge(group, turn, deliver)
        if rest := group[answered:]:
            await together([self._send(part, turn, deliver) for part in self._mergeable(rest)])

    async def _merge(self, group: list[Request], turn: Turn, deliver: Deliver) -> int:
        replies = await self._sender.send(_merged(group), turn)
        if replies[0].invalid is not None or replies[0].is_halt:  # singly, they may be affordable
            return await self._singly(group, turn, deliver)
        if replies[0].outage is not None:
            for sample in group:
                deliver(sample, replies[0])
            return len(group)
        return await self._hand_out(group, replies, turn, deliver)

    async def _try(self, group: list[Request], turn: Turn, deliver: Deliver) -> int:
        """Learn whether the server gives this many at once. Gives how many samples were answered.

        Other groups wait for the lesson. If the trial fails, each sample is asked for alone.
        """
        async with after_other_trials(self._trial):
            if not self._proven < len(group) <= self._most_like(group[0]):
                return 0
            if self._failures_in_question:
                return await self._singly(group, turn, deliver)
            replies = await self._sender.send(_merged(group), turn, retries=0)
            if replies[0].is_answer:
                self._proven = max(self._proven, len(replies))
                return await self._hand_out(group, replies, turn, deliver)
            deliver(group[0], await self._without_n(group, turn, failure=replies[0]))
        return 1 if self._most < len(group) else 1 + await self._singly(group[1:], turn, deliver)

    async def _without_n(self, group: list[Request], turn: Turn, failure: Reply) -> Reply:
        """The first sample alone, which shows whether `n` was to blame."""
        # A passing fault that does not speak of `n` counts as that sample's first attempt.
        used = bool(failure.fault and not _ABOUT_N.search(failure.outage or ""))
        alone = failure
        if self._retries >= used:
            self._failures_in_question += 1
            try:
                alone = await self._sender.send_one(group[0], turn, self._retries - used)
            finally:
                self._failures_in_question -= 1
        if alone.is_answer or alone is failure:
            self._learn_from_failure(failure, len(group))
        return alone

    async def _singly(self, samples: list[Request], turn: Turn, deliver: Deliver) -> int:
        await together([self._send([sample], turn, deliver) for sample in samples])
        return len(samples)

    async def _hand_out(
        self, group: list[Request], choices: list[Reply], turn: Turn, deliver: Deliver
    ) -> int:
        if len(choices) < len(group):
            self._most = min(self._most, len(choices))
        deliver(group[0], choices[0])
        if not await self._copies.are_samples(_merged(group), choices, turn):
            self._sender.write_off(choices[1:])
            return 1 + await self._singly(group[1:], turn, deliver)
        for sample, choice in zip(group[1:], choices[1:], strict=False):
            deliver(sample, choice)
        return len(choices)

    def _learn_from_failure(self, failure: Reply, tried: int) -> None:
        if failure.invalid is not None:
            # llama.cpp gives as many as it has slots, and does not say how many those are.
            guess = tried // 2 if "slots" in failure.invalid else 1
            limit = stated_limit(failure.invalid, tried) or guess
            self._most = max(min(limit, self._most), self._proven)
        elif not failure.is_halt and "HTTP 429" not in (failure.outage or ""):
            self._failed_trials += 1
            if self._failed_trials >= _FAILED_TRIALS or _ABOUT_N.search(failure.outage or ""):
                self._most = self._proven


def _follows(sample: Request, last: Request) -> bool:
    """Servers give choice i of a request the seed `seed + i`."""
    seed = last.body.get("seed")
    return sample.body == (last.body | {"seed": seed + 1} if type(seed) is int else last.body)


def _merged(group: list[Request]) -> Request:
    return replace(group[0], body=group[0].body | {"n": len(group)}, has_fallback=True)
