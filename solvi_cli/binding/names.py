"""Telling when a column or key means an input, and when it only looks as if it might."""

import re
from functools import lru_cache

_MAX_NAME = 200  # characters; a longer cell is prose


def folded(name: str) -> str:
    """Equal for names that differ only in case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold()) if len(name) <= _MAX_NAME else name


@lru_cache(1024)  # a file's rows have much the same keys
def near_miss(wanted: str, given: tuple[object, ...]) -> str | None:
    """The name among `given` that was probably meant to be `wanted`. A row's `id` never is."""
    names = (name for name in given if isinstance(name, str) and len(name) <= _MAX_NAME)
    return next((name for name in names if name != "id" and _resembles(name, wanted)), None)


def _resembles(name: str, wanted: str) -> bool:
    """`limit` is resembled by `Limit (EUR)`, `creditLimit`, `limti` and `Kreditlimit`."""
    words, wanted_words = _words(name), _words(wanted)
    if not (words and wanted_words):
        return False
    whole, wanted_whole = "".join(words), "".join(wanted_words)
    fewer, more = sorted((words, wanted_words), key=len)
    if _is_misspelling(whole, wanted_whole):
        return True
    if len("".join(fewer)) >= 3 and all(any(_is_misspelling(a, b) for b in more) for a in fewer):
        return True
    if len(words) == len(wanted_words) and all(map(_is_abbreviation, words, wanted_words)):
        return len(words) > 1 or len(whole) < len(wanted_whole)
    # A compound. With less left over, `count` would be found in `country` and `account`.
    is_long = len(wanted_whole) >= 5
    return is_long and (whole[:-3].startswith(wanted_whole) or whole[4:].endswith(wanted_whole))


def _words(name: str) -> list[str]:
    import unicodedata

    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKD", name))
    unaccented = "".join(c for c in spaced if not unicodedata.combining(c))
    return re.findall(r"[^\W\d_]+|\d+", unaccented.casefold())


def _is_abbreviation(one: str, other: str) -> bool:
    """As `amt` is of `amount`, or the two are equal."""
    short, full = sorted((one, other), key=len)
    return one == other or (len(short) == 3 and bool(re.match(".*".join(short), full)))


def _is_misspelling(one: str, other: str) -> bool:
    """One letter added, dropped or changed, or two swapped. Short words must be nearer still."""
    shorter, longer = sorted((one, other), key=len)
    if one == other or longer == f"{shorter}s":
        return True
    if len(longer) < 4 or len(longer) - len(shorter) > 1:
        return False
    at = next((i for i, letter in enumerate(shorter) if letter != longer[i]), len(shorter))
    if len(longer) > len(shorter):
        return shorter[at:] == longer[at + 1 :]
    swapped = shorter[at : at + 2][::-1] + shorter[at + 2 :] == longer[at:]
    return swapped or (len(longer) >= 5 and shorter[at + 1 :] == longer[at + 1 :])
