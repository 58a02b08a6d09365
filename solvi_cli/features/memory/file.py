"""A memory's file: JSON Lines, a header and then the cases."""

import re
import struct
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, Literal

import msgspec

from solvi_cli.errors import SolviError
from solvi_cli.features.memory.case import Case, packed
from solvi_cli.features.promise import Limit
from solvi_cli.values.jsontext import Json, dumps, loads

FORMAT = 1
_FIRST_WORDING = re.compile(r"P\(the memory .*<= (\S+) for inputs like its (\d+) cases")


def _as_array(kind: type, values: Any) -> Any:
    try:
        return packed(values)
    except struct.error:
        raise TypeError("expected numbers") from None


_decode_case = msgspec.json.Decoder(Case, dec_hook=_as_array).decode
_encode_lines = msgspec.json.Encoder(enc_hook=array.tolist).encode_lines


class Calibration(msgspec.Struct, frozen=True):
    min_strength: float | None  # None: it never proposes
    guarantee: str | None
    tuned: dict[str, Any]  # settings that replace the spec's
    settings: str  # a digest of the spec's settings, which it is valid for
    cases: str  # a digest of the cases, which its guarantee is valid for
    max_error: float | None = None  # None: the promise is about the risk
    # The decider's own thresholds, if the promise is about the answers supplied below them.
    supplied_below: list[float | dict[str, float | None]] | None = None


class Header(msgspec.Struct, kw_only=True):
    kind: Literal["memory"]
    format: int
    question: str
    options: list[Json]
    multi: bool
    decider: str  # a digest of whatever gave the probabilities
    embedding: str | None = None  # and of whatever gave the vectors
    calibration: Calibration | None = None
    removed: list[str] = []  # the ids of cases that are not to be learned again
    # When the decider first read cases: its data files, and the names that its servers reported.
    data: dict[str, str] = {}
    served: dict[str, list[str]] = {}


@dataclass
class Contents:
    header: Header
    cases: list[Case]

    def lines(self) -> Iterator[bytes]:
        items = [self.header, *self.cases]
        try:
            yield _encode_lines(items)
        except ValueError:  # `dumps` takes lone surrogates too
            for item in msgspec.to_builtins(items, enc_hook=array.tolist):
                yield dumps(item) + b"\n"


def parse(data: bytes, path: Path) -> Contents | None:
    """None for an empty file. A last line that was cut short is left out."""
    lines = enumerate(BytesIO(data.removeprefix(b"\xef\xbb\xbf")), 1)
    numbered = ((number, line) for number, line in lines if not line.isspace())
    if (first := next(numbered, None)) is None:
        return None
    header, cases = _header(first[1], path), []
    for number, line in numbered:
        try:
            cases.append(_case(line))
        except ValueError as error:
            if line.endswith(b"\n"):
                raise SolviError(
                    f"{path}:{number}: this is not a case ({error}); mend or delete that line"
                ) from None
    return Contents(header, cases)


def _case(line: bytes) -> Case:
    try:
        return _decode_case(line)
    except msgspec.DecodeError:  # `loads` takes lone surrogates too
        return msgspec.convert(loads(line), Case, dec_hook=_as_array)


def _header(line: bytes, path: Path) -> Header:
    with suppress(ValueError, TypeError, LookupError):
        tree = loads(line)
        if tree["kind"] == "memory" and tree["format"] != FORMAT:
            raise SolviError(
                f"{path}: this memory has format {tree['format']}, and this release reads "
                f"format {FORMAT}; upgrade solvi-cli"
            )
        return _reworded(msgspec.convert(tree, Header))
    raise SolviError(f"{path}:1: this is not a memory's file; name another under `memory: file:`")


def _reworded(header: Header) -> Header:
    """The first release's sentence left out that the risk is an average over all inputs."""
    found = header.calibration
    if found and (parts := _FIRST_WORDING.fullmatch(found.guarantee or "")):
        promise = Limit(float(parts[1])).promise(int(parts[2]), None, "proposal")
        header.calibration = msgspec.structs.replace(found, guarantee=promise)
    return header
