"""The terms in which features say what a row could cost, without asking any model."""

from collections.abc import Iterable, Set
from typing import Any, NamedTuple

from solvi_cli.engine.walk import Walk
from solvi_cli.values.codec import encode
from solvi_cli.values.jsontext import dumps

# Allowances in tokens: for a text that a model has yet to write, and for our own instructions.
UNWRITTEN, INSTRUCTIONS = 1000, 600


class Demand(NamedTuple):
    """Some equal requests to one model."""

    fact: str  # the one that they are made for
    model: str
    requests: int
    input_tokens: int  # of each request, as is the next
    output_tokens: int | None
    at_once: int  # how many of them one row has in flight
    guessed: bool = False  # the prompt holds text that a model has yet to write
    cost: float | None = None  # of each call, if `model` is the name of a function decider
    assumption: str | None = None  # that their number rests on, to tell the user


class Size(NamedTuple):
    tokens: int
    guessed: bool


class RowSizes(NamedTuple):
    """One row, with the facts that can be computed without a model or a service."""

    walk: Walk
    absent_inputs: Set[str]

    def of(self, facts: Iterable[str]) -> Size:
        wanted, known = tuple(facts), self.walk.facts
        self.walk.need(*wanted)
        tokens = sum(most_tokens(known[fact]) if fact in known else UNWRITTEN for fact in wanted)
        return Size(tokens, any(fact not in known for fact in wanted))


def most_tokens(value: Any) -> int:
    """Its size in bytes, since a token has at least one."""
    return len(dumps(encode(value)))
