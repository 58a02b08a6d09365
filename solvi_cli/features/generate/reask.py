"""What `refine` tells the generators of a round, and what its proposer wrote in it."""

import re
from dataclasses import dataclass, field
from typing import Any, Self

from solvi_cli.models.model import Model
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Message, Request

# It travels among the facts, under a name that no spec can use.
REASK = "refine.round"


_TOO_LONG = re.compile(r"context|too (long|large)|too many tokens|maximum.*(length|tokens)", re.I)


def overflowed(request: Request, reply: Reply) -> bool:
    """Whether the server refused the prompt as too long, or its context filled while it wrote."""
    if reply.invalid is not None:
        return bool(_TOO_LONG.search(reply.invalid))
    stopped_short = (
        reply.finish == "length" and 0 < reply.output_tokens < request.most_output_tokens
    )
    return stopped_short or reply.finish in ("model_length", "model_context_window_exceeded")


@dataclass(slots=True)
class Reask:
    index: int = 0
    proposer: str | None = None
    earlier: tuple["Reask", ...] = ()
    models: dict[str, Model] = field(default_factory=dict)  # in place of a generator's own
    replies: dict[int, str] = field(default_factory=dict)  # the proposer's, by sample
    feedback: str = ""  # what the proposer is told of them
    cuts: int = 0  # to fit the context. 1: only the last round is shown. 2: without its reply.

    def turns(self, sample: int) -> list[Message]:
        """The earlier rounds as a conversation. Each sample goes on from its own replies."""
        turns: list[Message] = []
        for past in self.earlier[-1:] if self.cuts else self.earlier:
            reply = past.replies.get(sample) if self.cuts < 2 else "(left out, as it was too long)"
            # Servers refuse an empty turn, and two user turns in a row.
            turns.append({"role": "assistant", "content": reply or "(no reply)"})
            turns.append({"role": "user", "content": past.feedback})
        return turns

    def shorten(self) -> bool:
        """Show less of the earlier rounds from now on. False if there is no less to show."""
        if not self.earlier or self.cuts == 2:
            return False
        self.cuts = 2 if self.cuts or len(self.earlier) == 1 else 1
        return True

    def __deepcopy__(self, memo: Any) -> Self:
        """Facts are copied when read, but the loop must see what the proposer adds."""
        return self
