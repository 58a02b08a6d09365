"""Writing files beside other processes: one writer at a time, and never half of a rewrite."""

import fcntl
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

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
    written = os.write(descriptor, data)
    while written < len(data):
        written += os.write(descriptor, memoryview(data)[written:])


def read_learned(path: Path) -> bytes:
    """Empty if there is no such file yet."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise SolviError(f"{path}: {error.strerror}") from None


@contextmanager
def exclusively(path: Path, mode: int = 0o600) -> Iterator[BinaryIO]:
    """The file of that name, created if need be, with others who ask for it held off."""
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, mode)
        with open(descriptor, "rb") as file, locked(descriptor):
            # The holder that this one waited for may have put a new file in its place.
            if is_open_at(descriptor, path):
                yield file
                return


@contextmanager
def rewriting(path: Path, mode: int = 0o600) -> Iterator[tuple[bytes, Replace]]:
    """The file's content and a way to replace it once, with other writers held off meanwhile."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.new")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with exclusively(path, mode) as file:
            draft.unlink(missing_ok=True)  # one that a crash left may hold what is being erased
            yield file.read(), partial(_replace, draft, path)
    except OSError as error:
        raise Outage(f"cannot write {path}: {error.strerror}; it is left as it was") from None


def create_private(path: Path) -> BinaryIO:
    return open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb")


def put_in_place(draft: Path, path: Path) -> None:
    """Replace `path` in one step, keeping its mode and, as far as we may, its owner."""
    found = path.stat()
    with suppress(PermissionError):
        os.chown(draft, found.st_uid, found.st_gid)
    _sync(draft)
    draft.chmod(stat.S_IMODE(found.st_mode))
    draft.replace(path)
    with suppress(OSError):  # not every file system can sync a folder
        _sync(path.parent)


def _replace(draft: Path, path: Path, pieces: Iterable[bytes]) -> None:
    try:
        with create_private(draft) as file:
            file.writelines(pieces)
        put_in_place(draft, path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
