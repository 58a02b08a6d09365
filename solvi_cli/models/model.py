"""One model: builds its requests, and answers them from the cache or on its own threads."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from queue import SimpleQueue
from typing import Any

from solvi_cli.errors import Outage, describe
from solvi_cli.models.cache import Cache, Recording
from solvi_cli.models.governor import Governor
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Message, Request
from solvi_cli.models.sender import STOPPED, Sender
from solvi_cli.models.settings import ModelSettings, TokenCap
from solvi_cli.models.strict_mode import fit_strict_mode

EMBEDDING_BATCH = 64
_OFFLINE = Reply(outage="--offline is set, and the cache holds no reply to this request")


class Model:
    """Thread-safe. Without a `sender` only the store answers."""

    def __init__(
        self,
        name: str,
        settings: ModelSettings,
        sender: Sender | None,
        store: Cache | Recording | None,
        governor: Governor,
    ) -> None:
        self.name = name
        self.settings = settings
        self._sender = sender
        self._store = store
        self._governor = governor
        self._lock = threading.Lock()
        self._queue: SimpleQueue[tuple[object, Request] | None] = SimpleQueue()
        self._pending: dict[object, Future[Reply]] = {}
        self._workers = 0
        self._closed = False

    def chat_request(
        self, messages: list[Message], sample: int = 0, cap: TokenCap | None = None, **fields: Any
    ) -> Request:
        """`cap` or `max_tokens=` overrides the model's token cap. A None field is not sent."""
        own, asked = self.settings, cap or self.settings
        newer_name = own.max_completion_tokens or asked.max_completion_tokens
        tokens = fields.pop("max_tokens", None) or asked.cap or own.cap
        fields["max_completion_tokens" if newer_name else "max_tokens"] = tokens
        return Request(self.name, self._body(messages=messages, **fields), sample)

    def embedding_requests(self, texts: Sequence[str]) -> list[Request]:
        """The texts in batches. Their replies' `vectors`, joined, are in the order of the texts."""
        starts = range(0, len(texts), EMBEDDING_BATCH)
        bodies = (self._body(input=list(texts[at : at + EMBEDDING_BATCH])) for at in starts)
        return [Request(self.name, body, route="embeddings") for body in bodies]

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        pending = [self.submit(request) for request in self.embedding_requests(texts)]
        return vectors_of([future.result() for future in pending])

    def submit(self, request: Request) -> Future[Reply]:
        """A fault is a Reply too; nothing is raised."""
        future: Future[Reply] = Future()
        if reply := self._stored(request) or (None if self._sender else _OFFLINE):
            future.set_result(reply)
            return future
        # With a cache, equal requests get one reply, so the second waits for the first.
        job = request.key if self._store else object()
        with self._lock:
            if self._closed:
                future.set_result(STOPPED)
            elif (first := self._pending.setdefault(job, future)) is not future:
                self._governor.count_cached(1)
                return first
            else:
                self._queue.put((job, request))
                if self._workers < min(self.settings.slots, len(self._pending)):
                    self._workers += 1
                    threading.Thread(target=self._work, daemon=True).start()
        return future

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._pending:
                self._pending.popitem()[1].set_result(STOPPED)
            for _ in range(self._workers):
                self._queue.put(None)
        if self._sender:
            self._sender.close()

    def _body(self, **fields: Any) -> dict[str, Any]:
        extra = self.settings.extra_body
        given = {name: value for name, value in fields.items() if value is not None}
        body = {"model": self.settings.model or self.name, **extra, **given}
        return {name: value for name, value in body.items() if extra.get(name, True) is not None}

    def _stored(self, request: Request) -> Reply | None:
        reply = self._store.get(request) if self._store else None
        if reply and reply.outage is None:
            self._governor.count_cached(1)
        return reply

    def _work(self) -> None:
        while queued := self._queue.get():
            job, request = queued
            try:
                reply = self._stored(request) or self._fetch(request)
            except Exception as error:  # a shared governor is gone; the row must not wait forever
                reply = Reply(outage=f"model '{self.name}': {describe(error)}")
            with self._lock:
                if future := self._pending.pop(job, None):
                    future.set_result(reply)

    def _fetch(self, request: Request) -> Reply:
        assert self._sender
        # The key stays that of the request as it was made, so stored replies go on answering it.
        reply = self._sender.send(replace(request, body=fit_strict_mode(request.body)))
        if self._store and reply.outage is None:
            try:
                return self._store.put(request, reply)
            except Outage as error:
                self._governor.halt(str(error))
        return reply


def vectors_of(replies: Sequence[Reply]) -> list[list[float]]:
    """Raises Outage or Rejected unless every batch was embedded."""
    for reply in replies:
        reply.require_answer()
    return [vector for reply in replies for vector in reply.vectors or ()]
