"""Results as a table that grows while a batch runs."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from solvi_cli.engine.plan import Plan
from solvi_cli.features.blocks import is_query_result
from solvi_cli.render.console import STATUS_STYLES, safe
from solvi_cli.render.query_result import as_grid
from solvi_cli.values.display import as_text, shortened

_TITLES = ("id", "question", "answer", "status", "why")
_WIDEST = 28
_LONGEST_DETAIL = 600

Line = tuple[str, str, str, str, str]


class ResultTable:
    """Rich's tables need every row first, so the columns are sized from the spec and early rows."""

    def __init__(self, console: Console, plan: Plan) -> None:
        questions = [planned.question for planned in plan.questions.values()]
        options = [str(option) for question in questions for option in question.options]
        self._console = console
        self._widths = [
            len("id"),
            _width([_TITLES[1], *plan.questions]),
            _width([_TITLES[2], *options]),
            len("abstain"),
        ]
        self._started = False
        self._codes: dict[str, list[str]] = {}
        # Most cells repeat an earlier one.
        self._cell, self._last_cell = lru_cache(self._padded), lru_cache(self._wrapped)

    def __call__(self, results: list[dict[str, Any]]) -> bytes:
        lines = [line for result in results for line in _lines(result)]
        self._widths[0] = max(self._widths[0], _width([line[0] for line in lines]))
        table = [] if self._started else [self._line(_TITLES, ["bold"] * 5)]
        self._started = True
        for line in lines:
            status = STATUS_STYLES.get(line[3], "")
            table.append(self._line(line, ["cyan", "", "bold", status, "" if line[3] else "dim"]))
        return "".join(table).encode()

    def _line(self, line: Line, styles: list[str]) -> str:
        cells = map(self._cell, line, self._widths, styles)
        indent = sum(self._widths) + 2 * len(self._widths)
        return f"{''.join(cells)}{self._last_cell(line[4], indent, styles[4])}\n"

    def _padded(self, cell: str, width: int, style: str) -> str:
        text = safe(cell).replace("\n", " ").expandtabs()
        return f"{self._painted(text + ' ' * (width - cell_len(text)), style)}  "

    def _wrapped(self, cell: str, indent: int, style: str) -> str:
        text, room = safe(cell).expandtabs(), max(24, self._console.width - indent)
        fits = cell_len(text) <= room and "\n" not in text
        pieces = [text] if fits else [line.plain for line in Text(text).wrap(self._console, room)]
        return f"\n{' ' * indent}".join([self._painted(piece.rstrip(), style) for piece in pieces])

    def _painted(self, text: str, style: str) -> str:
        """Rich is asked for each style's codes once, as it is slow to lay out many lines."""
        if style not in self._codes:
            with self._console.capture() as captured:
                self._console.print(Text("|", style), end="")
            self._codes[style] = captured.get().split("|")
        return text.join(self._codes[style])


def _width(cells: list[str]) -> int:
    return min(_WIDEST, max(map(cell_len, cells), default=0))


def _lines(result: dict[str, Any]) -> Iterator[Line]:
    row_id = as_text(result["id"])
    if "error" in result:
        yield row_id, "", "", "error", result["error"]
        return
    for question, answer in result["answers"].items():
        given = answer["answer"]
        words = ", ".join(map(str, given)) if isinstance(given, list) else as_text(given)
        yield row_id, question, "-" if given is None else words, answer["status"], answer["why"]
        row_id = ""
        if "value" in answer:
            yield _detail("value", answer["value"])
    if search := result.get("search"):
        extent = "exact" if search["exact"] else "not exact"
        yield _detail(
            "search", f"{search['asked']:,} asked, {search['accepted']:,} accepted, {extent}"
        )
        why = search["escalation"]
        yield _detail("escalated", why) if why else _detail("best", search["best"])
    if refine := result.get("refine"):
        accepted = f"accepted in round {len(refine['rounds'])}"
        yield _detail("refine", accepted if refine["accepted"] else refine["escalation"])
    for name, value in result.get("facts", {}).items():
        yield _detail(name, value)


def _detail(name: str, value: Any) -> Line:
    if is_query_result(value):
        return "", "", "", "", f"{name}: {as_grid(value)}"
    return "", "", "", "", f"{name}: {shortened(as_text(value), _LONGEST_DETAIL)}"
