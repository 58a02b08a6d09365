"""Appending corrections to their traces, but never for a decision that has just been erased."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from solvi_cli import __version__
from solvi_cli.errors import Outage, SolviError
from solvi_cli.files import is_open_at
from solvi_cli.review.corrections import Correction
from solvi_cli.review.item import ReviewItem
from solvi_cli.trace.opening import is_compressed
from solvi_cli.trace.records import Header
from solvi_cli.trace.selection import Traces
from solvi_cli.trace.sidecars import first_name
from solvi_cli.trace.writer import TraceWriter

Made = Sequence[tuple[ReviewItem, Correction]]


@contextmanager
def recording(traces: Traces, rotated: Iterable[Path] = ()) -> Iterator[Callable[[Made], None]]:
    """Gives a function that appends corrections, and gives each its `hash`.

    Read their decisions inside this. An erasure replaces a trace's file, so while every name still
    has the file that it had at the start, those decisions are still there.
    """
    with ExitStack() as stack:
        files = {}
        for path in {*traces.paths, *rotated}:
            with suppress(FileNotFoundError):
                files[path] = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
                stack.callback(os.close, files[path])
        yield partial(_append, traces, partial(_require_same, files))


def _append(traces: Traces, check: Callable[[], None], made: Made) -> None:
    headers = {item.header["run"]: item.header for item, _ in made}
    paths = {run: _trace_for(header, traces) for run, header in headers.items()}
    own: Header = {"version": __version__, "command": "correct"}
    with ExitStack() as stack:
        writers = {path: stack.enter_context(TraceWriter(path, own)) for path in {*paths.values()}}
        for item, correction in made:
            writer = writers[paths[item.header["run"]]]
            correction["hash"] = writer.append_record(correction, check=check)


def _require_same(files: dict[Path, int]) -> None:
    for path, descriptor in files.items():
        if not is_open_at(descriptor, path):
            raise Outage(f"{path} was erased from or rotated just now; give the answer again")


def _trace_for(header: Header, traces: Traces) -> Path:
    """The decision's own trace; if that was rotated, the live one, where it is given too."""
    own = Path(header["read_from"])
    plain = {path.resolve(): path for path in traces.paths if not is_compressed(path)}
    if not plain:
        raise SolviError(f"{own} is compressed; also name a plain trace, for the correction")
    latest = [*plain.values()][-1]
    return plain.get(first_name(own, header)) or plain.get(own.resolve(), latest)
