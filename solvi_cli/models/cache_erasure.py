"""Taking the replies of erased decisions out of a cache."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from solvi_cli.errors import Outage
from solvi_cli.files import rewriting
from solvi_cli.models.cache import row_digest
from solvi_cli.models.cache_files import (
    KEY_DIGITS,
    Entry,
    format_1_files,
    format_2_files,
    parse_entry,
)
from solvi_cli.values.jsontext import Json, digest


def erase_replies(folder: Path, decisions: Iterable[Mapping[str, Any]]) -> int:
    """Remove the replies that these decisions hold or asked for, and say how many there were.

    Damaged entries go too, since nobody can tell whose they are.
    """
    rows: set[str] = set()
    recorded: dict[str, Json] = {}
    for decision in decisions:
        rows.add(row_digest(decision["input"]))
        for entries in decision.get("recorded", {}).values():
            recorded.update(entries)
    try:
        erased = [key for path in format_2_files(folder) for key in _rewrite(path, recorded, rows)]
        return len(erased) + _erase_format_1(folder, recorded, set(erased))
    except OSError as error:
        raise Outage(f"cannot erase from the cache {folder}: {error.strerror}") from None


def _rewrite(path: Path, recorded: Mapping[str, Json], rows: set[str]) -> list[str]:
    """Gives the keys of the entries that it left out."""
    erased, kept = [], []
    with rewriting(path) as (content, replace):
        lines = content.splitlines(keepends=True)
        for line, entry in zip(lines, map(parse_entry, lines), strict=True):
            if entry and (entry.key in recorded or entry.row in rows or _is_anyones(entry)):
                erased.append(entry.key)
            elif entry:
                kept.append(line)
        if len(kept) < len(lines):
            replace(kept)
    return erased


def _erase_format_1(folder: Path, recorded: Mapping[str, Json], found: set[str]) -> int:
    files = {path: path.stem[:KEY_DIGITS] for path in format_1_files(folder)}
    # A function's entries have keys that no record holds, so they are known by their content.
    unplaced = {digest(recorded[key]) for key in recorded.keys() - found - set(files.values())}
    count = 0
    for path, key in files.items():
        entry = parse_entry(path.read_bytes()) if path.suffix == ".json" else None
        is_theirs = entry and (key in recorded or digest(entry.reply.to_json()) in unplaced)
        if entry is None or is_theirs or _is_anyones(entry):
            path.unlink(missing_ok=True)
            count += entry is not None
    return count


def _is_anyones(entry: Entry) -> bool:
    """Embeddings of a memory's cases, which belong to no row. The memory has its own copy."""
    return entry.reply.vectors is not None and not entry.row
