"""The first look at model-written SQL, before any engine or parser sees it."""

import re
from typing import Any

from solvi_cli.errors import Undecided

MAX_LENGTH = 100_000

_QUERY = re.compile(
    r"(?:[\s(]|--[^\n]*+|/\*.*?\*/)*+(?:select|with|values)\b", re.IGNORECASE | re.DOTALL
)


def as_query(candidate: Any) -> str:
    """The text of what starts as a query. The engine still has to refuse a second statement."""
    if not isinstance(candidate, str):
        raise Undecided(f"a {type(candidate).__name__} is not a query")
    if len(candidate) > MAX_LENGTH:
        raise Undecided(f"the query is over {MAX_LENGTH:,} characters long")
    query = candidate.lstrip("\ufeff").rstrip("; \t\r\n")
    if not _QUERY.match(query):
        raise Undecided("not a read-only query: it must start with SELECT, WITH or VALUES")
    return query


def has_side_effects(what: str) -> Undecided:
    return Undecided(f"not a read-only query: {what} can have side effects")
