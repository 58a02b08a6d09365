"""What `refine` tells the generators of a round, and what its proposer wrote in it."""

from dataclasses import dataclass, field
from typing import Any, Self

from solvi_cli.models.model import Model
from solvi_cli.models.request import Message

# It travels among the facts, under a name that no spec can use.
REASK = "refine.round"


@dataclass(slots=True)
class Reask:
    index: int = 0
    proposer: str | None = None
    earlier: tuple["Reask", ...] = ()
    models: dict[str, Model] = field(default_factory=dict)  # in place of a generator's own
    replies: dict[int, str] = field(default_factory=dict)  # the proposer's, by sample
    feedback: str = ""  # what the proposer is told of them

    def turns(self, sample: int) -> list[Message]:
        """The earlier rounds as a conversation. Each sample goes on from its own replies."""
        turns: list[Message] = []
        for past in self.earlier:
            # Servers refuse an empty turn, and two user turns in a row.
            turns.append({"role": "assistant", "content": past.replies.get(sample) or "(no reply)"})
            turns.append({"role": "user", "content": past.feedback})
        return turns

    def __deepcopy__(self, memo: Any) -> Self:
        """Facts are copied when read, but the loop must see what the proposer adds."""
        return self
