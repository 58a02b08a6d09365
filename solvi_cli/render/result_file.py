"""Results as the rows of a table file, with a returned record's fields as columns."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from solvi_cli.batch.worker import Worker
from solvi_cli.render.result_columns import result_columns, value_at
from solvi_cli.tables.writer import MAIN_SHEET, TableFile
from solvi_cli.values.codec import decode, tag_of
from solvi_cli.values.display import counted, shown
from solvi_cli.values.document import Document
from solvi_cli.values.jsontext import Json

MAX_FIELDS = 500  # a mapping whose keys are data would otherwise add columns without end
_MAX_SHEETS = 20
_TYPED = ("$decimal", "$date", "$datetime")


class ResultRows:
    """Takes results whose values are still encoded, so that amounts and dates keep their types."""

    def __init__(self, worker: Worker, table: TableFile) -> None:
        self._table, self._has_sheets = table, table.ending == ".xlsx"
        self._columns = result_columns(worker)
        questions = worker.job.plan.questions
        # Each question that returns a value, and the title of that value's own column.
        self._returning = {
            path[1]: title
            for title, path in self._columns.items()
            if path[0] == "answers" and path[2] == "value" and path[1] in questions
        }
        self._fixed = {t: p for t, p in self._columns.items() if t not in self._returning.values()}
        self._fields: dict[str, dict[str, bool]] = {name: {} for name in self._returning}

    def add(self, result: dict[str, Any]) -> None:
        row = {title: _cell(value_at(result, path)) for title, path in self._fixed.items()}
        for question in self._returning:
            answer = value_at(result, ("answers", question)) or {}
            cells = dict(self._value_cells(question, answer, row["id"]))
            fields = self._fields[question]
            if len(fields.keys() | cells.keys()) > MAX_FIELDS:
                cells = {self._returning[question]: shown(answer["value"])}
            for title, cell in cells.items():
                fields[title] = fields.get(title, False) or cell is not None
            row |= cells
        self._table.add(row)

    def finish(self) -> None:
        """Put each question's fields where its value would stand."""
        questions = {title: question for question, title in self._returning.items()}
        titles: list[str] = []
        for title in self._columns:
            fields = self._fields.get(questions.get(title, ""), {})
            titles += _worth_a_column(fields) or [title]
        self._table.sheets[MAIN_SHEET].columns = dict.fromkeys(titles)

    def _value_cells(
        self, question: str, answer: dict[str, Any], row_id: Any
    ) -> Iterator[tuple[str, Any]]:
        evidence = shown(answer.get("evidence", []))
        pages = _Pages(evidence) if evidence else _NO_QUOTES
        leaves = _leaves(answer["value"], "") if answer.get("value") is not None else ()
        for field, value in leaves:
            title = self._title(question, field)
            if self._has_sheets and self._may_be_sheet(field or question, value):
                for index, item in enumerate(_items(value)):
                    place = f"{field}.{index}".lstrip(".")
                    self._add_item(field or question, row_id, index + 1, item, place, pages)
                yield title, counted(len(_items(value)), "row")
            else:
                yield title, _cell(value)
                if page := pages.of(field, value):
                    yield f"{title}.page", page
        if evidence and self._has_sheets:
            for quote in evidence:
                found = {key: quote.get(key) for key in ("field", "quote", "page", "start", "end")}
                self._table.add({"id": row_id, "question": question, **found}, "evidence")
        elif evidence:
            yield f"{question}.evidence", evidence

    def _title(self, question: str, field: str) -> str:
        if not field:
            return self._returning[question]
        if len(self._returning) == 1 and field not in self._columns:
            return field
        is_taken = f"{question}.{field}" in self._columns or field == "evidence"
        return f"{question}.value.{field}" if is_taken else f"{question}.{field}"

    def _may_be_sheet(self, title: str, value: Json) -> bool:
        sheets, items = self._table.sheets, _items(value)
        has_room = _sheet(title) in sheets or len(sheets) < _MAX_SHEETS
        return has_room and bool(items) and all(map(_fields_of, items))

    def _add_item(
        self, title: str, row_id: Any, number: int, item: Json, place: str, pages: "_Pages"
    ) -> None:
        row = {"id": row_id, "item": number}
        for field, value in _leaves(item, ""):
            column = f"item.{field}" if field in ("id", "item") else field
            row[column] = _cell(value)
            if page := pages.of(f"{place}.{field}", value):
                row.setdefault(f"{column}.page", page)
        known = self._table.sheets.get(_sheet(title))
        if len(row.keys() | (known.columns if known else ())) > MAX_FIELDS:
            row = {"id": row_id, "item": number, "value": shown(item)}
        self._table.add(row, _sheet(title))


class _Pages:
    """The page of a field that is a quote, or a piece of a document."""

    def __init__(self, evidence: list[dict[str, Any]]) -> None:
        paged = [quote for quote in evidence if "page" in quote]
        self._by_field = {quote["field"]: quote["page"] for quote in paged}
        # For a value that was computed from the quoted one, and so has other fields.
        self._by_text: dict[str, set[int]] = defaultdict(set)
        for quote in paged:
            if len(words := quote["quote"].split()) > 1:
                self._by_text[" ".join(words)].add(quote["page"])

    def of(self, field: str, value: Json) -> int | None:
        if type(value) is dict and tag_of(value) == "$document":
            piece: Document = decode(value)
            return None if piece.source else piece.page_at(0)
        if field in self._by_field or type(value) is not str or not self._by_text:
            return self._by_field.get(field)
        pages = self._by_text[" ".join(value.split())]
        return min(pages) if len(pages) == 1 else None


_NO_QUOTES = _Pages([])


def _sheet(title: str) -> str:
    return f"{title}.value" if title in (MAIN_SHEET, "evidence") else title


def _fields_of(value: Json) -> dict[str, Json] | None:
    """Of a mapping, a pydantic model or a dataclass."""
    if type(value) is dict and tag_of(value) == "$object":
        value = value["$object"]["fields"]
    return value if type(value) is dict and not tag_of(value) else None


def _items(value: Json) -> list[Json]:
    items = value.get("$tuple") if type(value) is dict else value
    return items if type(items) is list else []


def _leaves(value: Json, path: str) -> Iterator[tuple[str, Json]]:
    """A record's fields at any depth, by their dotted paths; any other value as it is."""
    fields = _fields_of(value)
    # With a dot in a key, two paths could be spelled alike.
    if not fields or any(not name or "." in name for name in fields):
        yield path, value
        return
    for name, item in fields.items():
        yield from _leaves(item, f"{path}.{name}" if path else name)


def _cell(value: Json) -> Any:
    if type(value) is not dict and type(value) is not list:
        return value
    return decode(value) if type(value) is dict and tag_of(value) in _TYPED else shown(value)


def _worth_a_column(fields: dict[str, bool]) -> list[str]:
    """Without `address`, where that is only ever empty and `address.city` is there."""
    parents = {title.rpartition(".")[0] for title in fields}
    return [title for title, has_value in fields.items() if has_value or title not in parents]
