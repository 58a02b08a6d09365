"""Asking models from inside a decision: through its tape, so that replay needs no model."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from solvi_cli.engine.tape import Tape
from solvi_cli.models.model import Model, replies_to, vectors_of
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.values.jsontext import Json


def ask_models(tape: Tape, part: str, asks: Sequence[tuple[Model, Request]]) -> list[Reply]:
    """A reply to each request, asked concurrently. An outage is a Reply too."""
    keys = [tape_key(request, tape) for _, request in asks]
    distinct = dict(zip(keys, asks, strict=True))
    jobs = list(distinct.values())
    tape.will_ask(part, [request for _, request in jobs])

    def produce(needed: list[int]) -> list[Json]:
        sent = [jobs[at] for at in needed]
        if tape.secrets:  # no model needs a database's password, and one might echo it
            hide = tape.secrets.passwords.hide
            sent = [(model, _with_texts(request, hide)) for model, request in sent]
        return [reply.to_json() for reply in replies_to(sent)]

    entries = dict(zip(distinct, tape.replies(part, list(distinct), produce), strict=True))
    replies = [Reply.from_json(entries[key]) for key in keys]
    for (model, _), reply in zip(asks, replies, strict=True):
        if reply.model:
            tape.served.add((part, model.name, reply.model))
    return replies


def ask_model(tape: Tape, part: str, model: Model, requests: Sequence[Request]) -> list[Reply]:
    return ask_models(tape, part, [(model, request) for request in requests])


def embed(tape: Tape, part: str, model: Model, texts: Sequence[str]) -> list[list[float]]:
    """A vector for each text. Raises Outage or Rejected."""
    return vectors_of(ask_model(tape, part, model, model.embedding_requests(texts)))


def tape_key(request: Request, tape: Tape) -> str:
    return (_with_texts(request, tape.keyable) if tape.secrets else request).key[:32]


def _with_texts(request: Request, change: Callable[[Json], Json]) -> Request:
    texts = {name: request.body[name] for name in ("messages", "input") if name in request.body}
    return replace(request, body=request.body | change(texts))
