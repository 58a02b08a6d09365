"""What a request may cost, and what it did cost."""

from msgspec.structs import replace

from solvi_cli.models.governor import Usage
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.models.settings import Price


def worst_cost(request: Request, price: Price | None) -> float:
    """Some servers bill the prompt once for each choice. With no price there is no cost budget."""
    if price is None:
        return 0
    return request.choices * price.of(request.most_input_tokens, request.most_output_tokens)


def priced(reply: Reply, price: Price | None) -> Reply:
    """With what the server says it charged, or else its tokens at the spec's price."""
    if reply.cost is not None or price is None or not reply.is_answer:
        return reply
    cost = price.of(reply.input_tokens, reply.output_tokens, reply.cached_tokens or 0)
    # Without tokens the cost is unknown, unless the model is free.
    is_known = reply.input_tokens or reply.output_tokens or not price.of(1, 1)
    return replace(reply, cost=cost) if is_known else reply


def priced_choices(choices: list[Reply], price: Price | None) -> list[Reply]:
    """They share one bill, so one that got none of its tokens costs nothing."""
    choices = [priced(choice, price) for choice in choices]
    if all(choice.cost is None for choice in choices):
        return choices
    return [replace(choice, cost=choice.cost or 0.0) for choice in choices]


def unpriced(reply: Reply, price: Price | None) -> Reply:
    """Without a cost that only follows from the price, which may change."""
    bare = replace(reply, cost=None)
    return bare if priced(bare, price).cost == reply.cost else reply


def bill_of(choices: list[Reply]) -> Usage | None:
    """None if the server told neither tokens nor a charge."""
    if not any(c.input_tokens or c.output_tokens or c.cost is not None for c in choices):
        return None
    bill = Usage()
    for choice in choices:
        bill.input_tokens += choice.input_tokens
        bill.cached_tokens += choice.cached_tokens or 0
        bill.output_tokens += choice.output_tokens
        bill.cost += choice.cost or 0
    return bill
