"""Embedding a batch of texts in as many pieces as the server needs."""

import asyncio
from dataclasses import replace

import msgspec

from solvi_cli.models.faults import stated_limit
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.models.sender import Deliver, Sender
from solvi_cli.models.settings import ModelSettings
from solvi_cli.models.trials import after_other_trials


class Embedder:
    def __init__(self, sender: Sender, settings: ModelSettings) -> None:
        self._sender = sender
        self._most = settings.texts_per_request
        self._proven = 1  # the most texts that were taken at once
        self._trial = asyncio.Lock()

    async def embed(self, request: Request, deliver: Deliver) -> None:
        """One batch at a time finds out whether the server takes more texts than it has so far."""
        if self._is_trial(request):
            async with after_other_trials(self._trial):
                if self._is_trial(request):
                    return await self._embed_in_pieces(request, deliver)
        return await self._embed_in_pieces(request, deliver)

    def _is_trial(self, request: Request) -> bool:
        return min(len(request.body["input"]), self._most) > self._proven

    async def _embed_in_pieces(self, request: Request, deliver: Deliver) -> None:
        """A piece that is refused is tried smaller, so only a single text is refused for good."""
        texts, turn = request.body["input"], self._sender.next_turn()
        pieces: list[Reply] = []
        done, size = 0, self._most
        while some := texts[done : done + min(size, self._most)]:
            piece = replace(
                request, body=request.body | {"input": some}, has_fallback=len(some) > 1
            )
            reply = await self._sender.send_one(piece, turn)
            if reply.is_answer:
                pieces.append(reply)
                done, self._proven = done + len(some), max(self._proven, len(some))
            elif reply.invalid is not None and piece.has_fallback:
                size = stated_limit(reply.invalid, len(some)) or len(some) // 2
            else:
                deliver(request, await self._sender.confirm_refusal(piece, reply))
                return
        # Every text was taken, so any refusal was for their number.
        self._most = min(size, self._most)
        deliver(request, _joined(pieces))


def _joined(pieces: list[Reply]) -> Reply:
    return msgspec.structs.replace(
        pieces[0],
        vectors=[vector for piece in pieces for vector in piece.vectors or ()],
        input_tokens=sum(piece.input_tokens for piece in pieces),
        cost=sum(piece.cost or 0 for piece in pieces) or None,
    )
