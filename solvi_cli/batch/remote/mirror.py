"""A worker's copy of the caller's files, filled in as the spec's code opens them."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from solvi_cli.batch.remote.shared_files import Files
from solvi_cli.binding import file_watch
from solvi_cli.binding.data_reads import is_within
from solvi_cli.errors import SolviError


class Mirror:
    """Files lie under `root` at their absolute paths.

    One that has not been fetched is an unreadable placeholder, so that listings come out the same.
    """

    def __init__(self, files: Files, fetch: Callable[[str], Files], inside: str) -> None:
        self._directory = TemporaryDirectory(dir=inside)
        self.root = os.path.realpath(self._directory.name)
        self.failure: SolviError | None = None  # the spec's code may have swallowed it
        self._fetch = fetch
        self._settled: set[str] = set()  # needs no fetch
        self._lock = threading.RLock()
        self._filling = False
        self._loop_thread = threading.get_ident()
        self._fill(files)
        file_watch.listen(self._before_open)

    def close(self) -> None:
        file_watch.stop_listening(self._before_open)
        self._directory.cleanup()

    def _before_open(self, access: file_watch.Access, local: str, by_user: bool) -> None:
        if not is_within(local, self.root) or "__pycache__" in local:
            return
        # A fetch needs the worker's event loop, which may need Python's import lock.
        if threading.get_ident() == self._loop_thread or (access == "list" and not by_user):
            return
        with self._lock:
            path = local.removeprefix(self.root) or os.sep
            if self._filling or path in self._settled:
                return
            try:
                self._fill(self._fetch(path))
            except SolviError as error:
                self.failure = self.failure or error
                raise
            self._settled.add(path)

    def _fill(self, files: Files) -> None:
        self._filling = True
        try:
            for path, copy in files.items():
                local = Path(self.root + path)
                (local.parent if copy else local).mkdir(parents=True, exist_ok=True)
                if copy is None or path in self._settled:
                    continue
                local.unlink(missing_ok=True)
                local.write_bytes(copy.content or b"")
                os.truncate(local, copy.size if copy.content is None else len(copy.content))
                os.utime(local, ns=(copy.modified_ns, copy.modified_ns))
                local.chmod(0 if copy.content is None else copy.mode)
                if copy.content is not None:
                    self._settled.add(path)
        finally:
            self._filling = False


class WorkingDirectory:
    """A process has only one, so the chunks of runs that need different ones take turns."""

    def __init__(self) -> None:
        self._queue = threading.Lock()
        self._changed = threading.Condition()
        self._users = 0
        self._current = self._original = ""

    @contextmanager
    def changed_to(self, folder: str) -> Iterator[None]:
        with self._queue, self._changed:
            self._changed.wait_for(lambda: not self._users or self._current == folder)
            if not self._users:
                self._original, self._current = os.getcwd(), folder
                os.chdir(folder)
            self._users += 1
        try:
            yield
        finally:
            with self._changed:
                self._users -= 1
                if not self._users:
                    os.chdir(self._original)
                    self._changed.notify_all()
