"""Which traces a command reads, in which order, and which of their decisions."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

import msgspec

from solvi_cli.errors import SolviError
from solvi_cli.trace import chain
from solvi_cli.trace.line import Line
from solvi_cli.trace.opening import continued_from, started_at
from solvi_cli.trace.records import Header
from solvi_cli.trace.sidecars import is_sidecar
from solvi_cli.trace.times import read_time
from solvi_cli.trace.verification import Problem


class Traces(msgspec.Struct, frozen=True):
    """`since` and `until` are spelled as `times.now` spells them, and both are included."""

    paths: tuple[Path, ...]  # the oldest first
    since: str | None = None
    until: str | None = None

    @classmethod
    def of(cls, paths: Iterable[Path], since: str | None = None, until: str | None = None) -> Self:
        """From a command line, where `traces.jsonl*` also matches the sidecars."""
        named = list({path.resolve(): path for path in paths}.values())
        chosen = [path for path in named if not is_sidecar(path)] or named
        for path in chosen:
            if not path.exists() or path.is_dir():
                raise SolviError(
                    f"{path}: no such trace; `solvi run` writes traces.jsonl by default"
                )
        start, end = _time("--since", since, False), _time("--until", until, True)
        if start and end and start > end:
            raise SolviError(f"--since {since} is later than --until {until}")
        # Of two that began in the same millisecond, the one that goes on from another is later.
        chosen.sort(key=lambda path: (started_at(path), bool(continued_from(path))))
        return cls(tuple(chosen), start, end)

    def __str__(self) -> str:
        return ", ".join(map(str, self.paths))

    def describe(self, problem: Problem) -> str:
        """Among several traces, a problem's `why` names its own."""
        where = f"{self}:" if len(self.paths) == 1 else "line "
        return f"{where}{problem['line']}: {problem['why']}"

    def covers(self, decision: Line, header: Header | None) -> bool:
        """A decision of format 1 counts as made when its run started."""
        if not (self.since or self.until):
            return True
        time = ""
        if chain.is_salted(decision.data):
            time = decision.data[chain.TIME].decode(errors="replace")
        elif header:
            with suppress(ValueError):
                time = read_time(header["time"])
        return (self.since or time) <= time <= (self.until or time)


def as_traces(traces: Traces | Path) -> Traces:
    return traces if isinstance(traces, Traces) else Traces.of([traces])


def _time(option: str, text: str | None, end_of_day: bool) -> str | None:
    try:
        return None if text is None else read_time(text, end_of_day)
    except ValueError:
        raise SolviError(
            f"{option} {text}: give a date or time such as 2026-03-01 or 2026-03-01T14:30+01:00, "
            "or an age such as 12h or 7d"
        ) from None
