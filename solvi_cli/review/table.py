"""Reviews in bulk: what waits goes out as a table, and comes back with answers."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from solvi_cli.binding.inputs import Input, Inputs
from solvi_cli.errors import BadRow, SolviError
from solvi_cli.review.corrections import Correction, Corrections, disagree, latest_corrections
from solvi_cli.review.item import ReviewItem
from solvi_cli.review.options import offered_options
from solvi_cli.review.questions import RecordedQuestions
from solvi_cli.review.queue import reasons_to_review, shown_fields, visible_proposal, visible_why
from solvi_cli.review.recording import Made, recording
from solvi_cli.tables.reader import NoRows, read_columns
from solvi_cli.tables.row import ReadOptions, Row
from solvi_cli.tables.writer import TableFile
from solvi_cli.trace.lookup import SAFE_PREFIX, find_decision
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.records import Decision, Header
from solvi_cli.trace.selection import Traces
from solvi_cli.values.display import as_text, shown

# The columns that are read back. `answer` stays as typed, since only its question knows its type.
COLUMNS = {"record": str, "question": str, "answer": Any, "right": bool, "by": str}
_LIKELIEST = 3
_MOST_FAULTS = 10


@dataclass
class Imported:
    recorded: int = 0
    unchanged: int = 0  # the trace says the same already
    skipped: int = 0  # neither `answer` nor `right`
    replaced: list[Correction] = field(default_factory=list)  # earlier ones that said otherwise


def export(items: Iterable[ReviewItem], path: Path, traces: Traces) -> Counter[str]:
    """Gives how many rows there are for each reason."""
    filled_in, counts = _answers_in(path), Counter[str]()
    rows = []
    for item in items:
        if where := filled_in.get(item.key):
            raise SolviError(
                f"{where} has an answer that is not recorded and would be lost; "
                f"run `solvi correct --from {path}` first, or name another file"
            )
        rows.append(_row(item))
        counts[rows[-1]["reason"]] += 1
    with TableFile(path, COLUMNS, traces.paths) as table:
        for row in rows:
            table.add(row)
    return counts


def read_corrections(path: Path, reading: ReadOptions | None = None) -> Iterator[Row]:
    with suppress(NoRows):  # as when nothing waited
        yield from read_columns(path, COLUMNS, reading)


def verdict_in(answer: Any, right: Any) -> tuple[Any, bool | None]:
    """Those two cells of a row that came by itself, read as they are in a file."""
    if _filled(right) is None:
        return _filled(answer), None
    return _filled(answer), Inputs([Input("right", bool)], Path()).facts({"right": right})["right"]


def import_corrections(
    rows: Iterable[Row],
    traces: Traces,
    questions: RecordedQuestions,
    source: str,
    question: str | None = None,
    by: str | None = None,
) -> Imported:
    """`question` and `by` stand in for empty cells. With a bad row, nothing is recorded."""
    result, given = Imported(), list[Row]()
    for row in rows:
        if row.problem or _has_verdict(row):
            given.append(row)
        else:
            result.skipped += 1
    with recording(traces) as record:
        made = _corrections_in(given, traces, questions, source, question, by)
        known = latest_corrections(TraceReader(traces))
        new = _not_yet_known(made, known)
        record(new)
    for item, correction in new:
        if item.key in known and disagree(correction, known[item.key]):
            result.replaced.append(known[item.key])
        known[item.key] = correction
    result.recorded, result.unchanged = len(new), len(given) - len(new)
    return result


def _corrections_in(
    rows: list[Row],
    traces: Traces,
    questions: RecordedQuestions,
    source: str,
    question: str | None,
    by: str | None,
) -> Made:
    decisions = _decisions(traces, {str(row.data.get("record")) for row in rows})
    made, faults = [], []
    for row in rows:
        try:
            if row.problem or not (record := row.data.get("record")):
                raise BadRow(row.problem or "it has no `record`")
            header, decision = decisions.get(record) or find_decision(traces, record)
            asked = questions.of(header, decision, row.data.get("question") or question)
            item = ReviewItem(header, decision, asked)
            verdict = _answer(row), row.data.get("right")
            made.append((item, item.correction(*verdict, source, row.data.get("by") or by)))
        except SolviError as error:
            faults.append(f"{row.where}: {error}")
    _refuse(faults)
    return made


def _row(item: ReviewItem) -> dict[str, Any]:
    decision, name = item.decision, item.question.name
    row = dict.fromkeys(COLUMNS) | {
        "record": decision["hash"],
        "question": name,
        "reason": reasons_to_review(decision).get(name, "answered"),
        "proposed": _as_typed(visible_proposal(item)),
        "id": shown(decision["id"]),
    }
    after: dict[str, Any] = {}
    for rank, (option, probability) in enumerate(offered_options(item)[:_LIKELIEST], 1):
        if probability is not None:
            after |= {f"option_{rank}": option, f"probability_{rank}": round(probability, 3)}
    if not after:
        after["options"] = _as_typed(list(item.question.options))
    after["why"] = visible_why(item)
    taken = {*row, *after}
    for key, value in shown_fields(item).items():
        row[f"input.{key}" if key.strip().casefold() in taken else key] = value
    return row | after


def _as_typed(answer: Any) -> Any:
    return ", ".join(map(as_text, answer)) if isinstance(answer, list) else answer


def _filled(cell: Any) -> Any:
    return None if isinstance(cell, str) and not cell.strip() else cell


def _answer(row: Row) -> Any:
    return _filled(row.data.get("answer"))


def _has_verdict(row: Row) -> bool:
    return _answer(row) is not None or row.data.get("right") is not None


def _answers_in(path: Path) -> dict[tuple[str, str], str]:
    """Where an earlier export of this name was filled in, by record and question."""
    with suppress(SolviError):
        rows = filter(_has_verdict, read_corrections(path) if path.is_file() else ())
        return {
            (row.data.get("record", ""), row.data.get("question", "")): row.where for row in rows
        }
    return {}


def _decisions(traces: Traces, records: set[str]) -> dict[str, tuple[Header, Decision]]:
    """Those named by their whole record, or as records are shown, found in one pass."""
    reader, found = TraceReader(traces), {}
    for line in reader.lines() if records else ():
        for name in (line.hash, line.hash[:SAFE_PREFIX]) if line.kind == "decision" else ():
            if name in records and (parsed := reader.parse(line)):
                found[name] = parsed
    return found


def _not_yet_known(made: Made, known: Corrections) -> Made:
    """Where rows about one item differ, all are kept, so that a disagreement is on record."""
    last = {item.key: correction for item, correction in made}
    new, before = [], Corrections()
    for item, correction in made:
        is_known = _say_the_same(last[item.key], known.get(item.key))
        if not (is_known or _say_the_same(correction, before.get(item.key))):
            new.append((item, correction))
        before[item.key] = correction
    return new


def _say_the_same(new: Correction, old: Correction | None) -> bool:
    return old is not None and (old["answer"], old["by"]) == (new["answer"], new["by"])


def _refuse(faults: Sequence[str]) -> None:
    if faults:
        more = [f"and {len(faults) - _MOST_FAULTS:,} more"] * (len(faults) > _MOST_FAULTS)
        raise SolviError("\n".join([*faults[:_MOST_FAULTS], *more, "nothing was recorded"]))
