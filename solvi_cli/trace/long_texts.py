"""Storing a long text once in a record, however many of its facts and replies repeat it.

A repeat becomes {"$copy": N}, and entry N of the record's `copies` says how to rebuild it.
"""

from collections.abc import Iterator, Mapping
from typing import Any, TypedDict

from solvi_cli.values.jsontext import Json, dumps, loads

LONG = 16_384  # characters
# What programs read most is always written out.
_WRITTEN_OUT = ("id", "input", "answers")
_MOST_COMPARED = 16

Place = list[str | int]
Copy = TypedDict(
    "Copy",
    {"to": Place, "from": Place, "start": int, "end": int, "before": str, "after": str},
    total=False,
)


def record_bytes(record: Mapping[str, Any]) -> bytes:
    """An encoded record as the JSON that `TraceWriter.append` takes."""
    data = dumps(record)
    if len(data) < 2 * LONG or not _may_hold_long_text(data):
        return data
    copies = list(_copies(record))
    if not copies:
        return data
    shortened = _with_changes(record, [(c["to"], {"$copy": n}) for n, c in enumerate(copies)])
    return dumps({**shortened, "copies": copies})


def read_record(line: bytes) -> Json:
    """The record with every text in its place. Raises ValueError for a damaged line."""
    record = loads(line)
    try:
        for copy in record.pop("copies", ()):
            part = _at(record, copy["from"])[copy.get("start") : copy.get("end")]
            *container, key = copy["to"]
            _at(record, container)[key] = copy.get("before", "") + part + copy.get("after", "")
    except (AttributeError, LookupError, TypeError, ValueError):
        raise ValueError("its `copies` are damaged") from None
    return record


def _may_hold_long_text(data: bytes) -> bool:
    """Saves walking a large table: a long text fills a whole window, and has no `,"` inside."""
    window = LONG // 2
    return any(
        not _is_among_numbers(data, at, at + window) and data.find(b',"', at, at + window) < 0
        for at in range(0, len(data) - window, window)
    )


def _is_among_numbers(data: bytes, start: int, end: int) -> bool:
    """Whether this stretch has no quote, and the last one before it ends the key of a list."""
    quote = data.rfind(b'"', 0, end)
    return quote < start and data.startswith(b'":[', quote) and data[quote - 1] != ord("\\")


def _copies(record: Mapping[str, Any]) -> Iterator[Copy]:
    keys = sorted(record, key=lambda key: key not in _WRITTEN_OUT)
    found = [text for key in keys for text in _long_texts(record[key], [key])]
    kept: dict[str, tuple[Place, str]] = {}  # by the text without its outer white space
    for place, text in found if len(found) > 1 else ():
        core = text.strip()
        if place[0] not in _WRITTEN_OUT and (copy := _as_copy(text, core, kept)):
            yield {"to": place, **copy}
        else:
            kept.setdefault(core, (place, text))


def _as_copy(text: str, core: str, kept: dict[str, tuple[Place, str]]) -> Copy | None:
    """`text` as a piece of a kept text, as a quote is, or as one with more around it."""
    candidates = [kept[core]] if core in kept else list(kept.values())[:_MOST_COMPARED]
    for place, other in candidates:
        if text == other:
            return {"from": place}
        if (start := other.find(text)) >= 0:
            return {"from": place, "start": start, "end": start + len(text)}
    for place, other in sorted(candidates, key=lambda found: -len(found[1])):
        if (start := text.find(other)) >= 0:
            return {"from": place, "before": text[:start], "after": text[start + len(other) :]}
    return None


def _long_texts(tree: Json, place: Place) -> Iterator[tuple[Place, str]]:
    if type(tree) is str:
        if len(tree) >= LONG:
            yield place, tree
    elif type(tree) in (dict, list):
        for key, item in tree.items() if type(tree) is dict else enumerate(tree):
            if type(item) in (dict, list) or (type(item) is str and len(item) >= LONG):
                yield from _long_texts(item, [*place, key])


def _with_changes(tree: Json, changes: list[tuple[Place, Json]]) -> Json:
    """A copy with these values at these places. The caller goes on using `tree`."""
    if not changes[0][0]:
        return changes[0][1]
    by_key: dict[str | int, list[tuple[Place, Json]]] = {}
    for (key, *rest), value in changes:
        by_key.setdefault(key, []).append((rest, value))
    changed = tree.copy()
    for key, inner in by_key.items():
        changed[key] = _with_changes(tree[key], inner)
    return changed


def _at(tree: Json, place: Place) -> Json:
    for key in place:
        tree = tree[key]
    return tree
