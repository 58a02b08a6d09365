"""The cheap keys: the value itself, its text, a label, a JSON value."""

import json
import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NoReturn

from solvi_cli.errors import Undecided
from solvi_cli.parsers.code import code_block
from solvi_cli.values.jsontext import DuplicateKey, without_duplicates
from solvi_cli.values.numerals import shortest
from solvi_cli.values.sameness import as_mapping


def exact(candidate: Any) -> Any:
    """The candidate itself."""
    return candidate


def text(candidate: Any) -> str:
    """The text with its spacing evened out. Case counts, and an empty text casts no vote."""
    if words := unicodedata.normalize("NFC", str(candidate)).split():
        return " ".join(words)
    raise Undecided("the text is empty")


def _folded(word: Any) -> str:
    spaced = " ".join(unicodedata.normalize("NFKC", str(word)).casefold().split())
    bare = spaced.rstrip(" .!。\"'`*_”’").lstrip(" \"'`_“‘")
    # A star is emphasis only when it opens too: "A*" is not "A".
    return bare.lstrip("*") if bare.startswith("*") else bare + "*" * spaced.endswith("*")


def label(candidate: Any, *, synonyms: Mapping[Any, Any] | None = None) -> str:
    """A class name without its case, quotes or full stop.

    `synonyms` is `{synonym: label}`, or `{label: [synonyms]}`.
    """
    word = _folded(candidate)
    if not word:
        raise Undecided("the label is empty")
    for left, right in (synonyms or {}).items():
        name, others = (left, right) if isinstance(right, list | tuple) else (right, [left])
        if word in map(_folded, others):
            return _folded(name)
    return word


def json_value(candidate: Any) -> str:
    """The value as canonical JSON. Text is parsed first; the order of keys does not count."""
    if isinstance(candidate, str):
        fenced = re.match(r"\s*(```|~~~)", candidate)
        try:
            candidate = json.loads(
                code_block(candidate) if fenced else candidate,
                parse_float=Decimal,
                parse_constant=_refuse,
                object_pairs_hook=without_duplicates,
            )
        except DuplicateKey:
            raise Undecided("not JSON: an object gives a key twice") from None
        except ValueError as error:
            raise Undecided(f"not JSON: {error}") from None
    return _canonical(candidate)


def _refuse(constant: object) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON number")


def _canonical(value: Any) -> str:
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        number = Decimal(str(value))
        return str(shortest(number)) if number.is_finite() else _refuse(value)
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_canonical, value))}]"
    if (fields := as_mapping(value)) is not None:
        pairs = sorted(f"{_canonical(str(name))}:{_canonical(v)}" for name, v in fields.items())
        return f"{{{','.join(pairs)}}}"
    return json.dumps(value, ensure_ascii=False, default=str)
