"""Finding what became of a trace that was moved or copied away under its writers."""

from pathlib import Path

from solvi_cli.trace import chain
from solvi_cli.trace.opening import continued_from, is_trace, open_trace
from solvi_cli.trace.sidecars import Sidecar, is_sidecar


def traces_beside(trace: Path) -> list[Path]:
    """The other traces in its folder, the latest first."""
    trace = trace.resolve()
    others = (p for p in trace.parent.glob("[!.]*") if p.resolve() != trace and not is_sidecar(p))
    return sorted(filter(is_trace, others), key=lambda path: -path.stat().st_mtime)


def moved_to(trace: Path, line_hash: bytes) -> Path | None:
    """The trace beside `trace` that holds this line."""
    start = chain.OPENING + line_hash
    for other in traces_beside(trace):
        with open_trace(other) as file:
            if any(line.startswith(start) for line in file):
                return other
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
