"""The data files behind a loaded spec, as digests by their paths from the spec's folder."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from solvi_cli.binding.data_reads import DataReads, Reads, is_within, paths_in
from solvi_cli.binding.file_digests import ABSENT, content_digest, quick_digest
from solvi_cli.binding.named_files import Names
from solvi_cli.values.jsontext import digest

# Marks the digest of a file that need not come along when a calibration is deployed.
_IF_PRESENT = "?"


class SpecData:
    def __init__(
        self, reads: DataReads, folder: str, code: set[str], names: Names, root: str = ""
    ) -> None:
        self.reads = reads
        self._names = names
        self._code = code
        self.folder = folder
        bases = {folder, os.getcwd(), *map(os.path.dirname, code)}  # where names may start
        self._root = root
        self._imported = self._take()  # read as the modules were imported
        self._named = set(names.data_files(bases)) - code
        probed = {f"{path}/*" for path in names.probed_folders(bases) - bases}
        unread = (self._named | probed) - self._imported.keys()
        self._at_load = {path: quick_digest(path) for path in unread} | self._imported

    def at_load(self) -> Reads:
        """The files that the spec names, those that loading it read, and its `$VARIABLES`."""
        names = sorted(self._names.settings_from_environment())
        variables: Reads = {f"${name}": variable_digest(name) for name in names}
        return self._by_name(self._at_load) | variables

    def newly_read(self) -> Reads:
        """The other files that its code has read since the last call."""
        reads = self._take().items()
        return self._by_name({p: found for p, found in reads if self._at_load.get(p, "") != found})

    def name(self, path: str) -> str:
        return os.path.relpath(path.removeprefix(self._root), self.folder.removeprefix(self._root))

    def for_calibration(self, inputs: Iterable[Mapping[str, Any]] = ()) -> dict[str, str]:
        """What to store for `changed_data`, once the labelled rows have been decided.

        `inputs` are those rows' typed inputs. The files that they name are left out, as are the
        databases that were queried: a promise is about new rows, and those change with the rows.
        """
        opened = self._imported | self._take()
        of_rows = {path for given in inputs for path in paths_in(given.values())}
        names = self._names.settings_from_environment()
        digests, variables = {}, {name: _path_of(f"${name}", self.folder) for name in names}
        for path, seen in (self._at_load | opened).items():
            is_a_rows = not of_rows.isdisjoint([path, *map(str, Path(path).parents)])
            if seen is None or path in self.reads.databases:
                continue
            if path not in self._named and (is_a_rows or path not in opened):
                continue
            found = content_digest(path) if quick_digest(path) == seen else "changed meanwhile"
            if is_within(path, self.folder):
                digests[self.name(path)] = found if path in opened else _IF_PRESENT + found
            else:  # it may move with the spec, or stay where it is
                digests[self.name(path)] = digests[path] = _IF_PRESENT + found
            for variable, start in variables.items():  # it may be pointed at other weights
                if path == start:
                    digests[f"${variable}"] = found
                elif is_within(path, start):
                    digests[f"${variable}/{os.path.relpath(path, start)}"] = _IF_PRESENT + found
        return dict(sorted(digests.items()))

    def _take(self) -> Reads:
        reads = self.reads.take(self.folder, self._names.words)
        return {path: found for path, found in reads.items() if path not in self._code}

    def _by_name(self, reads: Reads) -> Reads:
        return {self.name(path): reads[path] for path in sorted(reads)}


def variable_digest(name: str) -> str:
    """Short, so that it gives nothing away if the value is a secret after all."""
    return digest(os.environ.get(name))[:4]


def changed_data(stored: Mapping[str, str], folder: Path) -> list[str]:
    """The files that are no longer as `SpecData.for_calibration` found them."""
    changed: dict[str, str] = {}
    digests: dict[str, str] = {}
    for name, was in stored.items():
        path = _path_of(name, str(folder))
        if path not in digests:
            digests[path] = content_digest(path)
        present = os.path.exists(os.path.dirname(path)) and digests[path] != ABSENT
        if digests[path] != was.removeprefix(_IF_PRESENT) and (present or was[0] != _IF_PRESENT):
            changed.setdefault(path, name)
    return list(changed.values())


def _path_of(name: str, folder: str) -> str:
    """A name may start with a `$VARIABLE`, whose path may be from the working folder."""
    first, *rest = name.split("/")
    if first.startswith("$") and (value := os.environ.get(first[1:])):
        name = os.path.join(os.path.expanduser(value), *rest)
        if os.path.exists(name):
            return os.path.abspath(name)
    return os.path.normpath(os.path.join(folder, name))
