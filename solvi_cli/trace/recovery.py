"""Finding where to go on in a trace, after other writers, a crash, a power cut or rotation."""

import os
import re
from contextlib import suppress
from pathlib import Path

import msgspec

from solvi_cli.files import write_all
from solvi_cli.trace import chain
from solvi_cli.trace.head import read_hash
from solvi_cli.trace.opening import Contents, mapped
from solvi_cli.trace.sidecars import OWNER_ONLY, Sidecar
from solvi_cli.values.jsontext import Json, loads

_NO_SUCH_LINE = b"f" * 64
_NEW_CHAIN = rb'\n%b"kind":"run","format":\d+,"after":null' % chain.LINE_START.pattern
# More than a system keeps of one file in memory before it writes it out.
_MOST_UNWRITTEN = 64 << 20


class Tail(msgspec.Struct):
    """The end of a trace that is ready for its next line."""

    size: int = 0
    first: bytes = b""  # the first line's hash
    last: bytes = b""  # the start of the last line
    previous: bytes = b""  # the hash to link to
    continues: bytes = b""  # the last hash of the trace that had this name before
    repair: dict[str, Json] = {}  # what is to be recorded of a torn line or a loss
    warnings: list[str] = []


class Recovery:
    """One look at a trace, with its head locked."""

    def __init__(self, trace: Path, descriptor: int) -> None:
        self._trace, self._descriptor = trace, descriptor
        self._tail = Tail()

    def after_start(self, head: bytes, resuming: bool) -> Tail:
        """For a new writer, since whose predecessor the power may have failed."""
        tail, safe = self._tail, read_hash(Sidecar.OPEN.of(self._trace))
        if safe is not None:
            self._drop_unwritten_pages(safe)
        self._finish_last_line()
        if not self._lacks(head):
            return tail
        if safe is None:
            # A run that closed was synced, but some disks report a sync that they have not made.
            is_loss = resuming and bool(tail.repair)
        else:
            with mapped(self._descriptor) as data:
                is_loss = safe in (b"", chain.NOTHING_YET) or _find(data, safe) >= 0
        if not is_loss:
            return self._with_cut(head)
        tail.repair["lost"] = head.decode(errors="replace") or None
        tail.warnings.append(
            f"{self._trace} lost its last lines, as in a power cut; it now says so"
        )
        return tail

    def after_others(self, head: bytes) -> Tail:
        """For a writer that has been running, and so knows that the power has not failed."""
        self._finish_last_line()
        return self._with_cut(head) if self._lacks(head) else self._tail

    def _lacks(self, head: bytes) -> bool:
        """Whether lines that were written are gone."""
        tail = self._tail
        with mapped(self._descriptor) as data:
            first = max(0, data.find(chain.OPENING, 0, 4096))
            last = max(first, data.rfind(b"\n" + chain.OPENING) + 1)
            tail.size, tail.first = len(data), data[first : first + chain.KEYS_START][chain.HASH]
            tail.last = data[last : last + 2 * chain.KEYS_START].partition(b"\n")[0].rstrip(b"\r")
            tail.previous = tail.last[chain.HASH]
            if head == tail.previous or head == chain.NOTHING_YET:
                return False
            found = _find(data, head) if head else 0
            # A head says nothing about a trace that `cat` put after the line that it names.
            if found >= 0 and (not head or re.compile(_NEW_CHAIN).search(data, found)):
                return chain.kind_of(tail.last) != "end" and not self._ends_at_rotation()
        if found < 0 and not tail.size and self._was_rotated(head):
            tail.continues = head
            return False
        return found < 0

    def _with_cut(self, head: bytes) -> Tail:
        """Linking to a line that is not there keeps the gap visible for good."""
        with mapped(self._descriptor) as data:
            self._tail.previous = head if head and _find(data, head) < 0 else _NO_SUCH_LINE
        self._tail.warnings.append(f"{self._trace} has lost lines at its end and will not verify")
        return self._tail

    def _was_rotated(self, head: bytes) -> bool:
        from solvi_cli.trace.rotation import moved_to

        return moved_to(self._trace, head) is not None

    def _ends_at_rotation(self) -> bool:
        from solvi_cli.trace.rotation import was_rotated_at

        return was_rotated_at(self._tail.previous, self._trace, [])

    def _drop_unwritten_pages(self, safe: bytes) -> None:
        """A page that never reached the disk reads as zeros, and later pages may have."""
        with mapped(self._descriptor) as data:
            zero = data.find(b"\0", max(0, len(data) - _MOST_UNWRITTEN))
            if zero < 0 or (safe and _find(data, safe) > zero):
                return
            start = data.rfind(b"\n", 0, zero) + 1
            rest = data[start:]
        self._set_aside(start, rest)

    def _finish_last_line(self) -> None:
        with mapped(self._descriptor) as data:
            start = data.rfind(b"\n") + 1
            rest = data[start:]
        if not rest:
            return
        with suppress(ValueError):
            if not rest.strip() or (rest.startswith(chain.OPENING) and loads(rest)):
                write_all(self._descriptor, b"\n")  # whole but for its line end
                return
        self._set_aside(start, rest)

    def _set_aside(self, start: int, rest: bytes) -> None:
        aside = Sidecar.TORN.of(self._trace)
        with open(os.open(aside, os.O_WRONLY | os.O_APPEND | os.O_CREAT, OWNER_ONLY), "ab") as file:
            file.write(rest + b"\n")
        os.ftruncate(self._descriptor, start)
        self._tail.repair = {"torn_bytes": len(rest), "sha256": chain.digest(rest).decode()}
        self._tail.warnings.append(f"{self._trace} ended in a torn line, which is now in {aside}")


def _find(data: Contents, line_hash: bytes) -> int:
    return data.rfind(chain.OPENING + line_hash)
