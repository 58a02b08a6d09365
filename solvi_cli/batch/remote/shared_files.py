"""The caller's files, as it offers them to workers that lack its disk. `mirror.py` takes them."""

import os
import stat
from collections import deque
from collections.abc import Iterable
from pathlib import Path

import msgspec

from solvi_cli.binding.data_reads import is_within
from solvi_cli.binding.file_digests import files_under, visible_names
from solvi_cli.errors import SolviError
from solvi_cli.spec.data import names_in
from solvi_cli.spec.loader import Spec

MAX_SENT_BYTES = 512 << 20
_MAX_LISTED = 10_000


class FileCopy(msgspec.Struct, frozen=True):
    size: int
    modified_ns: int
    mode: int
    content: bytes | None = None  # None until a worker asks for it


# By absolute path. None stands for a folder.
Files = dict[str, FileCopy | None]


class SharedFiles:
    """Hidden files such as `.env` stay behind, since they tend to hold keys."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._folder = str(spec.linker.folder)
        self._sent: dict[str, int] = {}  # sizes
        starts = {*spec.linker.originals.folders, os.getcwd()}
        names = names_in(spec)
        above = map(str, spec.linker.folder.parents[:2] if names.climbs else ())
        # A path that is written out in full means the worker's own disk.
        self._named = set(names.paths([*starts, *above], absolute=False))
        self._offered = [*sorted(filter(os.path.isdir, self._named)), *starts]

    def at_start(self) -> Files:
        """The spec, its code and the files that they name, and the names of the files near them."""
        linker = self._spec.linker
        folders = linker.originals.folders
        own = [file for file in linker.originals.files if any(map(file.is_relative_to, folders))]
        own += map(Path, linker.learned_files.stamps)
        files = self._with_content({*map(str, own), *filter(self._may_send, self._named)})
        # A folder that is named, but none of its files, may be handed whole to native code.
        for folder in filter(os.path.isdir, self._named - set(map(os.path.dirname, self._named))):
            if not is_within(self._folder, folder) and self._fits(
                inside := set(files_under(folder))
            ):
                files |= self._with_content(inside)
        return _listing(self._offered, _MAX_LISTED) | files

    def fetch(self, path: str) -> Files:
        """A file's content or a folder's names, for a worker that is about to open it."""
        if not os.path.exists(path) or os.path.basename(path).startswith(".env"):
            return {}
        if is_within(self._folder, path) and path not in self._offered:  # on the way to the spec
            return _listing([path], limit=0)
        if not (self._may_send(path) and any(is_within(path, top) for top in self._offered)):
            raise SolviError(
                f"the spec's code reads {path}, which is hidden or far from the spec, and is not "
                "sent to workers; move it beside the spec, or name it by a path that they can read"
            )
        return _listing([path], limit=0) if os.path.isdir(path) else self._with_content([path])

    def _may_send(self, path: str) -> bool:
        steps = Path(os.path.relpath(path, self._folder)).parts
        return not any(step.startswith(".") and step != ".." for step in steps)

    def _fits(self, paths: Iterable[str]) -> bool:
        sizes = self._sent | {path: os.path.getsize(path) for path in paths}
        return sum(sizes.values()) <= MAX_SENT_BYTES

    def _with_content(self, paths: Iterable[str]) -> Files:
        with_logs = (path + log for path in paths for log in ("", "-wal", ".wal"))  # of databases
        files = list(filter(os.path.isfile, with_logs))
        if not self._fits(files):
            largest = os.path.basename(max(files, key=os.path.getsize))
            raise SolviError(
                f"the spec's files come to over {MAX_SENT_BYTES >> 20} MiB, too much to send; put "
                f"{largest} where the workers can read it, and name it by its absolute path"
            )
        self._sent.update((path, os.path.getsize(path)) for path in files)
        return {path: _copy(os.stat(path), Path(path).read_bytes()) for path in files}


def _listing(folders: list[str], limit: int) -> Files:
    """What these folders hold, and as much of what lies below as `limit` allows, nearest first."""
    files: Files = dict.fromkeys(folders)
    waiting = deque(folders)
    while waiting and (waiting[0] in folders or len(files) < limit):
        folder = waiting.popleft()
        for path in (os.path.join(folder, name) for name in visible_names(folder)):
            if os.path.isfile(path):
                files[path] = _copy(os.stat(path))
            elif os.path.isdir(path) and path not in files:
                files[path] = None
                waiting.append(path)
    return files


def _copy(status: os.stat_result, content: bytes | None = None) -> FileCopy:
    return FileCopy(status.st_size, status.st_mtime_ns, stat.S_IMODE(status.st_mode), content)
