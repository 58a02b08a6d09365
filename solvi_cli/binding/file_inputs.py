"""Holding a row's inputs to an allowlist: the files and databases that they name, at any depth."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import lru_cache
from pathlib import Path, PurePath
from types import UnionType
from typing import TYPE_CHECKING, Any, Union, get_args, get_origin, get_type_hints

from solvi_cli.allowlist import Allowlist
from solvi_cli.values.objects import fields_of

if TYPE_CHECKING:
    from solvi_cli.binding.inputs import Input

_URL = re.compile(r"(?i)\s*[a-z][\w+:]*://").match
_WORD = re.compile(r"[\w-]*").fullmatch
_NUMBERS = frozenset({int, float, bool, type(None)})


class FileInputs:
    def __init__(self, inputs: Iterable["Input"], folder: Path) -> None:
        self._folder = folder
        # Each input that may name a file, and whether its plain texts do.
        self._inputs: list[tuple[Input, bool]] = []
        for item in inputs:
            if item.label in ("str", "any", "list", "dict"):
                if is_database(item) or any(_has_path(hint) for _, hint in item.parameters):
                    self._inputs.append((item, True))
            elif item.label in ("path", None):
                self._inputs.append((item, item.label == "path" or _has_text_or_path(item.hint)))

    def check(self, facts: Mapping[str, Any], allowlist: Allowlist) -> None:
        for item, texts_count in self._inputs:
            value = facts.get(item.name)
            if value != item.default:
                for source in _sources_in(value, texts_count):
                    for meant in self._meanings(source, item):
                        allowlist(meant, item.name)

    def _meanings(self, source: str | Path, item: "Input") -> Iterator[str | Path]:
        if isinstance(source, Path) or _URL(source):
            yield source
            return
        if not is_database(item):
            yield Path(source)
            return
        # The SQL keys look in the working folder and beside the spec. `sales` may be a mere label.
        found = [path for path in (Path(source), self._folder / source) if os.path.isfile(path)]
        yield from found or ([] if _WORD(source) else [self._folder / source])


def is_database(item: "Input") -> bool:
    return item.name == "database" or any(name == "database" for name, _ in item.parameters)


def _sources_in(value: Any, texts_count: bool) -> Iterator[str | Path]:
    if isinstance(value, PurePath):
        yield Path(value)
    elif isinstance(value, str):
        yield from [value] if texts_count else ()
    elif isinstance(value, Mapping):
        yield from _sources_in(list(value), texts_count=False)
        yield from _sources_in(list(value.values()), texts_count)
    elif (fields := fields_of(value)) is not None:
        either = _text_or_path_fields(type(value))  # type: ignore[arg-type]
        for name in getattr(value, "model_fields_set", fields):  # a default is not the row's choice
            yield from _sources_in(fields.get(name), name in either)
    elif isinstance(value, list | tuple | Set) and not _NUMBERS.issuperset(map(type, value)):
        for item in value:
            yield from _sources_in(item, texts_count)


def _has_path(hint: Any) -> bool:
    kind = get_origin(hint) or hint
    is_path = isinstance(kind, type) and issubclass(kind, os.PathLike)
    return is_path or any(map(_has_path, get_args(hint)))


def _has_text_or_path(hint: Any) -> bool:
    """As in `str | Path`, where text is not converted."""
    parts = get_args(hint)
    is_either = get_origin(hint) in (Union, UnionType) and str in parts and _has_path(hint)
    return is_either or any(map(_has_text_or_path, parts))


@lru_cache(256)
def _text_or_path_fields(record: type) -> Set[str]:
    if fields := getattr(record, "model_fields", None):
        hints = {name: field.annotation for name, field in fields.items()}
    else:
        try:
            hints = get_type_hints(record)
        except NameError:
            hints = {}
    return {name for name, hint in hints.items() if _has_text_or_path(hint)}
