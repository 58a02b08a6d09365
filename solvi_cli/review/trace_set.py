"""The files of some traces, found again when they are rotated, compressed or rewritten."""

import os
from pathlib import Path
from typing import NamedTuple

from solvi_cli.errors import SolviError
from solvi_cli.trace.opening import first_hash, started_at, was_written_as
from solvi_cli.trace.rotation import traces_beside


class Member(NamedTuple):
    """One trace's file, as it is now."""

    first: str  # the hash of its first line
    path: Path
    size: int
    stamp: str  # changes whenever the file does


class TraceSet:
    def __init__(self, paths: tuple[Path, ...], with_rotated: bool) -> None:
        """`with_rotated` adds the earlier files of the last one, such as traces.jsonl.1.gz."""
        self._named, self._with_rotated = paths, with_rotated
        self._members: list[Member] = []
        self._firsts: dict[str, str] = {}  # by stamp
        self._in_names: list[str] | None = None

    def members(self) -> list[Member]:
        """The oldest first. One that was moved within its folder stays among them."""
        named = list(filter(None, map(self._member, self._named)))
        now = [self._member(member.path) for member in self._members]
        in_place = [m and m.first for m in now] == [m.first for m in self._members]
        if not in_place or self._in_names != [member.first for member in named]:
            now = [*self._searched(named)]
        self._in_names = [member.first for member in named]
        self._members = list(filter(None, now))
        self._firsts = {member.stamp: member.first for member in self._members}
        return self._members

    def _searched(self, named: list[Member]) -> list[Member]:
        found = {member.first: member for member in named}
        known, live = {member.first for member in self._members}, self._named[-1].resolve()
        if self._with_rotated or known - found.keys():
            for path in {other for name in self._named for other in traces_beside(name)}:
                was_live = path.name.startswith(live.name) and was_written_as(path, live.name)
                member = self._member(path)
                if member and (member.first in known or (self._with_rotated and was_live)):
                    # Of a trace and an earlier copy of it, the trace is the longer.
                    rival = found.get(member.first, member)
                    is_kept = rival in named or rival.size > member.size
                    found[member.first] = rival if is_kept else member
        return sorted(found.values(), key=lambda member: started_at(member.path))

    def _member(self, path: Path) -> Member | None:
        try:
            status = os.stat(path)
        except FileNotFoundError:
            return None
        stamp = f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"
        first = self._firsts.get(stamp) or first_hash(path)
        if not first and path in self._named and (status.st_size or not path.is_file()):
            raise SolviError(f"{path} is not a trace as it was written; `solvi verify` says more")
        return Member(first, path, status.st_size, stamp) if first else None
