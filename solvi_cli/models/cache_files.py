"""How a cache's entries lie on disk. docs/cache.md describes both formats for users.

Entries are lines of JSON, in files named by the first digits of their keys. A full file passes
new entries on to a file with one digit more, so a look-up reads little however large the cache.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from solvi_cli.files import locked, write_all
from solvi_cli.models.reply import Reply
from solvi_cli.values.jsontext import dumps, loads

FORMAT = 2
KEY_DIGITS = 32  # as in a trace
_FOLDER = "v2"
_FULL_BYTES = 128 << 10
_NAME_DIGITS = range(2, 7)


class Entry(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    version: int
    key: str
    source: str = ""  # a digest of the server's address or of the function's code
    row: str = ""  # a digest of the input that the request was made for
    reply: Reply

    def line(self) -> bytes:
        return dumps(self) + b"\n"


def parse_entry(line: bytes) -> Entry | None:
    """A damaged entry, or one of an unknown version, is as good as none."""
    try:
        entry = msgspec.convert(loads(line), Entry)
    except (ValueError, RecursionError):
        return None
    return entry if entry.version in (1, FORMAT) else None


def find_entries(folder: Path, key: str) -> Iterator[Entry]:
    """The format 2 entries with this key."""
    wanted = b'"key":"%b"' % key.encode()
    for path in _files_for(folder, key):
        if (content := _read(path)) is None:
            return
        at = content.find(wanted)
        while at >= 0:
            start, end = content.rfind(b"\n", 0, at) + 1, content.find(b"\n", at) + 1
            end = end or len(content)
            if entry := parse_entry(content[start:end]):
                yield entry
            at = content.find(wanted, end)


def find_format_1_entry(folder: Path, key: str) -> Entry | None:
    content = _read(f"{folder}/{key[:2]}/{key}.json")
    entry = parse_entry(content) if content else None
    return entry if entry and entry.key == key else None


def add_entry(folder: Path, entry: Entry) -> None:
    line = entry.line()
    *preferred, last = _files_for(folder, entry.key)
    for path in preferred:
        if append_line(path, line, _FULL_BYTES):
            return
    append_line(last, line)


def append_line(path: str, line: bytes, limit: float = float("inf")) -> bool:
    """Beside other processes. False if the file would pass `limit`."""
    while True:
        descriptor = open_to_append(path)
        try:
            with locked(descriptor):
                status = os.fstat(descriptor)
                if not status.st_nlink:  # an erasure replaced the file while we waited
                    continue
                if status.st_size + len(line) > limit:
                    return False
                torn = status.st_size and os.pread(descriptor, 1, status.st_size - 1) != b"\n"
                write_all(descriptor, b"\n" + line if torn else line)
                return True
        finally:
            os.close(descriptor)


def open_to_append(path: str) -> int:
    """The file and its folder are created if need be."""
    while True:
        try:
            return os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(os.path.realpath(path)), exist_ok=True)


def format_2_files(folder: Path, start: str = "") -> list[Path]:
    """Those for keys that start so, the first to be filled first."""
    return sorted(folder.glob(f"{_FOLDER}/{start or '[0-9a-f]'}*.json"))


def format_1_files(folder: Path, start: str = "[0-9a-f][0-9a-f]") -> Iterator[Path]:
    """With the drafts that a killed writer left."""
    return (path for path in folder.glob(f"{start}/*") if path.suffix in (".json", ".tmp"))


def _files_for(folder: Path, key: str) -> Iterator[str]:
    return (f"{folder}/{_FOLDER}/{key[:digits]}.json" for digits in _NAME_DIGITS)


def _read(path: str) -> bytes | None:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return None
