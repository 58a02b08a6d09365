"""One model: builds its requests, and answers them from what is stored or through its client."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from solvi_cli.errors import describe
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Message, Request
from solvi_cli.models.settings import ModelSettings, TokenCap
from solvi_cli.models.store import Store

if TYPE_CHECKING:
    from solvi_cli.models.client import Client
    from solvi_cli.models.gateway import Gateway

# Texts in one recorded request. A server that takes fewer is sent it in pieces.
EMBEDDING_BATCH = 64
_OFFLINE = Reply(outage="--offline is set, and the cache holds no reply to this request")
_STOPPED = Reply(outage="the run was stopped")


class Model:
    """Thread-safe."""

    def __init__(
        self,
        name: str,
        settings: ModelSettings,
        call: Callable[..., Any] | None,
        store: Store,
        gateway: "Gateway",
    ) -> None:
        self.name = name
        self.settings = settings
        self.call = call
        self.store = store
        self.gateway = gateway
        self.client: Client | None = None  # made and used on the request loop

    def chat_request(
        self,
        messages: list[Message],
        sample: int = 0,
        cap: TokenCap | None = None,
        has_fallback: bool = False,
        is_vote: bool = False,
        **fields: Any,
    ) -> Request:
        """`cap` or `max_tokens=` overrides the model's token cap. A None field is not sent."""
        own, asked = self.settings, cap or self.settings
        newer_name = own.max_completion_tokens or asked.max_completion_tokens
        tokens = fields.pop("max_tokens", None) or asked.cap or own.cap
        fields["max_completion_tokens" if newer_name else "max_tokens"] = tokens
        body = self._body(messages=messages, **fields)
        return Request(self.name, body, sample, has_fallback=has_fallback, is_vote=is_vote)

    def embedding_requests(self, texts: Sequence[str]) -> list[Request]:
        """The texts in batches. Their replies' `vectors`, joined, are in the order of the texts."""
        starts = range(0, len(texts), EMBEDDING_BATCH)
        bodies = (self._body(input=list(texts[at : at + EMBEDDING_BATCH])) for at in starts)
        return [Request(self.name, body, route="embeddings") for body in bodies]

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        return vectors_of(replies_to([(self, asked) for asked in self.embedding_requests(texts)]))

    def _body(self, **fields: Any) -> dict[str, Any]:
        extra = self.settings.extra_body
        given = {name: value for name, value in fields.items() if value is not None}
        body = {"model": self.settings.model or self.name, **extra, **given}
        return {name: value for name, value in body.items() if extra.get(name, True) is not None}


def replies_to(asks: Sequence[tuple[Model, Request]]) -> list[Reply]:
    """Every request passes through here. They are sent concurrently, and a fault is a Reply too."""
    replies: dict[str, Reply] = {}
    unsent: dict[Model, list[Request]] = {}
    for model, request in asks:
        if reply := model.store.get(request) or (_OFFLINE if model.gateway.offline else None):
            replies[request.key] = reply
        else:
            unsent.setdefault(model, []).append(request)
    otherwise = _STOPPED
    if unsent:
        try:
            asks[0][0].gateway.send(unsent, replies)
        except Exception as error:  # a governor in another process is gone
            otherwise = Reply(outage=f"the request could not be sent: {describe(error)}")
    return [replies.get(request.key, otherwise) for _, request in asks]


def vectors_of(replies: Sequence[Reply]) -> list[list[float]]:
    """Raises Outage or Rejected unless every batch was embedded."""
    for reply in replies:
        reply.require_answer()
    return [vector for reply in replies for vector in reply.vectors or ()]
