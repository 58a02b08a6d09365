"""The rows that are being decided for a trace, so that an erasure can wait for their records.

Each holds a lock on one byte of an empty sidecar: the byte whose offset is the time it began. The
system drops the locks of a process that is killed.
"""

import fcntl
import os
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from solvi_cli.files import is_open_at
from solvi_cli.trace.sidecars import OWNER_ONLY, Sidecar
from solvi_cli.waiting.forks import reset_now_and_after_fork

_POLL_SECONDS = 0.05
_TICK = 100_000_000  # nanoseconds. Rows that begin in one share a lock, as each slows the next.


class RowsInFlight:
    """Get it from `rows_in_flight`: closing a second descriptor would drop this one's locks."""

    def __init__(self, sidecar: Path) -> None:
        self._path = sidecar
        reset_now_and_after_fork(self)

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._began = Counter[int]()
        self._descriptor = -1

    def begin(self) -> int:
        """Gives what `end` takes. A disk that fails is left for the trace's writer to report."""
        with self._lock:
            began = time.time_ns() // _TICK * _TICK
            self._began[began] += 1
            if self._began[began] == 1:
                with suppress(OSError):
                    self._hold(began)
            return began

    def end(self, began: int) -> None:
        with self._lock, suppress(OSError):
            self._began[began] -= 1
            if self._began[began] > 0:
                return
            del self._began[began]
            if self._descriptor < 0:
                return
            if self._began:
                fcntl.lockf(self._descriptor, fcntl.LOCK_UN, 1, began)
                return
            descriptor, self._descriptor = self._descriptor, -1
            with open(descriptor, "wb") as file:  # closing it drops the last lock
                if _is_free(file.fileno(), before=0):
                    self._path.unlink()

    @contextmanager
    def holding(self) -> Iterator[None]:
        """For one row, until its record is written."""
        began = self.begin()
        try:
            yield
        finally:
            self.end(began)

    def _hold(self, began: int) -> None:
        while self._descriptor < 0:
            self._descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, OWNER_ONLY)
            fcntl.lockf(self._descriptor, fcntl.LOCK_SH, 1, began)
            if is_open_at(self._descriptor, self._path):
                return
            os.close(self._descriptor)  # another process's last row has just removed it
            self._descriptor = -1
        fcntl.lockf(self._descriptor, fcntl.LOCK_SH, 1, began)


_of_sidecar = cache(RowsInFlight)


def rows_in_flight(trace: Path) -> RowsInFlight:
    return _of_sidecar(Sidecar.DECIDING.of(trace.resolve()))


def wait_for_rows(traces: list[Path], seconds: float) -> list[Path]:
    """Until other processes' rows that began before now have ended. Gives where some have not."""
    now, deadline = time.time_ns(), time.monotonic() + seconds
    while True:
        busy = [trace for trace in traces if _has_rows(trace, now)]
        if not busy or time.monotonic() >= deadline:
            return busy
        time.sleep(_POLL_SECONDS)


def _has_rows(trace: Path, before: int) -> bool:
    with suppress(FileNotFoundError), Sidecar.DECIDING.of(trace).open("r+b") as file:
        return not _is_free(file.fileno(), before)
    return False


def _is_free(descriptor: int, before: int) -> bool:
    """Locks the bytes up to there, or with 0 all of them, until the file is closed."""
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, before)
    except (BlockingIOError, PermissionError):
        return False
    return True
