"""Checking the lines of one file against its chain, as they are read."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from solvi_cli.errors import Exit
from solvi_cli.trace import chain
from solvi_cli.trace.head import read_hash
from solvi_cli.trace.line import Line, read_header
from solvi_cli.trace.records import Header
from solvi_cli.trace.rotation import was_rotated_at
from solvi_cli.trace.sidecars import Sidecar
from solvi_cli.values.jsontext import Json

MAX_PROBLEMS = 1000
_NOT_LINKED = "its hash does not follow: it was edited or moved, or a line is gone"
_WEAKER_PROOF = (
    "lines were erased from a run of format 1, so a head from before that erasure "
    "proves only the lines after them"
)


class Problem(TypedDict):
    line: int
    why: str


@dataclass
class Verification:
    records: int = 0
    decisions: int = 0
    erased: int = 0  # lines
    losses: int = 0  # times that a power cut took the last lines
    head: str | None = None
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.problems

    @property
    def exit_code(self) -> Exit:
        return Exit.DECIDED if self.ok else Exit.GATE_FAILED


class ChainCheck:
    """Adds what it finds to `result`, and each intact run to `headers`."""

    def __init__(
        self, path: Path, others: list[Path], result: Verification, headers: dict[str, Header]
    ) -> None:
        """`others` are the traces that are read with this one."""
        self.path, self._others, self._result, self._headers = path, others, result, headers
        self.number = 0  # of the line last read
        self.last = b""  # the last line that starts like a record
        self._joined = b""  # a digest of the traces that `cat` put before the current one
        self.is_torn = False  # it ends in part of a line
        self.offset = 0  # of the next line
        # Read first, as it must not be ahead of the trace.
        self._head = read_hash(Sidecar.HEAD.of(path)) or b""
        self._head_found = self._vouched = self._head == chain.NOTHING_YET
        # Erased lines that no erasure has owned up to yet: their numbers, and how they link.
        self._unexplained: dict[str, tuple[int, str]] = {}

    @property
    def head(self) -> bytes:
        """Stands for every line so far."""
        last = self.last[chain.HASH]
        return chain.digest(self._joined + last) if self._joined else last

    def lines(self, file: Iterable[bytes]) -> Iterator[Line]:
        """Every line that starts like a record. A later call goes on where this one ended."""
        result, head, is_usual = self._result, self._head, chain.is_decision_after
        previous = self.last[chain.HASH]
        is_after_weak_link = chain.is_erased_in_format_1(self.last)
        for raw in file:
            data = raw.rstrip(b"\r\n")
            offset = self.offset
            self.number += 1
            self.offset = offset + len(raw)
            if not is_after_weak_link and is_usual(data, previous):
                line = Line(data, "decision", offset, True)
            else:
                line = Line(data, chain.kind_of(data), offset, chain.follows(data, previous))
                if line.kind != "decision" or not line.sound or is_after_weak_link:
                    if not self._inspect(line, raw):
                        continue
                    data = line.data
                    is_after_weak_link = chain.is_erased_in_format_1(data)
            self.last, previous = data, data[chain.HASH]
            if previous == head:
                self._head_found = self._vouched = True
            result.records += 1
            yield line

    def conclude(self) -> None:
        if self._head and not self._head_found:
            why = f"the last line written, as {Sidecar.HEAD.of(self.path).name} names it, is gone"
            if Sidecar.OPEN.of(self.path).exists():
                why += "; if the power failed, the next run records that"
            self.problem(f"the tail was cut: {why}")
            self._vouched = True
        if self.last:
            self._end_of_chain("the trace")
        elif self._result.ok:
            self.problem("the trace is empty")

    def problem(self, why: str, number: int | None = None) -> None:
        if len(self._result.problems) < MAX_PROBLEMS:
            self._result.problems.append({"line": number or self.number, "why": self._named(why)})

    def note(self, what: str) -> None:
        if (what := self._named(what)) not in self._result.notes:
            self._result.notes.append(what)

    def _named(self, text: str) -> str:
        return f"{self.path}: {text}" if self._others else text

    def _inspect(self, line: Line, raw: bytes) -> bool:
        """Judge any line but a decision that follows. False if it is no record at all."""
        line.data = data = line.data.removeprefix(chain.BOM)
        if not data.strip():
            return False
        line.kind, previous = chain.kind_of(data), self.last[chain.HASH]
        record = _record_of(line) if line.kind in ("run", "erasure", "repair") else {}
        if not raw.endswith(b"\n") and not line.sound and not _record_of(line):
            self.is_torn = True
            self.note(
                f"line {self.number} is torn, as a killed run leaves it; the next run sets it aside"
            )
            return False
        if not chain.LINE_START.match(data):
            self.problem("this is not a trace line as it was written; was the file reformatted?")
            return False
        if chain.is_erased_in_format_1(self.last) and not chain.is_format_1(data):
            self.problem("the line before this one was replaced, and passed off as erased")
        if line.kind == "run" and record:
            self._open_run(line, str(record.get("after") or "").encode(errors="replace"))
        elif line.kind == "erased":
            self._count_erased(line)
        elif not chain.follows(data, previous):
            self.problem(_NOT_LINKED)
        elif line.kind == "erasure":
            self._explain_erased(record)
        elif line.kind == "repair" and "lost" in record:
            self._result.losses += 1
            self.note(f"line {self.number} records that lines were lost, as in a power cut")
        return True

    def _open_run(self, line: Line, after: bytes) -> None:
        line.sound = chain.follows(line.data, after)
        if not line.sound:
            self.problem(_NOT_LINKED)
            return
        header = self._headers[line.run] = read_header(line, self.path)
        previous = self.last[chain.HASH]
        if after and after != previous:
            self.problem("the line that this run was appended to is not the one before it")
        elif previous and not after:
            self._vouched |= header.get("continues") == previous.decode()
            self._end_of_chain("the trace joined before this line")
            self._joined, self._vouched = self.head, False

    def _count_erased(self, line: Line) -> None:
        if chain.is_erased_in_format_1(line.data):
            line.sound = self._headers.get(line.run, {}).get("format") == 1
            self.note(_WEAKER_PROOF)
        if not line.sound:
            self.problem(_NOT_LINKED)
            return
        self._result.erased += 1
        link = chain.hash_of(line.data, self.last[chain.HASH]).decode()
        self._unexplained[line.hash] = self.number, link

    def _explain_erased(self, erasure: Json) -> None:
        for name in erasure.get("lines", ()):
            _, link = self._unexplained.get(name, (0, ""))
            if link == erasure.get("links", {}).get(name, name):
                del self._unexplained[name]

    def _end_of_chain(self, which: str) -> None:
        for number, _ in self._unexplained.values():
            self.problem("this line is erased, but no erasure on record accounts for it", number)
        self._unexplained.clear()
        if chain.kind_of(self.last) == "end":
            return
        if self._vouched or was_rotated_at(self.last[chain.HASH], self.path, self._others):
            self.note(f"{which} ends in a run that was killed or is going on")
        else:
            self.problem(
                f"{which} has no closing line: its tail was cut, or its run was killed "
                "and its .head file, which would show that, was left behind"
            )


def _record_of(line: Line) -> Json:
    try:
        return line.record()
    except ValueError:
        return {}
