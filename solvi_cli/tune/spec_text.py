"""The text of a spec with some edits made. What is tried and what is written are such texts."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

from yaml import YAMLError

from solvi_cli.errors import Place, SolviError
from solvi_cli.spec.includes import depends_on_folder
from solvi_cli.spec.loader import Spec, load_spec
from solvi_cli.spec.source import spec_text
from solvi_cli.spec.yaml_reader import YamlReader
from solvi_cli.tune.yaml_edits import Shared, YamlText

_HEADING = "# solvi tune: "


class Set(NamedTuple):
    at: Place
    value: Any


class Remove(NamedTuple):
    at: Place


class Keep(NamedTuple):
    """These items of a list, in this order."""

    at: Place
    indexes: Sequence[int]


Edit = Set | Remove | Keep


class SpecText:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        text = spec.linker.originals.read(spec.path, spec_text)
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._text = re.sub(f"(?m)^{_HEADING}.*\n", "", text.replace("\r\n", "\n"))
        try:
            self._is_json = isinstance(json.loads(text), dict)
        except ValueError:
            self._is_json = False

    def linked(self, edits: Iterable[Edit]) -> Spec:
        return self.load(self._edited(list(edits)), self._spec.path)

    def load(self, text: str, path: Path) -> Spec:
        """It shares the models and the imported code of the spec."""
        originals = self._spec.linker.originals.with_text(path, text)
        return load_spec(path, self._spec.gateway, originals=originals)

    def for_file(self, path: Path, edits: Iterable[Edit], heading: Iterable[str]) -> str:
        """In another folder, it names the one that its code and its files are in."""
        edits, home, folder = list(edits), path.resolve().parent, self._spec.linker.folder
        if home == folder:
            edits.append(Remove(("folder",)))
        elif home != self._spec.path.parent:
            is_near = os.path.commonpath([folder, home]) != folder.anchor
            edits.append(
                Set(("folder",), os.path.relpath(folder, home) if is_near else str(folder))
            )
        comments = (f"{_HEADING}{' '.join(line.split())}\n" for line in heading)
        text = "".join(() if self._is_json else comments) + self._edited(edits)
        return text.replace("\n", self._newline)

    def _edited(self, edits: list[Edit]) -> str:
        wanted = _document(self._text)
        edits = [*self._copies(edits, wanted), *edits]
        for edit in edits:
            _apply(edit, wanted)
        if self._is_json:
            return json.dumps(wanted, indent=2, ensure_ascii=False) + "\n"
        for expands in (False, True):
            with suppress(Shared, YAMLError, SolviError):
                text = YamlText(self._text)
                if expands:
                    text.expand_aliases()
                for edit in edits:
                    _write(edit, text)
                if _document(text.text) == wanted:
                    return text.text
        raise SolviError(
            f"{self._spec.where(edits[0].at)}: tune cannot rewrite this YAML; "
            "write it as plain `key: value` lines"
        )

    def _copies(self, edits: list[Edit], document: Any) -> Iterator[Edit]:
        """An included entry is copied in before it is changed, and then wins over the original."""
        source, sections = self._spec.source, {k for k, v in document.items() if v is not None}
        for at in dict.fromkeys(edit.at[:2] for edit in edits):
            if (origin := source.origin(at)) is source:
                continue
            text = self._spec.linker.originals.read(origin.path, spec_text)
            entry = _document(text)[at[0]][at[1]]
            if depends_on_folder(entry, {origin.folder, source.folder}):
                raise SolviError(
                    f"{origin.where(at)}: tune changes {at[0]}.{at[1]}, whose modules and files "
                    f"start in another folder; tune {origin.name}, or copy it into {source.name}"
                )
            yield Set(at, entry) if at[0] in sections else Set(at[:1], {at[1]: entry})
            sections.add(at[0])


def _document(text: str) -> Any:
    """In which no two places are one object, as those of an alias are."""

    def unshared(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: unshared(item) for key, item in value.items()}
        return list(map(unshared, value)) if isinstance(value, list) else value

    return unshared(YamlReader(text, "").document())


def _apply(edit: Edit, document: Any) -> None:
    *above, key = edit.at
    for step in above:
        document = document[step]
    if isinstance(edit, Set):
        document[key] = deepcopy(edit.value)
    elif isinstance(edit, Keep):
        document[key] = [document[key][index] for index in edit.indexes]
    else:
        document.pop(key, None)


def _write(edit: Edit, text: YamlText) -> None:
    if isinstance(edit, Set):
        text.set(edit.at, edit.value)
    elif isinstance(edit, Keep):
        text.keep(edit.at, edit.indexes)
    else:
        text.remove(edit.at)
