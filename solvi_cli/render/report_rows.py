"""The report's rows, in parts that a browser unpacks only when it needs them."""

import os
import signal
from collections import deque
from collections.abc import Callable, Container, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from solvi_cli.audit.entries import shares_of
from solvi_cli.audit.explanation import Explanation, explanation_of
from solvi_cli.audit.rows import input_line, searchable
from solvi_cli.audit.survey import Place, Survey
from solvi_cli.audit.usage import Usage, usage_of
from solvi_cli.errors import Outage
from solvi_cli.render.outline import outline
from solvi_cli.render.page import embedded
from solvi_cli.render.pictures import load_pictures
from solvi_cli.trace.file import TraceFile
from solvi_cli.trace.records import Decision, Header
from solvi_cli.values.display import as_text, shortened, shown
from solvi_cli.values.jsontext import Json, dumps

if TYPE_CHECKING:
    from concurrent.futures import Future

_ROWS_IN_A_PART, _BYTES_IN_A_PART = 500, 4 << 20
_FEWEST_PARTS_TO_SHARE = 4
_MOST_EXPLANATION_BYTES = 256 << 20  # compressed; a browser would be slow to open more
_MOST_PROCESSES = 8
_LONGEST_TEXT = 20_000
_PICTURE_BYTES = 8 << 20  # for one row
_LONGEST_CELL = 120


class Part(msgspec.Struct):
    """All that another process needs to write it."""

    number: int
    places: list[Place] = []
    to_explain: set[int] = set()
    headers: dict[str, Header] = {}
    corrections: dict[str, list[Json]] = {}
    is_alone: bool = False


class Written(NamedTuple):
    """Elements of the page."""

    rows: str
    texts: str  # what a search reads
    steps: str
    explained: int


def parts_of(survey: Survey, places: list[Place], to_explain: Container[int]) -> Iterator[Part]:
    part, size = Part(0), 0
    for place in places:
        if len(part.places) == _ROWS_IN_A_PART or size > _BYTES_IN_A_PART:
            yield part
            part, size = Part(part.number + 1), 0
        size += place.size
        part.places.append(place)
        part.headers[place.run] = survey.headers[place.run]
        if place.number in to_explain:
            part.to_explain.add(place.number)
        if corrections := survey.corrections.get(place.position.hash):
            part.corrections[place.position.hash] = corrections
    part.is_alone = part.number == 0
    yield part


def written(parts: list[Part]) -> Iterator[Written]:
    """In order. Once there is no room, parts come without their explanations."""
    sizes: list[int] = []
    for part in _on_every_core(parts, lambda: sum(sizes) < _MOST_EXPLANATION_BYTES):
        sizes.append(len(part.steps))
        yield part


def _on_every_core(parts: list[Part], has_room: Callable[[], bool]) -> Iterator[Written]:
    processes = min(os.cpu_count() or 1, _MOST_PROCESSES)
    if len(parts) < _FEWEST_PARTS_TO_SHARE or processes == 1:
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
    texts, steps = [], []
    for place in part.places:
        line = _opened(place.trace).fetch(place.position)
        if not (line and line.kind == "decision" and line.sound):
            raise Outage(
                f"{place.trace} changed while it was read, as by an erasure; run this again"
            )
        header, decision = part.headers[place.run], line.record()
        found = None
        if has_room and place.number in part.to_explain:
            found = explanation_of(header, decision, part.corrections.get(line.hash, ()))
        values = [answer["value"] for answer in decision["answers"].values() if "value" in answer]
        rows.append(_row(header, decision, values, found["cost"] if found else usage_of(decision)))
        texts.append(searchable([decision["input"], values]))
        steps.append(found and _fitted(found, header if "attachments" in decision else None))
    contents = {"rows": rows, "texts": texts, "steps": steps}
    elements = [
        embedded(f"{name}-{part.number}", tree, not part.is_alone)
        for name, tree in contents.items()
    ]
    return Written(elements[0], elements[1], elements[2], explained=len(steps) - steps.count(None))


@cache
def _opened(trace: Path) -> TraceFile:
    """Once in each process, since a compressed one is unpacked first."""
    return TraceFile(trace)


def _row(header: Header, decision: Decision, values: list[Json], usage: Usage) -> Json:
    """In the order in which report/rows.js reads it."""
    answers: Any = decision["answers"].values()
    return (
        shortened(as_text(shown(decision["id"])), 200),
        decision["hash"][:12],
        decision.get("time", header["time"])[:19].replace("T", " "),
        input_line(decision, _LONGEST_CELL),
        shortened(" ".join(as_text(shown(values[0]))[: 2 * _LONGEST_CELL].split()), _LONGEST_CELL)
        if values
        else None,
        min(shares_of(header, decision).values(), default=None),
        min((answer["confidence"] for answer in answers if "confidence" in answer), default=None),
        usage["cost"],
        usage["replies"],
        usage["input_tokens"] + usage["output_tokens"],
        decision.get("seconds"),
    )


def _fitted(found: Explanation, with_pictures: Header | None) -> msgspec.Raw:
    sections = outline(found)
    if with_pictures:
        load_pictures(sections, with_pictures, _PICTURE_BYTES)
    data = dumps(sections)
    return msgspec.Raw(
        dumps(_cut(msgspec.to_builtins(sections))) if len(data) > _LONGEST_TEXT else data
    )


def _cut(tree: Json) -> Json:
    if isinstance(tree, str) and (more := len(tree) - _LONGEST_TEXT) > 0:
        return f"{tree[:_LONGEST_TEXT]}\n… {more:,} more characters, which `solvi explain` shows"
    if isinstance(tree, dict):
        return {key: item if key == "url" else _cut(item) for key, item in tree.items()}
    return [_cut(item) for item in tree] if isinstance(tree, list | tuple) else tree
