"""The names of steps that no spec can write, as parts, tapes and notes are keyed by them.

`team?` is the step that answers the question `team`, and `team?memory` a helper of that step.
`clauses/terms` is the step `terms` of the spec that the entry `clauses` runs.
"""

from typing import NamedTuple, Self


class StepName(NamedTuple):
    entry: str  # the fact or question, as the spec calls it
    role: str | None = None  # None: the entry itself. Empty: a question's rule.

    @classmethod
    def parse(cls, key: str) -> Self:
        entry, mark, role = key.partition("?")
        return cls(entry, role if mark else None)

    @property
    def key(self) -> str:
        return self.entry if self.role is None else f"{self.entry}?{self.role}"

    @property
    def label(self) -> str:
        """For a reader: `team (rule)`."""
        if self.role is None:
            return self.entry
        return f"{self.entry} ({self.role.strip('?') or 'rule'})"


def inner_name(entry: str, step: str, item: int | None = None) -> str:
    """With `item`, the step in one item's decision: `clauses[3]/terms`."""
    return f"{entry}/{step}" if item is None else f"{entry}[{item}]/{step}"
