"""Asking models from inside a decision: through its tape, so that replay needs no model."""

from collections.abc import Sequence
from dataclasses import replace

from solvi_cli.engine.tape import Tape
from solvi_cli.models.model import Model, replies_to, vectors_of
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.values.jsontext import Json


def ask_models(tape: Tape, part: str, asks: Sequence[tuple[Model, Request]]) -> list[Reply]:
    """A reply to each request, asked concurrently. An outage is a Reply too."""
    distinct = {tape_key(request, tape): (model, request) for model, request in asks}
    jobs = list(distinct.values())

    def produce(needed: list[int]) -> list[Json]:
        return [reply.to_json() for reply in replies_to([jobs[at] for at in needed])]

    entries = dict(zip(distinct, tape.replies(part, list(distinct), produce), strict=True))
    return [Reply.from_json(entries[tape_key(request, tape)]) for _, request in asks]


def ask_model(tape: Tape, part: str, model: Model, requests: Sequence[Request]) -> list[Reply]:
    return ask_models(tape, part, [(model, request) for request in requests])


def embed(tape: Tape, part: str, model: Model, texts: Sequence[str]) -> list[list[float]]:
    """A vector for each text. Raises Outage or Rejected."""
    return vectors_of(ask_model(tape, part, model, model.embedding_requests(texts)))


def tape_key(request: Request, tape: Tape) -> str:
    if tape.secrets:
        texts = {name: request.body[name] for name in ("messages", "input") if name in request.body}
        request = replace(request, body=request.body | tape.keyable(texts))
    return request.key[:32]
