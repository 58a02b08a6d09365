"""The report's rows, in parts that a browser unpacks only when it needs them."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from solvi_cli.audit.shapes import Shape
from solvi_cli.audit.survey import Row, Survey
from solvi_cli.errors import Outage
from solvi_cli.render.page import embedded
from solvi_cli.render.report_row import RowView, row_view
from solvi_cli.trace.file import TraceFile
from solvi_cli.trace.line import Position
from solvi_cli.trace.records import Decision, Header
from solvi_cli.values.jsontext import Json

if TYPE_CHECKING:
    from concurrent.futures import Future

_ROWS_IN_A_PART, _BYTES_IN_A_PART = 500, 4 << 20
_FEWEST_ROWS_TO_SHARE = 2000  # of those that are laid out one by one
_MOST_BYTES = 256 << 20  # compressed; a browser would be slow to open more
_MOST_PROCESSES = 8


class Unread(msgspec.Struct):
    """A row that is laid out by itself, for which its decision is read again."""

    trace: Path
    position: Position
    header: Header
    corrections: list[Json]
    is_explained: bool


class Part(msgspec.Struct):
    """All that another process needs to write it."""

    number: int
    rows: list[bytes | Unread] = []  # bytes: the texts that fill a shape
    unread: int = 0
    is_alone: bool = False


class Written(NamedTuple):
    elements: str
    explained: int


def shape_views(shapes: list[Shape]) -> list[RowView]:
    return [row_view(header, decision, leading_field=lead) for header, decision, lead in shapes]


def parts_of(survey: Survey, rows: list[Row], unexplained: set[str]) -> Iterator[Part]:
    part, size, unlike_their_shape = Part(0), 0, unexplained.union(survey.corrections)
    for row in rows:
        if len(part.rows) == _ROWS_IN_A_PART or size > _BYTES_IN_A_PART:
            yield part
            part, size = Part(part.number + 1), 0
        size += row.size
        if row.in_shape and row.record not in unlike_their_shape:
            part.rows.append(row.in_shape)
            continue
        header, corrections = survey.headers[row.run], survey.corrections.get(row.record, [])
        place = row.trace, Position(row.offset, row.record)
        part.rows.append(Unread(*place, header, corrections, row.record not in unexplained))
        part.unread += 1
    part.is_alone = part.number == 0
    yield part


def written(parts: list[Part]) -> Iterator[Written]:
    """In order. Once there is no room, parts come without their explanations."""
    sizes: list[int] = []
    for part in _on_every_core(parts, lambda: sum(sizes) < _MOST_BYTES):
        sizes.append(len(part.elements))
        yield part


def _on_every_core(parts: list[Part], has_room: Callable[[], bool]) -> Iterator[Written]:
    processes = min(os.cpu_count() or 1, _MOST_PROCESSES)
    if sum(part.unread for part in parts) < _FEWEST_ROWS_TO_SHARE or processes == 1:
        yield from (_write(part, has_room()) for part in parts)
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(processes, get_context("fork"), _start_worker) as pool:
        ahead: deque[Future[Written]] = deque()
        try:
            for part in parts:
                ahead.append(pool.submit(_write, part, has_room()))
                if len(ahead) > 2 * processes:
                    yield ahead.popleft().result()
            yield from (future.result() for future in ahead)
        except BrokenExecutor:
            raise Outage(
                "a process that wrote the report was killed; try a lower --max-rows"
            ) from None


def _start_worker() -> None:
    from solvi_cli.batch.remote.pipes import die_with_parent

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    die_with_parent()


def _write(part: Part, has_room: bool) -> Written:
    rows: list[Json] = []
    texts, steps, unexplained = {}, {}, 0  # by the row's place in the part
    for at, row in enumerate(part.rows):
        if isinstance(row, bytes):
            rows.append(msgspec.Raw(row))
            continue
        view = row_view(row.header, _read(row), row.corrections, has_room and row.is_explained)
        rows.append(view.cells)
        texts[at], steps[at] = view.text, view.steps
        unexplained += view.steps is None
    contents = {"rows": rows, "texts": texts, "steps": steps}
    elements = (
        embedded(f"{name}-{part.number}", tree, packed=bool(tree) and not part.is_alone)
        for name, tree in contents.items()
    )
    return Written("".join(elements), explained=len(rows) - unexplained)


def _read(row: Unread) -> Decision:
    line = _opened(row.trace).fetch(row.position)
    if not (line and line.kind == "decision" and line.sound):
        raise Outage(f"{row.trace} changed while it was read, as by an erasure; run this again")
    decision: Decision = line.record()
    return decision


@cache
def _opened(trace: Path) -> TraceFile:
    """Once in each process, since a compressed one is unpacked first."""
    return TraceFile(trace)
