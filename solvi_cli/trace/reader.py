"""Reading a trace in one pass and flat memory, checking its chain on the way."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from solvi_cli.errors import Exit, SolviError
from solvi_cli.trace import chain
from solvi_cli.trace.records import FORMAT, Decision, Header
from solvi_cli.values.jsontext import loads

MAX_PROBLEMS = 1000


class Problem(TypedDict):
    line: int
    why: str


@dataclass
class Verification:
    records: int = 0
    decisions: int = 0
    head: str | None = None
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.problems

    @property
    def exit_code(self) -> Exit:
        return Exit.DECIDED if self.ok else Exit.GATE_FAILED


class TraceReader:
    """Iterate once, over `lines`, `records` or `decisions`; `verification` is then complete."""

    def __init__(self, path: Path, expected_head: str | None = None) -> None:
        if not path.exists() or path.is_dir():
            raise SolviError(f"{path}: no such trace; `solvi run` writes traces.jsonl by default")
        self.path = path
        self.verification = Verification()
        self.headers: dict[str, Header] = {}  # by run
        # Of the line last given: its number, its place in the file, whether its hash holds.
        self.number = self.offset = 0
        self.sound = True
        self._expected_head = expected_head
        self._joined = b""  # a digest of the traces that `cat` put before the current one
        self._head = b""
        with suppress(FileNotFoundError):  # read first, as it must not be ahead of the trace
            self._head = chain.head_path(path).read_bytes().strip()

    def verify(self) -> Verification:
        for _ in self.lines():
            pass
        return self.verification

    def decisions(self) -> Iterator[tuple[Header, Decision]]:
        for header, record in self.records():
            if "kind" not in record:
                yield header, record

    def records(self) -> Iterator[tuple[Header, Any]]:
        """Every record that can be read, with the header of its run."""
        for line in self.lines():
            if found := self.parse(line):
                yield found

    def parse(self, line: bytes) -> tuple[Header, Any] | None:
        try:
            record = loads(line)
            return self.headers[record["run"]], record
        except (KeyError, ValueError):
            if self.sound and self.verification.ok:  # else the cause is already reported
                self._problem("this line is no record of a run whose first line is intact")
            return None

    def lines(self) -> Iterator[bytes]:
        """Every line that starts like a record, without its line end."""
        result = self.verification
        previous = last = b""
        head, head_found, vouched = self._head, False, self._head == chain.NOTHING_YET
        end = 0
        with self.path.open("rb", buffering=1 << 20) as file:
            for self.number, raw in enumerate(file, 1):
                self.offset, end = end, end + len(raw)
                line = raw.rstrip(b"\r\n")
                stored = line[chain.HASH]
                self.sound = line.startswith(b'{"hash":"%b",' % chain.link(previous, line[75:]))
                if not self.sound or line.startswith(b'"kind"', chain.KEYS_START):
                    line = line.removeprefix(b"\xef\xbb\xbf")
                    if not self._is_record(line, raw):
                        continue
                    stored = line[chain.HASH]
                    if self._inspect(line, previous) and last:
                        self._end_of_trace(last, vouched, joined=True)
                        self._joined, vouched = self._digest(previous), False
                else:
                    result.decisions += 1
                if stored == head:
                    head_found = vouched = True
                if self._expected_head and self._digest(stored).decode() == self._expected_head:
                    self._expected_head = None
                previous, last = stored, line
                result.records += 1
                yield line
        self._conclude(last, vouched, head_found)

    def _is_record(self, line: bytes, raw: bytes) -> bool:
        if not line.strip():
            return False
        if not raw.endswith(b"\n") and not self.sound and not _is_json(line):
            self.verification.notes.append(
                f"line {self.number} is torn, as a killed run leaves it; the next run sets it aside"
            )
            return False
        if not chain.LINE_START.match(line):
            self._problem("this is not a trace line as it was written; was the file reformatted?")
            return False
        return True

    def _inspect(self, line: bytes, previous: bytes) -> bool:
        """Judge a header or a line whose hash did not follow. True if it starts a new chain."""
        stored, signed = line[chain.HASH], line[chain.SIGNED]
        is_header = chain.is_kind(line, b"run") and _is_json(line)
        header: Header = loads(line) if is_header else {}
        after = str(header.get("after") or "").encode(errors="replace")
        self.sound = stored == chain.link(after if is_header else previous, signed)
        if not self.sound:
            self._problem("its hash does not follow: it was edited or moved, or a line is gone")
        elif is_header:
            self._open_run(header)
            if after and after != previous:
                self._problem("the line that this run was appended to is not the one before it")
        if not line.startswith(b'"kind"', chain.KEYS_START):
            self.verification.decisions += 1
        return self.sound and is_header and not after

    def _open_run(self, header: Header) -> None:
        if header.get("format") != FORMAT:
            raise SolviError(
                f"{self.path}:{self.number}: this run has trace format {header.get('format')}, "
                f"and this release reads format {FORMAT}; upgrade solvi-cli"
            )
        self.headers[header["run"]] = header

    def _end_of_trace(self, last: bytes, vouched: bool, joined: bool) -> None:
        if chain.is_kind(last, b"end"):
            return
        which = "the trace joined before this line" if joined else "the trace"
        if vouched:
            self.verification.notes.append(f"{which} ends in a run that was killed or is going on")
        else:
            self._problem(
                f"{which} has no closing line: its tail was cut, or its run was killed "
                "and its .head file, which would show that, was left behind"
            )

    def _conclude(self, last: bytes, vouched: bool, head_found: bool) -> None:
        if self._head and self._head != chain.NOTHING_YET and not head_found:
            name = chain.head_path(self.path).name
            self._problem(f"the tail was cut: the last line written, as {name} names it, is gone")
        elif last:
            self._end_of_trace(last, vouched, joined=False)
        elif self.verification.ok:
            self._problem("the trace is empty")
        if self._expected_head is not None:
            self._problem(
                "the trace never had the head given with --head: runs are gone or changed"
            )
        self.verification.head = self._digest(last[chain.HASH]).decode() if last else None

    def _digest(self, line_hash: bytes) -> bytes:
        return chain.link(self._joined, line_hash) if self._joined else line_hash

    def _problem(self, why: str) -> None:
        if len(self.verification.problems) < MAX_PROBLEMS:
            self.verification.problems.append({"line": self.number, "why": why})


def _is_json(line: bytes) -> bool:
    try:
        loads(line)
    except ValueError:
        return False
    return True
