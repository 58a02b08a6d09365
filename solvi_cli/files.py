"""Writing files beside other processes: one writer at a time, and never half of a rewrite."""

import fcntl
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from solvi_cli.errors import Outage, SolviError

Replace = Callable[[Iterable[bytes]], None]


@contextmanager
def locked(descriptor: int) -> Iterator[None]:
    """One writer at a time, across processes. The lock dies with its holder."""
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


def is_open_at(descriptor: int, path: Path) -> bool:
    """Whether this open file still has that name."""
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def read_learned(path: Path) -> bytes:
    """Empty if there is no such file yet."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise SolviError(f"{path}: {error.strerror}") from None


@contextmanager
def rewriting(path: Path, mode: int = 0o600) -> Iterator[tuple[bytes, Replace]]:
    """The file's content and a way to replace it once, with other writers held off meanwhile."""
    path = path.resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        while True:
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT, mode)
            with open(descriptor, "rb") as file, locked(descriptor):
                # The writer that this one waited for may have put a new file in its place.
                if is_open_at(descriptor, path):
                    yield file.read(), partial(_replace, path)
                    return
    except OSError as error:
        raise Outage(f"cannot write {path}: {error.strerror}; it is left as it was") from None


def _replace(path: Path, pieces: Iterable[bytes]) -> None:
    draft = path.with_name(f".{path.name}.new")
    try:
        with draft.open("wb") as file:
            draft.chmod(stat.S_IMODE(path.stat().st_mode))
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    draft.replace(path)
