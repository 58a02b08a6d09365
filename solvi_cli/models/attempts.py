"""What metrics and spans are told of each request that a model was sent."""

from collections.abc import Callable

import msgspec

from solvi_cli.models.governor import Usage
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request


class Attempt(msgspec.Struct, frozen=True):
    request: Request
    is_function: bool  # the model is a `call:`
    started: int  # in nanoseconds since the epoch
    replies: list[Reply]
    bill: Usage | None
    fault: str | None  # one word for why no reply came


# Each is called as the attempt ends, on the request loop and in its decision's context.
observers: list[Callable[[Attempt], None]] = []
