"""Secrets that parts need and no record may hold, each with the stand-in that records show.

They come from two places: a `${VAR}` in the spec, and a value that is a connection string.
"""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from solvi_cli.values.jsontext import Json, dumps, texts_in

# Under these keys a record words a failure, which may quote any secret.
_FAILURES = ("missing", "why", "error", "cause", "outage", "escalation")
_QUOTING = (*_FAILURES, "password", "passwd", "pwd")
# A key that is a field's or a part's name must stay. A longer one with digits may be a token.
_NAME = r"[^\W\d]++|\w{1,15}"
_URL = r"""\b[\w+]++://[^\s'"]+"""
_SHORTEST_WITHIN_A_WORD = 8
_AT, _EQUALS = b"@="


class Secrets:
    def __init__(self, stand_ins: Mapping[str, str]) -> None:
        self._stand_ins = stand_ins

    @cached_property
    def passwords(self) -> "Secrets":
        """Those of connection strings alone."""
        return Secrets(passwords_in(list(self._stand_ins)))

    def are_in(self, tree: Json) -> bool:
        if isinstance(tree, dict):
            tree = _bytes_as_text(tree) or [*tree, *tree.values()]
        if isinstance(tree, list):
            return any(map(self.are_in, tree))
        return isinstance(tree, str) and bool(self._any.search(tree))

    def hide(self, tree: Any, is_failure: bool = False) -> Any:
        """`tree` with stand-ins. A secret that is an ordinary word is hidden only in a failure."""
        if isinstance(tree, str):
            pattern = self._any if is_failure else self._distinctive
            text = pattern.sub(lambda found: self._by_spelling[found[0]], tree)
            # The user's code may have a URL of its own, which only its error shows.
            return re.sub(_URL, _without_password, text) if is_failure and "://" in text else text
        if isinstance(tree, list):
            return [self.hide(item, is_failure) for item in tree]
        if not isinstance(tree, dict):
            return tree
        if text := _bytes_as_text(tree):
            hidden = self.hide(text).encode(errors="surrogateescape")
            return dict.fromkeys(tree, b64encode(hidden).decode())
        names = [key if _is_name(key) else self.hide(key) for key in tree]
        items = (self.hide(item, is_failure or key in _QUOTING) for key, item in tree.items())
        if len(names) == 1 and names[0] not in tree and names[0].startswith("$"):
            return {"$dict": [[*names, *items]]}  # or the stand-in would be read as a tag
        return dict(zip(names, items, strict=True))

    @cached_property
    def _by_spelling(self) -> dict[str, str]:
        return {s: shown for secret, shown in self._stand_ins.items() for s in spellings(secret)}

    @cached_property
    def _any(self) -> re.Pattern[str]:
        return any_of(self._stand_ins)

    @cached_property
    def _distinctive(self) -> re.Pattern[str]:
        return any_of(filter(is_distinctive, self._stand_ins))


def may_hold_password(tree: Json) -> bool:
    """A first look for a connection string, quick enough for every row."""
    text = dumps(tree)
    return (_AT in text or _EQUALS in text) and may_show_password(text)


def may_show_password(text: bytes) -> bool:
    """The same of what `dumps` gave."""
    if _AT in text and b"://" in text:
        return True
    return _EQUALS in text and (b"passw" in (lowered := text.lower()) or b"pwd" in lowered)


def passwords_in(tree: Json) -> dict[str, str]:
    """The stand-ins for each text in `tree` that is a connection string."""
    if not may_hold_password(tree):
        return {}
    from solvi_cli.values.connection_strings import stand_ins_for

    return {secret: shown for text in texts_in(tree) for secret, shown in stand_ins_for(text)}


def _bytes_as_text(tree: dict[str, Json]) -> str:
    """Empty unless the tree is the codec's form of bytes."""
    encoded = len(tree) == 1 and (tree.get("$bytes") or tree.get("$bytearray"))
    return b64decode(encoded).decode(errors="surrogateescape") if encoded else ""


def _is_name(key: Any) -> bool:
    return str(key).isidentifier() and bool(re.fullmatch(_NAME, key))


def _without_password(url: re.Match[str]) -> str:
    return passwords_in(url[0]).get(url[0], url[0])


def is_distinctive(secret: str) -> bool:
    """Whether a text that holds it must have it from the secret, unlike `production`."""
    is_ordinary = re.compile(r".{,6}|[A-Z]?[a-z]{,14}\W?").fullmatch
    return "=" in secret or not all(map(is_ordinary, secret.split()))


def spellings(secret: str) -> set[str]:
    """As it is, and as JSON, Python or a URL would escape it."""
    from urllib.parse import quote

    escaped, in_url = json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace")
    return {secret, escaped, escaped.replace("/", r"\/"), repr(secret)[1:-1], in_url}


def any_of(secrets: Iterable[str]) -> re.Pattern[str]:
    """Matches each secret in any spelling; a short one only as a whole word."""
    texts = sorted({text for secret in secrets for text in spellings(secret)}, key=len)
    patterns = [
        re.escape(text)
        if len(text) >= _SHORTEST_WITHIN_A_WORD
        else rf"(?<!\w){re.escape(text)}(?!\w)"
        for text in reversed(texts)
    ]
    return re.compile("|".join(patterns) or "(?!)")
