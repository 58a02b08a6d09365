"""Finding the one decision that an ID on the command line means."""

import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from solvi_cli.errors import SolviError
from solvi_cli.trace import chain
from solvi_cli.trace.records import Decision, Header
from solvi_cli.values.jsontext import Json, dumps, loads

MIN_PREFIX = 4


def find_decision(path: Path, wanted: str) -> tuple[Header, Decision]:
    """`wanted` is a row id that one decision has, else a record's hash or a prefix of it.

    Searches the bytes, so it is quick on a large trace; it checks the hash of that line alone.
    """
    with _mapped(path) as data:
        starts = list(_by_row_id(data, wanted)) or list(_by_hash(data, wanted.lower()))
        if not starts:
            raise SolviError(
                f"{path} has no decision '{wanted}'; give a row's id, or its `record` "
                f"(at least the first {MIN_PREFIX} characters)"
            )
        if len(starts) > 1:
            hashes = ", ".join(
                _line(data, start)[chain.HASH][:12].decode() for start in starts[-5:]
            )
            raise SolviError(
                f"'{wanted}' matches {len(starts)} decisions in {path}; "
                f"give the record instead (the latest last): {hashes}"
            )
        return _read(path, data, starts[0])


def find_corrections(path: Path, record: str) -> list[Json]:
    """The corrections of one decision, oldest first. Raises if one is not as it was written."""
    with _mapped(path) as data:
        found = _places(data, b'"record":"%b","question":' % record.encode())
        starts = [data.rfind(b"\n", 0, place) + 1 for place in found]
        corrections = [at for at in starts if chain.is_kind(_line(data, at), b"correction")]
        return [_read(path, data, start)[1] for start in corrections]


@contextmanager
def _mapped(path: Path) -> Iterator[mmap.mmap]:
    if not path.is_file() or path.stat().st_size == 0:
        raise SolviError(f"{path}: no such trace, or an empty one")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield data


def _by_row_id(data: mmap.mmap, wanted: str) -> Iterator[int]:
    spellings = [dumps(wanted)]
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", wanted):
        spellings.append(wanted.encode())
    for spelling in spellings:
        yield from _lines_with(data, b'"id":%b,"input":' % spelling, chain.KEYS_START)


def _by_hash(data: mmap.mmap, prefix: str) -> Iterator[int]:
    if re.fullmatch(rf"[0-9a-f]{{{MIN_PREFIX},64}}", prefix):
        for start in _lines_with(data, chain.OPENING + prefix.encode(), 0):
            if _line(data, start).startswith(b'"id":', chain.KEYS_START):
                yield start


def _lines_with(data: mmap.mmap, needle: bytes, column: int) -> Iterator[int]:
    for place in _places(data, needle):
        start = place - column
        if start in (0, 3) or (start > 0 and data[start - 1 : start] == b"\n"):  # 3: after a BOM
            yield start


def _places(data: mmap.mmap, needle: bytes) -> Iterator[int]:
    place = -1
    while (place := data.find(needle, place + 1)) >= 0:
        yield place


def _line(data: mmap.mmap, start: int) -> bytes:
    end = data.find(b"\n", start)
    return data[start : end if end >= 0 else len(data)].rstrip(b"\r")


def _read(path: Path, data: mmap.mmap, start: int) -> tuple[Header, Decision]:
    line = _line(data, start)
    before = data.rfind(b"\n" + chain.OPENING, 0, start - 1) + 1 or data.find(chain.OPENING, 0)
    opening = b'"run":"%b","kind":"run"' % line[chain.RUN]
    header = next(_lines_with(data, opening, chain.SIGNED.start), None)
    previous = _line(data, before)[chain.HASH]
    if header is None or chain.link(previous, line[chain.SIGNED]) != line[chain.HASH]:
        raise SolviError(f"{path}: that decision is not as it was written; run `solvi verify`")
    try:
        return loads(_line(data, header)), loads(line)
    except ValueError:
        raise SolviError(f"{path}: that decision's run is damaged; run `solvi verify`") from None
