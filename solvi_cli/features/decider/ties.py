"""How a decider's `why` names the answers that are equally likely."""

import re
from collections.abc import Iterable
from typing import Any

_MOST_NAMED = 5
_TIE = r"""it is tied between ('[^']*'|"[^"]*"|[^, ]+)[^;]*"""


def tied_between(probabilities: Iterable[tuple[Any, float]]) -> str | None:
    """None if one option is likelier than all the others."""
    pairs = list(probabilities)
    most = max(share for _, share in pairs)
    names = [repr(option) for option, share in pairs if share == most]
    if len(names) > _MOST_NAMED:
        names[3:] = [f"{len(names) - 3} others"]
    return f"it is tied between {', '.join(names[:-1])} and {names[-1]}" if names[1:] else None


def as_first_released(text: str) -> str:
    """Traces of the first release say "it leans to" the first of them, and must still replay."""
    return re.sub(_TIE, r"it leans to \1", text) if "tied between" in text else text
