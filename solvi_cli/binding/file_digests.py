"""Digests of data files and folders, for telling later whether they have changed.

A path that ends in `/*` or `/*.json` stands for the names in a folder, not for their content.
"""

import os
from collections.abc import Iterator
from hashlib import file_digest, sha256

ABSENT = "absent"
_SMALL_BYTES = 4 << 20
_SAMPLE_BYTES = 64 << 10
_FEW_FILES = 256


def content_digest(path: str) -> str:
    """The same wherever the files are copied to."""
    return _digest(path, quick=False)


def quick_digest(path: str) -> str:
    """Goes by sizes and times where there is much to read, so a huge database costs little."""
    return _digest(path, quick=True)


def visible_names(folder: str) -> list[str]:
    """Sorted, and none if it is no folder. Hidden files are left out, as they often hold keys."""
    try:
        return sorted(n for n in os.listdir(folder) if n[0] != "." and n != "__pycache__")
    except OSError:
        return []


def files_under(folder: str) -> Iterator[str]:
    for name in visible_names(folder):
        path = os.path.join(folder, name)
        if os.path.isfile(path):
            yield path
        elif not os.path.islink(path):  # which could lead in a circle
            yield from files_under(path)


def _digest(path: str, quick: bool) -> str:
    folder, name = os.path.split(path)
    parts: list[object]
    if name.startswith("*"):
        parts = [found for found in visible_names(folder) if found.endswith(name[1:])]
    elif os.path.isdir(path):
        files = list(files_under(path))
        many = quick and len(files) > _FEW_FILES
        parts = [(f[len(path) :], _size_and_time(f) if many else _digest(f, quick)) for f in files]
    elif os.path.isfile(path):
        parts = [_file_digest(path, quick)]
        if os.path.isfile(log := f"{path}-wal") and os.path.getsize(log):  # SQLite's recent writes
            parts.append(_file_digest(log, quick))
        if os.path.isfile(log := f"{path}.wal"):  # and DuckDB's
            parts.append(_file_digest(log, quick))
    else:
        return ABSENT
    return sha256(ascii(parts).encode()).hexdigest()[:16]


def _file_digest(path: str, quick: bool) -> str:
    try:
        with open(path, "rb") as file:
            if not quick or os.fstat(file.fileno()).st_size <= _SMALL_BYTES:
                return file_digest(file, "sha256").hexdigest()
            start = file.read(_SAMPLE_BYTES)
            file.seek(-_SAMPLE_BYTES, os.SEEK_END)
            return _size_and_time(path) + sha256(start + file.read()).hexdigest()
    except OSError:
        return "unreadable"


def _size_and_time(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return ABSENT
    return f"{status.st_size} {status.st_mtime_ns}"
