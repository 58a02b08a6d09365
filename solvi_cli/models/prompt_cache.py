"""What is known of a server's prompt cache, and whether a request should go ahead to fill it."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.models.slots import Slots, Turn

# Reading a shorter prompt again is quicker than waiting for a whole reply.
_WORTH_CACHING = 400  # bytes


class PromptCache:
    def __init__(self, concurrency: int) -> None:
        self._worth_caching = _WORTH_CACHING
        self._room = Slots(2 * concurrency)  # prompts under way, at first more than can be
        self._prompts = 0
        self._cuts = 0

    def is_worth_filling(self, request: Request) -> bool:
        return bool(request.images) or _size(request) >= self._worth_caching

    def learn(self, request: Request, followers: list[Reply]) -> None:
        """Hosted servers cache only long prompts. One that reports nothing may cache any."""
        cached = [reply.cached_tokens for reply in followers]
        if any(cached):
            self._worth_caching = min(self._worth_caching, _size(request))
        elif 0 in cached:
            self._worth_caching = max(self._worth_caching, _size(request) * 5 // 4)

    @asynccontextmanager
    async def holding(self, turn: Turn) -> AsyncIterator[int]:
        """A place for one prompt, from its first request to its last. Gives the `cuts` so far."""
        await self._room.acquire(turn)
        self._prompts += 1
        try:
            yield self._cuts
        finally:
            self._prompts -= 1
            self._room.release(turn)

    def learn_room(self, followers: list[Reply], cuts: int) -> None:
        """For llama.cpp, which keeps a prompt only until another needs its slot.

        If this one was pushed out, half as many are let in at once from now on.
        """
        lost = any(2 * (reply.cached_tokens or 0) < reply.input_tokens for reply in followers[:1])
        if lost and cuts == self._cuts and self._prompts > 1:
            self._cuts += 1
            self._room.shrink_to(self._prompts // 2)


def _size(request: Request) -> int:
    return len(json.dumps(request.body["messages"]))
