"""From a row to the bytes that are recorded and printed for it, wherever that runs."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import msgspec

from solvi_cli.batch.result_shape import ResultShape
from solvi_cli.batch.tracking import Tracker, decide_row
from solvi_cli.errors import BadRow
from solvi_cli.runtime.job import Job
from solvi_cli.runtime.outcome import needs_person
from solvi_cli.tables.row import Row
from solvi_cli.trace.long_texts import record_bytes
from solvi_cli.trace.records import Decision, is_final
from solvi_cli.trace.results import result_of
from solvi_cli.values.codec import encode
from solvi_cli.values.jsontext import dumps


class FinishedRow(msgspec.Struct, array_like=True, gc=False):
    position: int  # in the input, from 0
    record: bytes | None  # still to be written to the trace
    result: bytes  # its `record` is null until then
    tags: list[str]  # what the summary counts
    complaint: str | None = None  # for stderr
    journal_name: str | None = None  # of the replies that the record makes needless
    attachments: tuple[bytes, ...] = ()  # to be stored with the record


class Worker:
    def __init__(
        self, job: Job, shape: ResultShape, expect: Mapping[str, Any], tracker: Tracker | None
    ) -> None:
        """A run without a trace has no `tracker`."""
        self.tracker = tracker
        self.job = job
        self.shape = shape
        self.expect = expect
        self._view = shape.view
        self._features = job.spec.features
        self._counts_statuses_alone = not (shape.kept or expect or job.spec.features)
        self._decide = tracker.decide if tracker else partial(decide_row, job)

    def decide(self, position: int, row: Row) -> FinishedRow:
        try:
            if row.problem is not None:
                raise BadRow(row.problem)
            decision = self._decide(row)
        except BadRow as error:
            message = f"{row.where}: {error}"
            result, tags = {"id": self.shape.view(encode(row.id)), "error": message}, ["error"]
            self._add_kept(row, result, tags)
            return FinishedRow(position, None, dumps(result), tags, message)
        done = self.finish(position, row, decision, record_bytes(decision))
        if row.attachments and self.tracker:
            done.attachments = row.attachments
        if row.journal_name and is_final(decision):
            done.journal_name = row.journal_name
        return done

    def finish(
        self, position: int, row: Row, decision: Decision, record: bytes | None
    ) -> FinishedRow:
        tags: list[str] = []
        for answer in decision["answers"].values():
            tags.append(answer["status"])
        result = result_of(decision, self.shape.with_facts, self._view)
        if self._counts_statuses_alone and "outage" not in decision:
            return FinishedRow(position, record, dumps(result), tags)
        if self.shape.kept:
            self._add_kept(row, result, tags)
        done = FinishedRow(position, record, dumps(result), tags)
        if ("refine" in decision or "search" in decision) and needs_person(decision):
            tags[:] = [tag for tag in tags if tag not in ("ok", "forced")] + ["escalated"]
        if "interrupted" in decision:
            tags.append("interrupted")
        for feature in self._features:
            tags += feature.summary_tags(decision)
        if "search" in decision and decision["search"].get("audit", {}).get("counter_examples"):
            tags.append("false cut")
            done.complaint = f"row {decision['id']}: {decision['search']['why_exact']}"
        for question in self.expect:
            got, wanted = decision["answers"][question]["answer"], self.expect[question]
            if got != wanted:
                tags.append("unexpected")
                done.complaint = f"row {decision['id']}: {question} is {got}, not {wanted}"
        if "outage" in decision:
            tags.append("outage")
            done.complaint = f"row {decision['id']}: {decision['outage']}"
        return done

    def _add_kept(self, row: Row, result: dict[str, Any], tags: list[str]) -> None:
        found = dict(self.shape.kept_from(row.data, self.job.spec.inputs))
        result |= dict.fromkeys(self.shape.kept) | found
        tags += [f"kept:{key}" for key in found]
