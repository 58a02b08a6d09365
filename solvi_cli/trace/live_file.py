"""The file that now has a trace's name, open for appending. Use it with `head` locked."""

import os
from contextlib import suppress
from pathlib import Path

from solvi_cli.errors import Outage, SolviError
from solvi_cli.files import is_open_at, write_all
from solvi_cli.trace import chain
from solvi_cli.trace.head import Head
from solvi_cli.trace.opening import is_compressed
from solvi_cli.trace.recovery import Recovery, Tail
from solvi_cli.trace.sidecars import OWNER_ONLY, Sidecar

_NEAR = 16_384  # bytes from the end


class LiveFile:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()  # users' code may change the working folder
        self.head = Head(self.path)
        self.previous = b""  # the hash that the next line links to
        self.first = b""  # the first line's hash, which tells one trace from another
        self._name = str(self.path)
        self._descriptor = self._inode = self._size = -1

    def is_ready(self, first: bytes) -> bool:
        """Whether this is the trace that began with `first`, and needs no `catch_up`.

        A server's workers take turns all the time, so their records are passed over here.
        """
        try:
            found = os.stat(self._name)
        except FileNotFoundError:
            return False
        if found.st_ino != self._inode or self._size < 0 or not first or first != self.first:
            return False
        head, size = self.head.read(), found.st_size
        if size <= self._size:
            return size == self._size and head == self.previous
        start = max(self._size, size - _NEAR)
        end = os.pread(self._descriptor, size - start, start)
        last = end[end.rfind(b"\n", 0, -1) + 1 :]
        is_record = last[chain.HASH] == head and chain.is_salted(last) and last.endswith(b"\n")
        if is_record and self.first in os.pread(self._descriptor, chain.KEYS_START, 0):
            self._size, self.previous = size, head
            return True
        return False

    def was_replaced(self) -> bool:
        return self._descriptor >= 0 and not is_open_at(self._descriptor, self.path)

    def catch_up(self, resuming: bool) -> Tail:
        self.head.follow_name()
        head, is_running = self.head.read() or self.previous, self._descriptor >= 0
        if is_running and not self.was_replaced():
            tail = Recovery(self.path, self._descriptor).after_others(head)
        elif not self.path.exists() or (is_running and not self.path.stat().st_size):
            self.head.move(chain.NOTHING_YET)  # first, so that it is never ahead of the new file
            self._open()
            tail = Tail(continues=head)
        else:
            refuse_other_files(self.path)
            recovery = Recovery(self.path, self._open())
            if is_running:
                tail = recovery.after_others(head)
            else:
                tail = recovery.after_start(head, resuming)
        self._size, self.previous, self.first = tail.size, tail.previous, tail.first
        if not tail.previous:
            self.head.move(chain.NOTHING_YET)
        if not is_running or not tail.size or chain.kind_of(tail.last) == "end":
            self._mark_open(is_new=not tail.size)
        return tail

    def write(self, lines: bytes, last_hash: bytes) -> None:
        try:
            write_all(self._descriptor, lines)
        except OSError:
            with suppress(OSError):  # failing that, the next writer sets the torn line aside
                os.ftruncate(self._descriptor, self._size)
            self._size = -1
            raise
        self.previous, self.first = last_hash, self.first or lines[chain.HASH]
        self._size += len(lines)
        self.head.move(last_hash)

    def start_sync(self, size: int) -> None:
        """Have the last bytes go to the disk meanwhile, so that `sync` need not wait for them."""
        if hasattr(os, "posix_fadvise"):
            os.posix_fadvise(self._descriptor, self._size - size, size, os.POSIX_FADV_DONTNEED)

    def finish_moved_file(self, line: bytes) -> None:
        """Only the last to write to a file that was moved away can tell that it is whole."""
        found = os.fstat(self._descriptor)
        if found.st_nlink and found.st_size == self._size:
            with suppress(OSError):
                write_all(self._descriptor, line)
                os.fsync(self._descriptor)

    def sync(self) -> None:
        """Call this without the lock, since it can take long."""
        os.fsync(self._descriptor)
        synced = self.previous
        self.head.lock()
        if self.is_ready(self.first) and self.previous == synced:
            Sidecar.OPEN.of(self.path).unlink(missing_ok=True)

    def close(self) -> None:
        self.head.close()
        self._close_file()

    def _open(self) -> int:
        descriptor = os.open(self.path, os.O_RDWR | os.O_APPEND | os.O_CREAT, OWNER_ONLY)
        self._close_file()
        self._descriptor, self._inode = descriptor, os.fstat(descriptor).st_ino
        return descriptor

    def _close_file(self) -> None:
        descriptor, self._descriptor, self._size = self._descriptor, -1, -1
        if descriptor >= 0:
            os.close(descriptor)

    def _mark_open(self, is_new: bool) -> None:
        flags = os.O_WRONLY | os.O_CREAT | (os.O_TRUNC if is_new else os.O_EXCL)
        marker = Sidecar.OPEN.of(self.path)
        with suppress(FileExistsError), open(os.open(marker, flags, OWNER_ONLY), "wb") as file:
            file.write((self.previous or chain.NOTHING_YET) + b"\n")


def refuse_other_files(path: Path) -> None:
    if path.is_dir():
        raise SolviError(f"{path} is a folder; give the trace a file name")
    if is_compressed(path):
        raise SolviError(f"{path}: a compressed trace can only be read; name a plain one")
    if path.exists() and not path.is_file():
        raise Outage(f"cannot keep a trace in {path}: not a regular file; try --no-trace")
    with suppress(FileNotFoundError), path.open("rb") as file:
        start = file.read(4096).removeprefix(chain.BOM).lstrip()
        if Sidecar.OPEN.of(path).exists():
            start = start.partition(b"\0")[0]  # what a power cut leaves
        is_torn = b"\n" not in start and chain.OPENING.startswith(start[: len(chain.OPENING)])
        if not is_torn and not chain.LINE_START.match(start):
            raise SolviError(f"{path} is not a trace; name another file with --trace")
