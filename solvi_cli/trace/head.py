"""A trace's head file: the hash of the last line written, and the lock of all who write."""

import fcntl
import os
from pathlib import Path

from solvi_cli.files import is_open_at
from solvi_cli.trace.sidecars import OWNER_ONLY, Sidecar


class Head:
    def __init__(self, trace: Path) -> None:
        self._trace = trace
        self._descriptor = -1

    def lock(self) -> None:
        if self._descriptor < 0:
            self._trace.parent.mkdir(parents=True, exist_ok=True)
            self._descriptor = os.open(
                Sidecar.HEAD.of(self._trace), os.O_RDWR | os.O_CREAT, OWNER_ONLY
            )
        fcntl.flock(self._descriptor, fcntl.LOCK_EX)

    def follow_name(self) -> None:
        """With the lock held: if the file was moved or deleted, lock the one that others will."""
        while not is_open_at(self._descriptor, Sidecar.HEAD.of(self._trace)):
            self.close()
            self.lock()

    def unlock(self) -> None:
        if self._descriptor >= 0:
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)

    def read(self) -> bytes:
        return os.pread(self._descriptor, 64, 0).strip(b"\0")

    def move(self, line_hash: bytes) -> None:
        os.pwrite(self._descriptor, line_hash + b"\n", 0)


def read_hash(path: Path) -> bytes | None:
    """The hash in a sidecar: None without the file, and empty if a power cut left none in it."""
    try:
        return path.read_bytes().strip(b"\0 \r\n")
    except (FileNotFoundError, NotADirectoryError):
        return None
