"""What is known of a server's prompt cache, and whether a request should go ahead to fill it.

llama.cpp keeps a prompt only until another needs its slot, and each sample needs one. So only a
few prompts may be under way there at once.
"""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.models.settings import ModelSettings
from solvi_cli.models.slots import Slots, Turn

# Reading a shorter prompt again is quicker than waiting for a whole reply.
_WORTH_CACHING = 400  # bytes
_LLAMA_CPP = "llama.cpp"
# A server on plain HTTP with so few slots is taken for llama.cpp until it replies, or for so long.
_FEW_SLOTS, _GUESSING_SECONDS = 16, 20


class PromptCache:
    def __init__(self, settings: ModelSettings) -> None:
        self._worth_caching = _WORTH_CACHING
        self._slots = settings.slots
        self._room = Slots(2 * self._slots)  # prompts under way, at first more than can be
        self._prompts = 0
        self._cuts = 0
        self._may_guess = self._slots <= _FEW_SLOTS and (settings.url or "").startswith("http:")
        self._guess: asyncio.TimerHandle | None = None

    def is_worth_filling(self, request: Request) -> bool:
        return bool(request.images) or _size(request) >= self._worth_caching

    @asynccontextmanager
    async def holding(self, turn: Turn, samples: int) -> AsyncIterator[int]:
        """A place for one prompt, from its first request to its last. Gives the `cuts` so far."""
        if self._may_guess:
            self._may_guess = False
            # As many as fill the slots, and one that is being read meanwhile.
            self._room.resize(max(self._slots // samples, 1) + 1)
            loop = asyncio.get_running_loop()
            self._guess = loop.call_later(_GUESSING_SECONDS, self.learn_server, "")
        await self._room.acquire(turn)
        self._prompts += 1
        try:
            yield self._cuts
        finally:
            self._prompts -= 1
            self._room.release(turn)

    def learn_server(self, server: str) -> None:
        if self._guess:
            self._guess.cancel()
            self._guess = None
            if server != _LLAMA_CPP:
                self._room.resize(2 * self._slots)

    def learn(self, server: str, request: Request, followers: list[Reply], cuts: int) -> None:
        """From what the server says that it had cached for the requests after a prompt's first."""
        if server == _LLAMA_CPP:
            self._learn_room(followers[:1], cuts)
        else:
            self._learn_length(request, followers)

    def _learn_length(self, request: Request, followers: list[Reply]) -> None:
        """Hosted servers cache only long prompts. One that reports nothing may cache any."""
        cached = [reply.cached_tokens for reply in followers]
        if any(cached):
            self._worth_caching = min(self._worth_caching, _size(request))
        elif 0 in cached:
            self._worth_caching = max(self._worth_caching, _size(request) * 5 // 4)

    def _learn_room(self, followers: list[Reply], cuts: int) -> None:
        """If this prompt was pushed out, half as many are let in at once from now on."""
        lost = any(2 * (reply.cached_tokens or 0) < reply.input_tokens for reply in followers)
        if lost and cuts == self._cuts and self._prompts > 1:
            self._cuts += 1
            self._room.resize((self._prompts + 1) // 2)


def _size(request: Request) -> int:
    return len(json.dumps(request.body["messages"]))
