"""Appending to a trace, beside other processes and after crashes."""

import mmap
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

from solvi_cli.errors import Outage, SolviError
from solvi_cli.files import locked, write_all
from solvi_cli.trace import chain
from solvi_cli.trace.records import FORMAT, Header
from solvi_cli.values.jsontext import dumps, loads

_OWNER_ONLY = 0o600
_WORTH_A_VIEW = 4096  # bytes; a shorter record is quicker to copy
_NO_SUCH_LINE = b"f" * 64
_NEW_CHAIN = re.compile(rb'\n%b"kind":"run","format":\d+,"after":null' % chain.LINE_START.pattern)


class TraceWriter:
    """One run: a header, the records, and a closing line. For one thread at a time."""

    def __init__(self, path: Path, header: Header) -> None:
        if path.is_dir():
            raise SolviError(f"{path} is a folder; give the trace a file name")
        if path.exists() and not path.is_file():
            raise Outage(f"cannot keep a trace in {path}: not a regular file; try --no-trace")
        self.path = path
        self.warnings: list[str] = []
        self._run_key = b'"run":"%b",' % os.urandom(5).hex().encode()
        self._previous = b""
        self._size = -1  # as this writer left the file; another size means that others wrote
        self._records = 0
        with self._as_outage():
            self._refuse_other_files()
            path.parent.mkdir(parents=True, exist_ok=True)
            self._head = os.open(chain.head_path(path), os.O_RDWR | os.O_CREAT, _OWNER_ONLY)
            with locked(self._head):
                if not path.exists():
                    self._move_head(chain.NOTHING_YET)
                self._file = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, _OWNER_ONLY)
                repairs = self._catch_up()
                opening = {
                    "kind": "run",
                    "format": FORMAT,
                    "after": self._previous.decode() or None,
                }
                self._write([dumps({**opening, "time": now(), **header}), *repairs])

    def append(self, records: Sequence[bytes]) -> list[bytes]:
        """Write JSON objects as the next lines, and give their hashes."""
        with self._as_outage(), locked(self._head):
            if repairs := self._catch_up():
                self._write(repairs)
            hashes = self._write(records)
        self._records += len(records)
        return hashes

    def append_record(self, record: Mapping[str, Any]) -> str:
        """Write one encoded record. Any but a decision has `kind` as its first key."""
        return self.append([dumps(record)])[0].decode()

    def close(self) -> None:
        try:
            self.append_record({"kind": "end", "time": now(), "records": self._records})
            with self._as_outage():
                os.fsync(self._file)
        finally:
            os.close(self._file)
            os.close(self._head)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _write(self, records: Sequence[bytes]) -> list[bytes]:
        previous, run_key, hashes, pieces = self._previous, self._run_key, [], list[Any]()
        for record in records:
            keys = record[1:] if len(record) < _WORTH_A_VIEW else memoryview(record)[1:]
            previous = chain.link(previous + run_key, keys)
            hashes.append(previous)
            pieces += (chain.OPENING, previous, b'",', run_key, keys, b"\n")
        data = b"".join(pieces)
        try:
            write_all(self._file, data)
        except OSError:
            with suppress(OSError):  # failing that, the next writer sets the torn line aside
                os.ftruncate(self._file, self._size)
            raise
        self._previous = previous
        self._size += len(data)
        self._move_head(previous)
        return hashes

    def _move_head(self, line_hash: bytes) -> None:
        os.pwrite(self._head, line_hash + b"\n", 0)

    def _catch_up(self) -> list[bytes]:
        """Find the line to link to, if others wrote. Gives the records of any repair made."""
        if os.fstat(self._file).st_size == self._size:
            return []
        repairs = self._finish_last_line()
        head = os.pread(self._head, 64, 0)
        with self._contents() as data:
            start = max(data.rfind(b"\n" + chain.OPENING) + 1, data.find(chain.OPENING, 0, 12))
            last = data[start : start + 2 * chain.KEYS_START]
            self._previous, size = last[chain.HASH], len(data)
            found = data.rfind(chain.OPENING + head)
            # A head says nothing about a trace that `cat` put after the line that it names.
            if not head or (0 <= found < start and _NEW_CHAIN.search(data, found)):
                closed = not last or chain.is_kind(last, b"end")
                head = (self._previous or chain.NOTHING_YET) if closed else _NO_SUCH_LINE
                self._move_head(head)
                found = start if closed else -1
            if head != chain.NOTHING_YET and found < 0:
                # Linking to the line that is gone keeps the gap visible for good.
                self._previous = head
                self.warnings.append(f"{self.path} has lost lines at its end and will not verify")
        self._size = size
        return repairs

    def _finish_last_line(self) -> list[bytes]:
        with self._contents() as data:
            start = data.rfind(b"\n") + 1
            tail = data[start:]
        if not tail:
            return []
        with suppress(ValueError):
            if not tail.strip() or (tail.startswith(chain.OPENING) and loads(tail)):
                write_all(self._file, b"\n")  # whole but for its line end
                return []
        aside = Path(f"{self.path}.torn")
        with open(
            os.open(aside, os.O_WRONLY | os.O_APPEND | os.O_CREAT, _OWNER_ONLY), "ab"
        ) as file:
            file.write(tail + b"\n")
        os.ftruncate(self._file, start)
        self.warnings.append(f"{self.path} ended in a torn line, which is now in {aside}")
        repair = {"kind": "repair", "torn_bytes": len(tail), "sha256": sha256(tail).hexdigest()}
        return [dumps(repair)]

    def _refuse_other_files(self) -> None:
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            start = file.read(4096).removeprefix(b"\xef\xbb\xbf").lstrip()
            torn = b"\n" not in start and chain.OPENING.startswith(start[: len(chain.OPENING)])
            if not torn and not chain.LINE_START.match(start):
                raise SolviError(f"{self.path} is not a trace; name another file with --trace")

    @contextmanager
    def _contents(self) -> Iterator[bytes | mmap.mmap]:
        if os.fstat(self._file).st_size == 0:
            yield b""
        else:
            with mmap.mmap(self._file, 0, access=mmap.ACCESS_READ) as data:
                yield data

    @contextmanager
    def _as_outage(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Outage(
                f"cannot write the trace {self.path}: {error.strerror}; "
                "mend that, then go on with --resume"
            ) from None


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
