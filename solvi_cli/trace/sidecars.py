"""The files that are kept beside a trace, each named TRACE plus a suffix."""

from enum import StrEnum
from pathlib import Path

from solvi_cli.trace.records import Header

OWNER_ONLY = 0o600


class Sidecar(StrEnum):
    """One that holds users' data also needs an entry in `erasure.stores`."""

    HEAD = ".head"  # the hash of the last line written; writers lock this file
    OPEN = ".open"  # while a run is open: the hash of the last line that is surely on the disk
    DECIDING = ".deciding"  # empty; each row that waits on a model or a service locks a byte of it
    TORN = ".torn"  # what crashes left unfinished
    ATTACHMENTS = ".attachments"
    JOURNAL = ".journal"  # replies to rows that have no record yet
    INDEX = ".index"  # where the items that wait for a person are, and who has them open
    IDEMPOTENCY = ".idempotency"  # a server's decisions of the last day, by their requests' keys

    def of(self, trace: Path) -> Path:
        return Path(f"{trace.resolve() if trace.is_symlink() else trace}{self}")


def is_sidecar(path: Path) -> bool:
    return path.suffix in tuple(Sidecar)


def first_name(trace: Path, header: Header) -> Path:
    """What `trace` was called when that run wrote to it. Rotation leaves the sidecars there."""
    trace = trace.resolve()
    return trace.parent / (Path(header.get("trace", "")).name or trace.name)
