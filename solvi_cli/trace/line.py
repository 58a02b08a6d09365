"""One line of a trace, as code outside this package sees it."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from solvi_cli.errors import SolviError
from solvi_cli.trace import chain
from solvi_cli.trace.long_texts import read_record
from solvi_cli.trace.records import FORMAT, Header
from solvi_cli.values.jsontext import Json, dumps
from solvi_cli.values.sharing import is_plain_json

ATTACHMENTS_KEY = b'"attachments":['


class Position(msgspec.Struct, frozen=True, gc=False):
    """Where a line is in its trace. An erasure changes offsets, but no line's hash."""

    offset: int
    hash: str


class Line(msgspec.Struct, gc=False):
    """It is parsed only by `record`, so passing over lines is quick."""

    data: bytes  # without the line end; only this package looks inside
    kind: str  # "decision", "correction", "erased", "erasure", "run", "end" or "repair"
    offset: int
    sound: bool  # its hash follows from the line before it

    @property
    def hash(self) -> str:
        return self.data[chain.HASH].decode(errors="replace")

    @property
    def run(self) -> str:
        return self.data[chain.RUN].decode(errors="replace")

    @property
    def position(self) -> Position:
        return Position(self.offset, self.hash)

    def record(self) -> Json:
        """Raises ValueError if the line is damaged."""
        return read_record(self.data)

    def ends_with(self, keys: Mapping[str, object]) -> bool:
        """Whether the record's last keys are these, with the same values in the same order."""
        return self.data.endswith(dumps(keys).replace(b"{", b",", 1))

    def is_plain(self) -> bool:
        """Whether its values need no decoding, and none is a connection string."""
        return self.sound and is_plain_json(self.data)

    def mentions(self, text: str) -> bool:
        """Whether `text` is anywhere in it, in any case of the ASCII letters."""
        return dumps(text)[1:-1].lower() in self.data[chain.KEYS_START :].lower()


def line_after(previous: bytes, data: bytes, offset: int) -> Line:
    """The line `data`, checked against the hash of the line before it."""
    kind = chain.kind_of(data)
    if kind == "run" and b'"after":null' in data[: 2 * chain.KEYS_START]:
        previous = b""
    sound = chain.follows(data, previous) or chain.is_erased_in_format_1(data)
    return Line(data, kind, offset, sound)


def read_header(line: Line, trace: Path) -> Header:
    header: Header = line.record()
    if header.get("format") not in range(1, FORMAT + 1):
        raise SolviError(
            f"{trace}: a run has trace format {header.get('format')}, "
            f"and this release reads formats up to {FORMAT}; upgrade solvi-cli"
        )
    header["read_from"] = str(trace)
    return header
