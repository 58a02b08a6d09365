"""Rewriting a trace with some of its lines erased, while others go on appending to it.

Nearly all is read and copied to a draft first. Writers are held off only while the lines that
came meanwhile are added, the erasure is recorded, and the draft takes the trace's place.
"""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from pathlib import Path
from typing import IO, NamedTuple

from solvi_cli import __version__
from solvi_cli.errors import Outage
from solvi_cli.files import create_private, exclusively, put_in_place
from solvi_cli.trace import chain
from solvi_cli.trace.head import Head, read_hash
from solvi_cli.trace.line import Line
from solvi_cli.trace.opening import is_compressed, open_trace
from solvi_cli.trace.records import Header
from solvi_cli.trace.sidecars import Sidecar
from solvi_cli.trace.times import now
from solvi_cli.trace.verification import ChainCheck, Verification
from solvi_cli.trace.writer import TraceWriter
from solvi_cli.values.jsontext import Json

_DRAFT = ".erasing"
_CHUNK = 1 << 20


class Erasable(NamedTuple):
    """A line, with what it takes to erase it."""

    line: Line
    previous: bytes  # the hash before it


class Rewrite:
    def __init__(self, path: Path, others: list[Path], headers: dict[str, Header]) -> None:
        self.path, self._target = path, path.resolve()
        self.verification = Verification()
        self._others, self._headers = others, headers
        self._draft = self._target.with_name(f".{self._target.name}{_DRAFT}")
        self._head = Head(self._target)
        self._replacements: dict[int, bytes] = {}  # by offset
        self._on_record: dict[str, str] = {}  # each erased line's hash, and how it now links
        self._copied = 0
        self._last: Line | None = None
        self._start()

    @property
    def has_other_names(self) -> bool:
        return bool(self._replacements) and self._identity.st_nlink > 1

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Holds off other erasures of this trace, and leaves no draft behind."""
        lock = Path(f"{self._draft}.lock")
        with exclusively(lock):
            try:
                self._remove_drafts()
                self._start()
                yield
            finally:
                self._remove_drafts()
                lock.unlink(missing_ok=True)

    @contextmanager
    def without_writers(self) -> Iterator[None]:
        with ExitStack() as stack:
            stack.callback(self._head.close)
            self._head.lock()
            self._head.follow_name()
            if not self._head.read():  # a rotated trace has none, and must not get one
                stack.callback(Sidecar.HEAD.of(self._target).unlink)
            self._require_same_file()
            yield

    def new_lines(self, to_the_end: bool) -> Iterator[Erasable]:
        """Those since the last call. Short of the end, one that is being written is left."""
        check = self._check
        if not (is_compressed(self.path) and check.offset):
            with open_trace(self.path) as file:
                file.seek(check.offset)
                is_done = to_the_end or is_compressed(self.path)
                previous = check.last[chain.HASH]
                for line in check.lines(file if is_done else takewhile(_is_whole, file)):
                    yield Erasable(line, previous)
                    self._last, previous = line, line.data[chain.HASH]
        if to_the_end:
            check.conclude()

    def erase(self, erasable: Erasable) -> None:
        line, previous = erasable
        self._replacements[line.offset] = erased = chain.erased(line.data)
        if line.sound:  # an edited line goes too, but `verify` must go on failing on it
            self._on_record[line.hash] = chain.hash_of(erased, previous).decode()
        if line.offset < self._copied:
            self._copied = 0

    def copy(self) -> None:
        """Bring the draft up to the lines that were read."""
        if not (self._replacements or self._check.is_torn) or self._copied == self._check.offset:
            return
        opened = self._draft.open("ab") if self._copied else create_private(self._draft)
        with opened as draft, open_trace(self.path) as source:
            source.seek(self._copied)
            for offset in sorted(at for at in self._replacements if at >= self._copied):
                _copy_up_to(offset, source, draft)
                source.readline()
                draft.write(self._replacements[offset] + b"\n")
            _copy_up_to(self._check.offset, source, draft)
            draft.flush()
            os.fsync(draft.fileno())
        self._copied = self._check.offset

    def commit(self, about: Mapping[str, Json]) -> None:
        """`about` is recorded with the erasure. A torn last line is dropped."""
        self.copy()
        if not self._copied:
            return
        self._record(about)
        head = read_hash(Sidecar.HEAD.of(self._draft)) or b""
        finished = self._compressed() if is_compressed(self.path) else self._draft
        self._require_same_file()
        put_in_place(finished, self._target)
        if self._head.read():
            self._head.move(head)
        Sidecar.OPEN.of(self._target).unlink(missing_ok=True)

    def _start(self) -> None:
        self._check = ChainCheck(self.path, self._others, self.verification, self._headers)
        self._identity = self.path.stat()

    def _require_same_file(self) -> None:
        is_same = os.path.samestat(self.path.stat(), self._identity)
        if is_same and self._last and not is_compressed(self.path):
            with self.path.open("rb") as file:
                file.seek(self._last.offset)
                is_same = self._last.data in file.readline()
        if not is_same:
            raise Outage(f"{self.path} was rotated or cut meanwhile; run this again")

    def _record(self, about: Mapping[str, Json]) -> None:
        """The draft gets the trace's sidecars, so that a writer treats it as it would the trace."""
        last = self._check.last[chain.HASH] if self.verification.ok else b""
        Sidecar.HEAD.of(self._draft).write_bytes(self._head.read() or last)
        if (safe := read_hash(Sidecar.OPEN.of(self._target))) is not None:
            Sidecar.OPEN.of(self._draft).write_bytes(safe)
        erasure = {"time": now(), **about, "lines": list(self._on_record)}
        if links := {name: link for name, link in self._on_record.items() if link != name}:
            erasure["links"] = links
        run: Header = {"trace": self._target.name, "version": __version__, "command": "erase"}
        TraceWriter(self._draft, run).close(erasure)

    def _compressed(self) -> Path:
        import gzip

        packed = Path(f"{self._draft}.gz")
        with (
            self._draft.open("rb") as plain,
            create_private(packed) as file,
            gzip.GzipFile("", "wb", 6, file) as packing,
        ):
            shutil.copyfileobj(plain, packing, _CHUNK)
        return packed

    def _remove_drafts(self) -> None:
        """Also those that a killed erasure left of a trace that has been renamed since."""
        for draft in self._target.parent.glob(f".*{_DRAFT}*"):
            name = draft.name[1:].rpartition(_DRAFT)[0]
            is_ours = name == self._target.name and draft.suffix != ".lock"
            if is_ours or not (draft.parent / name).exists():
                draft.unlink(missing_ok=True)


def _is_whole(raw: bytes) -> bool:
    return raw.endswith(b"\n")


def _copy_up_to(end: int, source: IO[bytes], draft: IO[bytes]) -> None:
    while (rest := end - source.tell()) > 0 and (chunk := source.read(min(rest, _CHUNK))):
        draft.write(chunk)
