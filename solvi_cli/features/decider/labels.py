"""Reading a chat model's reply as one of a few labels, or as probabilities over them."""

import math
import re
from collections.abc import Sequence

_WRAPPING = "\"'`*“”‘’ \t\r\n"
_SEPARATORS = re.compile(r"[\s_]+")


class Labels:
    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = labels
        self._spellings = [_spelling(label) for label in labels]

    def named_by(self, text: str) -> int | None:
        """The label that a whole reply is, whatever its case, quotes or full stop."""
        if text.strip() in self.labels:
            return self.labels.index(text.strip())
        matches = self._equal_to(text)
        return matches[0] if len(matches) == 1 else None

    def probabilities(self, text: str, tokens: Sequence[dict[str, float]]) -> list[float]:
        """Each label's share, from the alternatives to each token. They may add up to under 1.

        Labels can share their first tokens, so the reply is followed until it spells one out.
        An alternative that was not written is split evenly among the labels it could begin.
        """
        shares = [0.0] * len(self.labels)
        written, mass = "", 1.0

        def credit(start: str, amount: float) -> None:
            matches = self._equal_to(start) or self._begun_by(start)
            for match in matches:
                shares[match] += amount / len(matches)

        for alternatives in tokens:
            rest = text[len(written) :]
            if _spelling(written) and set(self._begun_by(written)) <= set(self._equal_to(written)):
                if rest[:1].isalnum():  # "no" went on to become "nothing"
                    return shares
                break
            follows = (token for token in alternatives if _continues(rest, token, written))
            taken = max(follows, key=alternatives.__getitem__, default=None)
            for token, logprob in alternatives.items():
                if token != taken:
                    credit(written + token, mass * math.exp(min(logprob, 0)))
            if taken is None:
                return shares
            mass *= math.exp(min(alternatives[taken], 0))
            written += taken if rest.startswith(taken) else taken.lstrip()
        credit(written, mass)
        return shares

    def _equal_to(self, text: str) -> list[int]:
        spelling = _spelling(text)
        forms = (spelling, spelling.rstrip(_WRAPPING + ".!,"))
        return next(filter(None, (self._matching(form) for form in forms)), [])

    def _matching(self, form: str) -> list[int]:
        return [at for at, spelling in enumerate(self._spellings) if spelling == form]

    def _begun_by(self, text: str) -> list[int]:
        start = _spelling(text)
        return [at for at, label in enumerate(self._spellings) if start and label.startswith(start)]


def _spelling(text: str) -> str:
    return _SEPARATORS.sub(" ", text.lstrip(_WRAPPING).casefold())


def _continues(rest: str, token: str, written: str) -> bool:
    """Servers trim the space before a reply's first token from its text."""
    return bool(token) and (
        rest.startswith(token) or (not written and rest.startswith(token.lstrip()))
    )
