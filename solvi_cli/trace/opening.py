"""Opening a trace to read it, whether it is plain or compressed."""

import mmap
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from solvi_cli.errors import SolviError
from solvi_cli.trace import chain
from solvi_cli.values.jsontext import dumps

Contents = bytes | mmap.mmap


def is_compressed(path: Path) -> bool:
    return path.suffix == ".gz"


@contextmanager
def open_trace(path: Path) -> Iterator[IO[bytes]]:
    if not is_compressed(path):
        with path.open("rb", buffering=1 << 18) as file:
            yield file
        return
    import gzip
    import io
    import zlib

    try:
        with gzip.open(path) as unzipped:
            yield io.BufferedReader(cast(io.RawIOBase, unzipped), 1 << 18)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise SolviError(f"{path}: this is not a whole gzip file ({error})") from None


@contextmanager
def mapped(descriptor: int) -> Iterator[Contents]:
    size = os.fstat(descriptor).st_size
    if size == 0:
        yield b""
    else:
        with mmap.mmap(descriptor, size, access=mmap.ACCESS_READ) as data:
            yield data


def start_of(path: Path) -> bytes:
    """The first bytes of a trace's first line. Empty for any other file, and for a pipe."""
    try:
        if not path.is_file():
            return b""
        with open_trace(path) as file:
            start = file.read(512).removeprefix(chain.BOM).lstrip().partition(b"\n")[0]
    except (OSError, SolviError):
        return b""
    return start if chain.LINE_START.match(start) else b""


def is_trace(path: Path) -> bool:
    return bool(start_of(path))


def first_hash(path: Path) -> str:
    """It outlasts a new name, compression and erasure. Empty for a file that is no trace."""
    return start_of(path)[chain.HASH].decode()


def was_written_as(path: Path, name: str) -> bool:
    """Whether the trace had this file name when its first run began."""
    return b'"trace":%b,' % dumps(name) in start_of(path)


def continued_from(path: Path) -> bytes:
    """The last hash of the trace that had this one's name before it, if there was one."""
    found = re.search(rb'"continues":"([0-9a-f]{64})"', start_of(path))
    return found[1] if found else b""


def started_at(path: Path) -> bytes:
    """The time of a trace's first run, or nothing if it cannot be told."""
    found = re.search(rb'"time":"([^"]*)', start_of(path))
    return found[1] if found else b""
