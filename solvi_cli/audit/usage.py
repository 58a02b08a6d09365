"""What a stored decision asked of models."""

from collections.abc import Iterable, Iterator
from typing import TypedDict

from solvi_cli.models.reply import Reply
from solvi_cli.trace.records import Decision


class Usage(TypedDict):
    """As the replies were priced when they were first given, even if a cache gave them again."""

    replies: int
    input_tokens: int
    output_tokens: int
    cost: float | None  # None if no reply has a price


def replies_of(decision: Decision) -> Iterator[tuple[str, str, Reply]]:
    """Each model's reply on the tape, with its part and its key."""
    for part, entries in decision.get("recorded", {}).items():
        for key, entry in entries.items():
            if reply := Reply.on_tape(entry):
                yield part, key, reply


def usage_of(decision: Decision, read: Iterable[Reply] | None = None) -> Usage:
    """`read` are its replies, if the caller has them already."""
    read = (reply for _, _, reply in replies_of(decision)) if read is None else read
    replies = [reply for reply in read if reply.outage is None]
    costs = [reply.cost for reply in replies if reply.cost is not None]
    calls = list(_costs_of_calls(decision))
    costs += calls
    return {
        "replies": len(replies) + len(calls),
        "input_tokens": sum(reply.input_tokens for reply in replies),
        "output_tokens": sum(reply.output_tokens for reply in replies),
        "cost": sum(costs) if costs else None,
    }


def unpriced_replies(decision: Decision) -> int:
    """Those that the usage's `cost` leaves out."""
    return sum(is_unpriced(reply) for _, _, reply in replies_of(decision))


def is_unpriced(reply: Reply) -> bool:
    return reply.is_answer and reply.cost is None


def _costs_of_calls(decision: Decision) -> Iterator[float]:
    """Of the function deciders that have a `cost:`."""
    for entries in decision.get("recorded", {}).values():
        for entry in entries.values():
            if type(entry) is dict and "cost" in entry and ("value" in entry or "error" in entry):
                yield entry["cost"]
