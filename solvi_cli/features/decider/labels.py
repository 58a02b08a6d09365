"""Reading a chat model's reply as one of a few labels, or as probabilities over them.

Spellings are compared as UTF-8, since a token may end in the middle of a character.
"""

import math
import re
from collections.abc import Sequence

_WRAPPING = "\"'`*“”‘’ \t\r\n"
_SEPARATORS = re.compile(r"[\s_]+")
_GOES_ON = re.compile(r"[ '’-]?[^\W_]")  # "no" in "nothing", "no-one" or "no doubt"
# A reply that starts with one of these is far more likely a sentence than "theft" or "inquiry".
_SENTENCE_OPENERS = {
    *(b"a", b"an", b"the", b"this", b"that", b"there", b"here", b"i", b"it", b"we", b"in", b"to"),
    *(b"as", b"so", b"for", b"let", b"ok", b"okay", b"sure", b"well", b"first", b"based"),
}
_UNSEEN_TOKENS = 2  # a line end that the server trimmed, and the end-of-text token


class Labels:
    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = labels
        self._spellings = [_spelling(_utf8(label)) for label in labels]

    def named_by(self, text: str) -> int | None:
        """The label that a whole reply is, whatever its case, quotes or full stop."""
        if text.strip() in self.labels:
            return self.labels.index(text.strip())
        matches = self._equal_to(_utf8(text))
        return matches[0] if len(matches) == 1 else None

    def probabilities(
        self, text: str, tokens: Sequence[dict[str, float]], cut_off: bool
    ) -> tuple[list[float], bool]:
        """Each label's share, and whether the reply's text bears the shares out.

        The shares come from the alternatives to each token, and may add up to under 1. Labels can
        share their first tokens, so the reply is followed until it spells one out. An alternative
        that was not written is split evenly among the labels it could begin.
        """
        shares, guessed = [0.0] * len(self.labels), [0.0] * len(self.labels)
        reply, written, mass, followed = _utf8(text), b"", 1.0, 0

        def credit(start: bytes, amount: float, is_guess: bool = False) -> None:
            whole = self._equal_to(start)
            for match in (matches := whole or self._begun_by(start)):
                shares[match] += amount / len(matches)
                guessed[match] += amount / len(matches) * (is_guess or not whole)

        for token in tokens:
            rest = reply[len(written) :]
            if _spelling(written) and set(self._begun_by(written)) <= set(self._equal_to(written)):
                if _text(rest)[:1].isalnum():
                    return shares, False
                break
            chances = {_token_bytes(t): math.exp(min(logprob, 0)) for t, logprob in token.items()}
            follows = [each for each in chances if _continues(rest, each, written)]
            taken = max(follows or chances or [b""], key=lambda each: chances.get(each, 0))
            chance = chances.pop(taken, 0)
            for other, its_chance in chances.items():
                # A greedy model would have written a likelier token, were it one of this reply's.
                credit(written + other, mass * its_chance, is_guess=its_chance > chance)
            mass, followed = mass * chance, followed + 1
            written += taken if rest.startswith(taken) or not follows else taken.lstrip()
            if not follows:
                break
        credit(written, mass)

        spelled = self._equal_to(written)
        if not spelled and _spelling(written).strip() not in _SENTENCE_OPENERS:
            spelled = self._begun_by(written)
        said = set(spelled).intersection(self._opening(text, cut_off))
        # Some servers list the tokens of the reasoning too, ahead of the reply's own.
        is_aligned = len(tokens) - followed <= len(reply[len(written) :]) + _UNSEEN_TOKENS
        leader = shares.index(max(shares))
        leads_by_a_guess = leader not in said and any(
            shares[leader] - guessed[leader] < shares[at] for at in said
        )
        return shares, bool(said) and is_aligned and not leads_by_a_guess

    def _opening(self, text: str, cut_off: bool) -> list[int]:
        """The labels that the reply begins with, or may have been about to."""
        line = _utf8(text.lstrip(_WRAPPING).partition("\n")[0])
        spelling = _spelling(line)
        return (self._begun_by(line) if cut_off else []) + [
            at
            for at, label in enumerate(self._spellings)
            if spelling.startswith(label) and not _GOES_ON.match(_text(spelling[len(label) :]))
        ]

    def _equal_to(self, text: bytes) -> list[int]:
        spelling = _spelling(text)
        bare = _text(spelling).rstrip(_WRAPPING + ".!,。").encode(errors="surrogateescape")
        return self._matching(spelling) or self._matching(bare)

    def _matching(self, form: bytes) -> list[int]:
        return [at for at, spelling in enumerate(self._spellings) if spelling == form]

    def _begun_by(self, text: bytes) -> list[int]:
        start = _spelling(text)
        return [at for at, label in enumerate(self._spellings) if start and label.startswith(start)]


def _utf8(text: str) -> bytes:
    return text.encode(errors="replace")


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _token_bytes(token: str) -> bytes:
    r"""A token holds part of a character as `\xe6`."""
    return re.sub(rb"\\x([89a-f][0-9a-f])", lambda byte: bytes([int(byte[1], 16)]), _utf8(token))


def _spelling(text: bytes) -> bytes:
    folded = _SEPARATORS.sub(" ", _text(text).lstrip(_WRAPPING).casefold())
    return folded.encode(errors="surrogateescape")


def _continues(rest: bytes, token: bytes, written: bytes) -> bool:
    """Servers trim the space before a reply's first token from its text."""
    return bool(token) and (
        rest.startswith(token) or (not written and rest.startswith(token.lstrip()))
    )
