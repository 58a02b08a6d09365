"""The data files that a spec's decisions rest on, gathered as its code runs."""

import os
import threading
from collections.abc import Container, Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from solvi_cli.binding import file_watch
from solvi_cli.binding.file_digests import ABSENT, quick_digest
from solvi_cli.binding.user_code import is_library
from solvi_cli.values.objects import fields_of

# Each file's digest as it was read, by absolute path. None: the code itself writes to the file.
Reads = dict[str, str | None]

# The paths that the row under way names. They concern that row alone.
row_paths: ContextVar[tuple[str, ...]] = ContextVar("row_paths", default=())

_NEVER_DATA = ("/proc/", "/sys/", "/dev/")
_MOSTLY_THE_SYSTEMS = ("/etc/", "/usr/", "/run/", "/var/run/", "/System/")


class DataReads:
    """Make it before the spec loads, since modules read files as they are imported."""

    def __init__(self) -> None:
        self.databases: set[str] = set()  # those that our SQL functions queried
        self.has_new = False  # whether `take` may have anything to give
        self._seen: Reads = {}
        self._new: Reads = {}
        self._listed: set[str] = set()
        self._lock = threading.RLock()
        file_watch.listen(self._notice)

    def close(self) -> None:
        file_watch.stop_listening(self._notice)

    def take(self, folder: str, words: Container[str]) -> Reads:
        """What was read since the last call. `folder` is the spec's, and `words` are its text's."""
        with self._lock:
            for listed in self._listed:
                for pattern in self._patterns(listed, folder):
                    self._read(pattern)
            new, self._new, self._listed = self._new, {}, set()
            self.has_new = False
            reads: Reads = {}
            for path, digest in new.items():
                name = os.path.basename(path)
                if digest is None and os.path.basename(os.path.dirname(path)) in words:
                    self._written_in(os.path.dirname(path), reads)
                if digest is None and path not in self._seen and name not in words:
                    continue  # an output that nothing takes for data
                if digest != ABSENT and name[:1] != "*" and not os.path.exists(path):
                    self._seen.pop(path, None)  # a temporary file
                elif name in words or not _is_the_systems(path, folder):
                    reads[path] = digest
            return reads

    def _notice(self, access: file_watch.Access, path: str, by_user: bool) -> None:
        if not by_user or is_library(path) or path.startswith(_NEVER_DATA):
            return
        if os.path.basename(path).startswith("."):  # such as `.env`: a new key changes no decision
            return
        with self._lock:
            self.has_new = True
            if any(is_within(path, own) for own in row_paths.get()):
                if access == "write":
                    self._seen[path] = self._new[path] = None
            elif access == "list":
                self._listed.add(path)
            elif access != "write":
                self._read(path)
                self.databases.update([path] if access == "query" else [])
            elif self._seen.get(path, ABSENT) is not None:
                self._new[path] = None
                if path in self._seen:
                    self._seen[path] = None

    def _written_in(self, folder: str, reads: Reads) -> None:
        """New names in a folder of outputs are no change, unless the code lists them."""
        if (names := f"{folder}/*") not in self._seen:
            self._seen[names] = reads[names] = None

    def _read(self, path: str) -> None:
        if path not in self._seen and not os.path.isdir(path):
            self._seen[path] = self._new[path] = quick_digest(path)

    def _patterns(self, listed: str, folder: str) -> list[str]:
        """Traces and results land in two folders, so there only the kinds of file read count."""
        kinds = set()
        if listed in (folder, os.getcwd()):
            read = (path for path in self._seen if os.path.dirname(path) == listed)
            kinds = {os.path.splitext(path)[1] for path in read} - {".py", ""}
        return [f"{listed}/*{kind}" for kind in kinds or [""]]


def paths_in(values: Iterable[Any]) -> Iterator[str]:
    """Every Path among these values, at any depth, as an absolute path."""
    for value in values:
        if isinstance(value, Path):
            yield os.path.abspath(value)
        elif isinstance(value, list | tuple | set | frozenset):
            yield from paths_in(value)
        elif fields := value if isinstance(value, dict) else fields_of(value):
            yield from paths_in(fields.values())


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + os.sep)


def _is_the_systems(path: str, folder: str) -> bool:
    return path.startswith(_MOSTLY_THE_SYSTEMS) and not is_within(path, folder)
