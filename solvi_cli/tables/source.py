"""Where rows come from: a file or stdin, its format, and its text."""

import codecs
import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from solvi_cli.errors import SolviError
from solvi_cli.tables.row import ReadOptions

STDIN = Path("-")
_DESCRIPTORS = Path("/proc/self/fd")
_PIECE_BYTES = 1 << 15
_FORMATS = {
    **{f".{name}": name for name in ("json", "jsonl", "yaml", "csv", "tsv", "xlsx", "parquet")},
    "": "jsonl",  # a pipe, such as <(jq ...)
    ".ndjson": "jsonl",
    ".yml": "yaml",
    ".txt": "tsv",  # Excel's "Unicode Text"
    ".xlsm": "xlsx",
}


class Source:
    def __init__(self, path: Path, reading: ReadOptions) -> None:
        self.path, self._encoding = path, reading.encoding
        self.name = "stdin" if path == STDIN else str(path)
        self.is_compressed = path.suffix.lower() == ".gz"
        ending = (Path(path.stem) if self.is_compressed else path).suffix.lower()
        is_folder = path != STDIN and path.is_dir()
        self.format = "folder" if is_folder else reading.format or _FORMATS.get(ending)

    @property
    def can_reread(self) -> bool:
        return self.path != STDIN and self.path.is_file()

    @contextmanager
    def on_disk(self) -> Iterator[None]:
        """Meanwhile, what a pipe held can be read any number of times."""
        if self.can_reread:
            yield
            return
        import shutil
        import tempfile

        # The copy is not masked, so where it can, it has no name that a kill would leave behind.
        is_nameless = _DESCRIPTORS.is_dir()
        temporary = tempfile.TemporaryFile if is_nameless else tempfile.NamedTemporaryFile
        with temporary() as copy, self._bytes() as pipe:
            shutil.copyfileobj(pipe, copy)
            copy.flush()
            self.path = _DESCRIPTORS / str(copy.fileno()) if is_nameless else Path(copy.name)
            yield

    @contextmanager
    def text(self) -> Iterator["io.TextIOWrapper[io.BufferedReader]"]:
        """Bytes that are not text are kept as surrogates, so that only their own row is lost."""
        with self._bytes() as raw, self._unpacked(raw) as data:
            encoding = self._encoding or json.detect_encoding(data.peek(4)[:4])  # reads the BOM
            try:
                file = io.TextIOWrapper(data, encoding, "surrogateescape", newline="")
            except LookupError:
                raise SolviError(f"--encoding: '{encoding}' is unknown; try cp1252") from None
            yield file

    def pieces(self) -> Iterator[str]:
        """Its `text` as it comes. A piece never waits for more than a pipe has for now."""
        with self.text() as file:
            chunks = iter(partial(file.buffer.read1, _PIECE_BYTES), b"")
            yield from codecs.iterdecode(chunks, file.encoding, "surrogateescape")

    def _bytes(self) -> IO[bytes]:
        piped = self.path == STDIN
        return open(sys.stdin.fileno() if piped else self.path, "rb", closefd=not piped)

    @contextmanager
    def _unpacked(self, raw: IO[bytes]) -> Iterator[Any]:
        if not self.is_compressed:
            yield raw
            return
        import gzip
        import zlib

        try:
            yield gzip.GzipFile(fileobj=raw)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise SolviError(f"{self.name} is damaged or cut short: {error}") from None
