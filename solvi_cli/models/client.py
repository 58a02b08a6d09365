"""A model's requests on their way to it. All of this runs on the request loop."""

import asyncio
from collections.abc import Mapping
from itertools import groupby

from solvi_cli.models.embedding import Embedder
from solvi_cli.models.model import Model
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.models.sampling import Sampler
from solvi_cli.models.sender import Deliver, Sender
from solvi_cli.waiting.loops import together


async def answer_all(asks: Mapping[Model, list[Request]], replies: dict[str, Reply]) -> None:
    answering = []
    for model, requests in asks.items():
        if model.gateway.closed:
            return
        model.client = model.client or Client(model)
        answering.append(model.client.answer(requests, replies))
    await together(answering)


class Client:
    """Sends equal requests once, if they would get equal replies, and stores what comes back."""

    def __init__(self, model: Model) -> None:
        self._store, self._governor = model.store, model.gateway.governor
        self._sender = Sender(model.name, model.settings, model.call, self._governor)
        self._sampler = Sampler(self._sender, model.settings)
        self._embedder = Embedder(self._sender, model.settings)
        # By key. None tells those who wait to send the request themselves.
        self._in_flight: dict[str, asyncio.Future[Reply | None]] = {}

    async def answer(self, requests: list[Request], replies: dict[str, Reply]) -> None:
        own, promised, awaited = [], {}, []
        for request in requests:
            key = request.key
            if key in self._in_flight:
                awaited.append((request, self._in_flight[key]))
            elif self._store.cache and (reply := self._store.get(request)):
                replies[key] = reply  # it came in since the caller looked
            else:
                own.append(request)
                if request.is_deterministic or self._store.cache:
                    promised[key] = self._in_flight[key] = asyncio.Future()

        def deliver(request: Request, reply: Reply) -> None:
            reply = replies[request.key] = self._store.put(request, reply)
            if request.key in promised and not reply.is_halt:  # a halt is this caller's alone
                self._in_flight.pop(request.key).set_result(reply)

        try:
            await self._send(own, deliver)
        finally:
            for key, future in promised.items():
                if not future.done():
                    self._in_flight.pop(key).set_result(None)
        for request, future in awaited:
            if reply := await asyncio.shield(future):
                self._governor.count_cached(1)
                replies[request.key] = self._store.put(request, reply)
        if again := [request for request, future in awaited if future.result() is None]:
            await self.answer(again, replies)

    async def close(self) -> None:
        await self._sender.close()

    async def _send(self, requests: list[Request], deliver: Deliver) -> None:
        sending = []
        for messages, same in groupby(requests, lambda request: request.body.get("messages")):
            if messages is None:
                sending += [self._embedder.embed(request, deliver) for request in same]
            else:
                sending.append(self._sampler.draw(list(same), deliver))
        await together(sending)
