"""Keeping up with a trace that is growing, from a remembered position."""

from collections.abc import Iterator
from pathlib import Path

from solvi_cli.trace.file import TraceFile
from solvi_cli.trace.line import Line, Position
from solvi_cli.trace.rotation import moved_to


class TraceRewritten(Exception):
    """An erasure has moved the lines. Forget what was read from this trace, and read it anew."""


class TraceRotated(Exception):
    """Another file has the name, or none. The rest of the old one can be followed at `moved_to`."""

    def __init__(self, moved_to: Path | None) -> None:
        super().__init__(moved_to)
        self.moved_to = moved_to  # None if it is not in the same folder


def follow(trace: Path, after: Position | None = None) -> Iterator[tuple[TraceFile, Line]]:
    """Each line since `after`, with the open file, which knows its header.

    Remember the last line's `position` for the next call. An erasure that moved no line before
    it comes as a line of the kind "erasure".
    """
    if trace.exists():
        with TraceFile(trace) as file:
            known = file.fetch(after) if after else None
            if after and known and known.offset != after.offset:
                raise TraceRewritten
            if known or not after:
                for line in file.lines_after(known) if known else file.lines_from(0):
                    yield file, line
                return
    if after:
        raise TraceRotated(moved_to(trace, after.hash.encode()))
