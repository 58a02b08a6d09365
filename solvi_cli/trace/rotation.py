"""Finding what became of a trace that was moved or copied away under its writers."""

import re
from pathlib import Path

from solvi_cli.trace import chain
from solvi_cli.trace.head import read_hash
from solvi_cli.trace.opening import continued_from, is_trace, open_trace
from solvi_cli.trace.sidecars import Sidecar, is_sidecar


def traces_beside(trace: Path) -> list[Path]:
    """The other traces in its folder, the latest first."""
    trace = trace.resolve()
    others = (p for p in trace.parent.glob("[!.]*") if p.resolve() != trace and not is_sidecar(p))
    return sorted(filter(is_trace, others), key=lambda path: -path.stat().st_mtime)


def moved_to(trace: Path, line_hash: bytes) -> Path | None:
    """The trace beside `trace` that holds this line."""
    return _holding(line_hash, traces_beside(trace))


def with_rotated(trace: Path) -> list[Path]:
    """The trace, if it exists, after those that it goes on from, the oldest first.

    Only numbered and dated names count. A trace that was moved to another name was put aside.
    """
    is_rotated = re.compile(rf"{re.escape(trace.resolve().name)}([._-]\d[\dT._:-]*)?(\.gz)?")
    others = [other for other in traces_beside(trace) if is_rotated.fullmatch(other.name)]
    found = [trace] if is_trace(trace) else []
    last = continued_from(trace) if found else read_hash(Sidecar.HEAD.of(trace))
    while last and (earlier := _holding(last, others)):
        others.remove(earlier)
        found.insert(0, earlier)
        last = continued_from(earlier)
    return found or [trace]


def _holding(line_hash: bytes, traces: list[Path]) -> Path | None:
    start = chain.OPENING + line_hash
    for trace in traces:
        with open_trace(trace) as file:
            if any(line.startswith(start) for line in file):
                return trace
    return None


def was_rotated_at(line_hash: bytes, trace: Path, others: list[Path]) -> bool:
    """Whether this line was the last one written under the name that `trace` used to have.

    The head file that stayed behind says so, and later the first line of the next trace.
    """
    heads = trace.resolve().parent.glob(f"[!.]*{Sidecar.HEAD}")
    if any(_holds(head, line_hash) for head in heads):
        return True
    return line_hash in map(continued_from, [*others, *traces_beside(trace)])


def _holds(head: Path, line_hash: bytes) -> bool:
    try:
        with head.open("rb") as file:
            return file.read(64) == line_hash
    except OSError:
        return False
