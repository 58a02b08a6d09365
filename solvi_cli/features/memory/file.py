"""A memory's file: JSON Lines, a header and then the cases."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec

from solvi_cli.errors import SolviError
from solvi_cli.features.memory.case import Case
from solvi_cli.values.jsontext import Json, dumps, loads

FORMAT = 1
_decode_case = msgspec.json.Decoder(Case).decode


class Calibration(msgspec.Struct, frozen=True):
    min_strength: float | None  # None: it never proposes
    guarantee: str | None
    tuned: dict[str, Any]  # settings that replace the spec's
    settings: str  # a digest of the spec's settings, which it is valid for
    cases: str  # a digest of the cases, which its guarantee is valid for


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


@dataclass
class Contents:
    header: Header
    cases: list[Case]

    def lines(self) -> Iterator[bytes]:
        return (dumps(item) + b"\n" for item in [self.header, *self.cases])


def parse(data: bytes, path: Path) -> Contents | None:
    """None for an empty file. A last line that was cut short is left out."""
    lines = data.removeprefix(b"\xef\xbb\xbf").split(b"\n")
    numbered = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if not numbered:
        return None
    header, cases = _header(numbered[0][1], path), []
    for number, line in numbered[1:]:
        try:
            cases.append(_case(line))
        except ValueError as error:
            if number < len(lines):
                raise SolviError(
                    f"{path}:{number}: this is not a case ({error}); mend or delete that line"
                ) from None
    return Contents(header, cases)


def _case(line: bytes) -> Case:
    try:
        return _decode_case(line)
    except msgspec.DecodeError:  # `loads` takes lone surrogates too
        return msgspec.convert(loads(line), Case)


def _header(line: bytes, path: Path) -> Header:
    with suppress(ValueError, TypeError, LookupError):
        tree = loads(line)
        if tree["kind"] == "memory" and tree["format"] != FORMAT:
            raise SolviError(
                f"{path}: this memory has format {tree['format']}, and this release reads "
                f"format {FORMAT}; upgrade solvi-cli"
            )
        return msgspec.convert(tree, Header)
    raise SolviError(f"{path}:1: this is not a memory's file; name another under `memory: file:`")
