"""Deciding labelled rows as a batch, with a trace, and judging each as it finishes."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from time import perf_counter
from typing import Any

from solvi_cli.audit.usage import unpriced_replies, usage_of
from solvi_cli.batch.result_shape import ResultShape
from solvi_cli.batch.run import run_batch
from solvi_cli.batch.tracking import Tracker
from solvi_cli.batch.worker import FinishedRow, Worker
from solvi_cli.calibrate.facts import HOW_TO_LABEL
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import BadRow, Outage, SolviError, Undecided
from solvi_cli.evaluate.judge import Judge
from solvi_cli.evaluate.labels import expectation
from solvi_cli.evaluate.scores import Judged, RowScore, Scores
from solvi_cli.features.blocks import answer_text
from solvi_cli.features.memory.held_out import HeldOut
from solvi_cli.runtime.job import Job
from solvi_cli.tables.row import Row
from solvi_cli.trace.records import Decision, Header
from solvi_cli.values.codec import encode
from solvi_cli.values.display import as_text, shortened, shown
from solvi_cli.values.jsontext import dumps, loads

_NO_VALUE = "(none)"


class EvaluationJob(Job):
    def header(self, trace: Path) -> Header:
        return super().header(trace) | {"evaluation": True}

    def decide(
        self, row_id: Any, row: Mapping[str, Any], tape: Tape | None = None, is_plain: bool = False
    ) -> Decision:
        """Every row is timed, not only those that waited."""
        started = perf_counter()
        decision = super().decide(row_id, row, HeldOut.in_place_of(tape or Tape()), is_plain)
        decision["seconds"] = round(perf_counter() - started, 6)
        return decision


class Scorer(Worker):
    """Its results are scores, in the place of answers."""

    def __init__(
        self, job: EvaluationJob, tracker: Tracker | None, column: str | None, by: str | None
    ) -> None:
        """`column` holds the labels, and `by` names the field or the fact that groups the rows."""
        super().__init__(job, ResultShape(), {}, tracker)
        self._column, self._by = column, by
        self._judges = {
            name: Judge(job.spec, name, column, needs_value=True) for name in job.plan.questions
        }
        self._labels: dict[int, dict[str, Any]] = {}  # by position, while a row is under way

    def score(
        self,
        labelled: Iterable[tuple[Row, dict[str, Any]]],
        trace: Path | None,
        is_compared: bool,
        advance: Callable[[], None],
        complain: Callable[[str], None],
    ) -> Scores:
        scores = Scores(list(self._judges), is_compared)
        output = _ScoreOutput(scores, advance, complain)
        scores.halted = run_batch(self, self._judgeable(labelled), output, trace).halted
        return scores

    def finish(
        self, position: int, row: Row, decision: Decision, record: bytes | None
    ) -> FinishedRow:
        labels = self._labels.pop(position)
        score: RowScore = {
            "record": decision.get("hash"),
            "id": shown(decision["id"]),
            "usage": usage_of(decision),
            "unpriced": unpriced_replies(decision),
            "seconds": decision.get("seconds", 0.0),
        }
        try:
            if "outage" in decision:
                raise Outage(decision["outage"])
            score["questions"] = {
                name: self._judged(self._judges[name], row, decision, label)
                for name, label in labels.items()
            }
        except Outage as error:
            score["outage"] = f"{row.where}: {error}"
        except BadRow as error:
            score["error"] = f"{row.where}: {error}"
        if self._by is not None:
            score["group"] = self._group(self._by, row, labels, decision)
        tags = ["interrupted"] if "interrupted" in decision else []
        complaint = score.get("outage") or score.get("error")
        return FinishedRow(position, record, dumps(score), tags, complaint)

    def _judgeable(self, labelled: Iterable[tuple[Row, dict[str, Any]]]) -> Iterator[Row]:
        """No model is paid for a row that could not be judged."""
        for position, (row, labels) in enumerate(labelled):
            try:
                if not row.problem:
                    self._labels[position] = self._usable(row, labels)
            except BadRow as error:
                if position == 0 and not labels:
                    self._refuse_unread_labels(row)
                row.problem = str(error)
            yield row

    def _refuse_unread_labels(self, row: Row) -> None:
        """At once, if the labels are plainly in another column than the one that is read."""
        inputs = self.job.spec.inputs.by_name
        columns = [column for column in row.data if column not in inputs]
        wanted = [self._column] if self._column else self._judges
        by_name = {column.lower(): column for column in columns}
        for name in wanted:
            for close in get_close_matches(name.lower(), by_name.keys() - {self._column}, 1, 0.75):
                raise SolviError(
                    f"{row.where} has no label; did you mean --label {by_name[close]}?"
                )

    def _usable(self, row: Row, labels: dict[str, Any]) -> dict[str, Any]:
        usable, why = {}, f"this row has no label; {HOW_TO_LABEL}"
        for name, judge in self._judges.items():
            if absent := judge.absent_fields(row.data):
                why = f"`correct` reads '{absent[0]}', which this row does not have"
            elif judge.can_judge(labels.get(name)):
                usable[name] = labels.get(name)
        if not usable:
            raise BadRow(why)
        return usable

    def _judged(self, judge: Judge, row: Row, decision: Decision, label: Any) -> Judged:
        verdict, question = judge.verdict(row.data, decision, label), judge.question
        judged: Judged = {"outcome": verdict.outcome, "why": shortened(verdict.why)}
        if verdict.failed:
            judged["failed"] = True
        if label is not None and not judge.judges_value(label):
            with suppress(Undecided):  # `correct` takes labels of any kind
                if (wanted := expectation(question, label).get("answer")) is not None:
                    judged["label"] = _options(wanted)
                    judged["answer"] = _options(decision["answers"][question.name]["answer"])
        return judged

    def _group(self, by: str, row: Row, labels: dict[str, Any], decision: Decision) -> str | None:
        """None if the row has no such field."""
        columns = {f"expected.{name}": label for name, label in labels.items()}
        if len(labels) == 1:
            (columns[self._column or "expected"],) = labels.values()
        fields = columns | dict(row.data)
        found = dict(ResultShape(kept={by: by}).kept_from(fields, self.job.spec.inputs))
        if by not in found and by not in decision["facts"]:
            return None
        value = found[by] if by in found else shown(decision["facts"][by])
        return _NO_VALUE if value in (None, "") else as_text(value)


class _ScoreOutput:
    def __init__(
        self, scores: Scores, advance: Callable[[], None], complain: Callable[[str], None]
    ) -> None:
        self._scores, self._advance, self._complain = scores, advance, complain

    def complain(self, message: str) -> None:
        self._complain(message)

    def results(self, lines: list[bytes]) -> None:
        for line in lines:
            self._scores.add(loads(line))
            self._advance()


def _options(answer: Any) -> list[str]:
    chosen = shown(encode(answer))
    return list(map(answer_text, chosen if isinstance(chosen, list) else [chosen]))
