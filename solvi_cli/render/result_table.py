"""Results as a table that grows while a batch runs."""

from collections.abc import Iterator
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from solvi_cli.engine.plan import Plan
from solvi_cli.render.console import STATUS_STYLES, safe
from solvi_cli.values.display import as_text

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

    def __call__(self, results: list[dict[str, Any]]) -> bytes:
        lines = [line for result in results for line in _lines(result)]
        self._widths[0] = max(self._widths[0], _width([line[0] for line in lines]))
        table = Text()
        if not self._started:
            self._started = True
            self._add(table, _TITLES, ["bold"] * 5)
        for line in lines:
            status = STATUS_STYLES.get(line[3], "")
            self._add(table, line, ["cyan", "", "bold", status, "" if line[3] else "dim"])
        with self._console.capture() as captured:
            self._console.print(table, end="", soft_wrap=True)
        return captured.get().encode()

    def _add(self, table: Text, line: Line, styles: list[str]) -> None:
        for cell, width, style in zip(line, self._widths, styles, strict=False):
            text = safe(cell).replace("\n", " ")
            table.append(text + " " * max(0, width - cell_len(text)), style).append("  ")
        indent = sum(self._widths) + 2 * len(self._widths)
        room = max(24, self._console.width - indent)
        last = Text(safe(line[4]))
        wrapped = (
            [last] if len(last) <= room and "\n" not in last else last.wrap(self._console, room)
        )
        table.append(f"\n{' ' * indent}".join(piece.plain.rstrip() for piece in wrapped), styles[4])
        table.append("\n")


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
        yield _detail(
            *(
                ("escalated", search["escalation"])
                if search["escalation"]
                else ("best", search["best"])
            )
        )
    if refine := result.get("refine"):
        accepted = f"accepted in round {len(refine['rounds'])}"
        yield _detail("refine", accepted if refine["accepted"] else refine["escalation"])
    for name, value in result.get("facts", {}).items():
        yield _detail(name, value)


def _detail(name: str, value: Any) -> Line:
    text = as_text(value)
    return (
        "",
        "",
        "",
        "",
        f"{name}: {text[:_LONGEST_DETAIL]}{'...' * (len(text) > _LONGEST_DETAIL)}",
    )
