"""A case's embeddings by text, as a smaller vote sends the same texts in other batches."""

from typing import NamedTuple

from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request


class _Embedded(NamedTuple):
    vector: list[float]
    # Its share of the batch's, by its length.
    tokens: float
    cost: float | None


class Embeddings:
    def __init__(self) -> None:
        self._known: dict[tuple[str, str], _Embedded] = {}

    def add(self, request: Request, reply: Reply) -> None:
        texts = request.body["input"]
        length = sum(map(len, texts)) or 1
        for text, vector in zip(texts, reply.vectors or (), strict=False):
            share = len(text) / length
            cost = reply.cost and reply.cost * share
            self._known[request.model, text] = _Embedded(vector, reply.input_tokens * share, cost)

    def reply_to(self, request: Request) -> Reply | None:
        """None unless all its texts are known."""
        keys = [(request.model, text) for text in request.body["input"]]
        known = [self._known[key] for key in keys if key in self._known]
        if len(known) < len(keys):
            return None
        costs = [each.cost for each in known if each.cost is not None]
        return Reply(
            vectors=[each.vector for each in known],
            input_tokens=round(sum(each.tokens for each in known)),
            cost=sum(costs) if costs else None,
        )
