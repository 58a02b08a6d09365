"""`include:`, which merges the entries of other files into a spec's document."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from solvi_cli.errors import Place, SpecError
from solvi_cli.spec.sections import ENTRIES
from solvi_cli.spec.source import SpecSource
from solvi_cli.values.jsontext import texts_in

_OF_ONE_FILE = ("include", "name", "description", "folder")
_BY_NAME = {"inputs", "models", "facts", "checks", "questions", *(s.key for s in ENTRIES)}


class _Entry(NamedTuple):
    settings: Any
    origin: SpecSource


_Entries = dict[Place, _Entry]


def merge_includes(source: SpecSource) -> None:
    """Included entries come first, in the order of the files. The spec's own win whole."""
    entries, own = _entries_of(source, merged={}), source.document or {}
    document: Any = {key: own[key] for key in _OF_ONE_FILE[1:] if key in own}
    for place, entry in entries.items():
        section = document.setdefault(place[0], {}) if place[1:] else document
        section[place[-1]] = entry.settings
    source.document = document
    source.included = {at: e.origin for at, e in entries.items() if e.origin is not source}
    source.numerals = {
        at: text
        for origin in {source, *source.included.values()}
        for at, text in origin.numerals.items()
        if source.origin(at) is origin
    }


def _entries_of(source: SpecSource, merged: dict[Path, _Entries]) -> _Entries:
    """`merged` holds the files that are done, since several may include one."""
    try:
        own = {place: _Entry(settings, source) for place, settings in _own_entries(source)}
        entries: _Entries = {}
        for text, at in _includes(source):
            included = source.named(text, at)
            if included.path not in merged:
                merged[included.path] = _entries_of(included, merged)
            for place, entry in merged[included.path].items():
                earlier = entries.setdefault(place, entry)
                if place not in own and not _mean_the_same(earlier, entry):
                    raise SpecError(
                        f"{'.'.join(map(str, place))} is defined differently by "
                        f"{earlier.origin.where(place)} and {entry.origin.where(place)}; "
                        "rename one, or define it in this file",
                        at,
                    )
        return entries | own
    except SpecError as error:
        raise source.located(error) from None


def _own_entries(source: SpecSource) -> Iterator[tuple[Place, Any]]:
    if not isinstance(source.document, dict | None):
        raise SpecError("an included file is a mapping of sections, such as `models:`")
    for key, section in (source.document or {}).items():
        if key not in _BY_NAME:
            if key not in _OF_ONE_FILE and section is not None:
                yield (key,), section
        elif isinstance(section, dict):
            yield from (((key, name), settings) for name, settings in section.items())
        elif section is not None:
            raise SpecError(f"{key}: expected a mapping (`key: value` lines)", (key,))


def _includes(source: SpecSource) -> Iterator[tuple[str, Place]]:
    listed = (source.document or {}).get("include")
    for index, text in enumerate(listed if isinstance(listed, list) else filter(None, [listed])):
        if not isinstance(text, str):
            raise SpecError("include: expected a list of files, such as [a.yaml]", ("include",))
        yield text, ("include", index)


def _mean_the_same(one: _Entry, other: _Entry) -> bool:
    folders = {one.origin.folder, other.origin.folder}
    return one.settings == other.settings and not depends_on_folder(one.settings, folders)


def depends_on_folder(settings: Any, folders: set[Path]) -> bool:
    """In two folders, the same words can name two modules or files."""
    named = (
        folder / name
        for folder in folders
        for text in texts_in(settings)
        for name in (text, text.partition(".")[0], f"{text.partition('.')[0]}.py")
        if name
    )
    return len(folders) > 1 and any(map(os.path.exists, named))
