"""Reading traces in one pass and flat memory, checking their chains on the way."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from solvi_cli.trace import chain
from solvi_cli.trace.line import ATTACHMENTS_KEY, Line
from solvi_cli.trace.opening import continued_from, open_trace
from solvi_cli.trace.records import Decision, Header
from solvi_cli.trace.selection import Traces, as_traces
from solvi_cli.trace.verification import ChainCheck, Verification


class TraceReader:
    """Iterate once, over `lines`, `records` or `decisions`; `verification` is then complete.

    Decisions outside the times of `traces` are checked, but not given.
    """

    line: Line  # the last one given

    def __init__(self, traces: Traces | Path, expected_head: str | None = None) -> None:
        self.traces = as_traces(traces)
        self.path = self.traces.paths[0]  # the trace of the line last given
        self.verification = Verification()
        self.headers: dict[str, Header] = {}  # by run
        # The head of several traces is that of each, since each can go on growing.
        self._unseen = set() if expected_head is None else set(expected_head.encode().split(b","))

    @property
    def sound(self) -> bool:
        return self.line.sound

    def verify(self) -> Verification:
        """Also checks each attachment against its digest."""
        from solvi_cli.trace.attachments import AttachmentCheck

        attachments = AttachmentCheck()
        for line in self.lines():
            has_any = line.data.rfind(ATTACHMENTS_KEY) >= 0  # in a third of the time of `in`
            if has_any and line.sound and (found := self.parse(line)):
                for problem in attachments.problems(*found):
                    self._check.problem(problem)
        return self.verification

    def decisions(self) -> Iterator[tuple[Header, Decision]]:
        for line in self.lines():
            if line.kind == "decision" and (found := self.parse(line)):
                yield found

    def records(self) -> Iterator[tuple[Header, Any]]:
        """Every record that can be read, with the header of its run."""
        return filter(None, map(self.parse, self.lines()))

    def parse(self, line: Line) -> tuple[Header, Any] | None:
        try:
            record = line.record()
            return self.headers[record["run"]], record
        except (KeyError, ValueError):
            if line.sound and self.verification.ok:  # else the cause is already reported
                self._check.problem("this line is no record of a run whose first line is intact")
            return None

    def lines(self) -> Iterator[Line]:
        traces, result = self.traces, self.verification
        heads = []
        # Each later trace, by the hash at which the one before it was rotated away.
        gaps = {start: path for path in traces.paths[1:] if (start := continued_from(path))}
        has_times = bool(traces.since or traces.until)
        for self.path in traces.paths:
            others = [other for other in traces.paths if other != self.path]
            check = self._check = ChainCheck(self.path, others, result, self.headers)
            with open_trace(self.path) as file:
                for self.line in check.lines(file):
                    line = self.line
                    if self._unseen:
                        self._look_for_head(line)
                    if gaps:
                        gaps.pop(line.data[chain.HASH], None)
                    if line.kind == "decision":
                        if has_times and not traces.covers(line, self.headers.get(line.run)):
                            continue
                        result.decisions += 1
                    yield line
            check.conclude()
            if check.last:
                heads.append(check.head.decode())
        result.notes += [f"{p} goes on from a trace that is not among these" for p in gaps.values()]
        result.head = ",".join(heads) or None
        if self._unseen:
            check.problem(
                "the trace never had the head given with --head: runs are gone or changed"
            )

    def _look_for_head(self, line: Line) -> None:
        head = self._check.head
        if head in self._unseen:
            self._unseen.remove(head)
            if chain.is_erased_in_format_1(line.data):
                self._check.problem(
                    "the head is this line, erased in format 1, so it proves nothing"
                )
