"""From a row to the bytes that are recorded and printed for it, wherever that runs."""

from collections.abc import Mapping
from typing import Any

import msgspec

from solvi_cli.engine.tape import Tape
from solvi_cli.errors import BadRow
from solvi_cli.runtime.job import Job
from solvi_cli.runtime.outcome import needs_person
from solvi_cli.tables.row import Row
from solvi_cli.trace.records import Decision
from solvi_cli.trace.results import result_of
from solvi_cli.values.codec import encode
from solvi_cli.values.display import shown
from solvi_cli.values.jsontext import dumps


class FinishedRow(msgspec.Struct, array_like=True, gc=False):
    position: int  # in the input, from 0
    record: bytes | None  # still to be written to the trace
    result: bytes  # its `record` is null until then
    tags: list[str]  # what the summary counts
    complaint: str | None = None  # for stderr


class Worker:
    def __init__(self, job: Job, with_facts: bool, expect: Mapping[str, Any]) -> None:
        self.job = job
        self.with_facts = with_facts
        self.expect = expect
        self._features = job.spec.features

    def decide(self, position: int, row: Row) -> FinishedRow:
        try:
            if row.problem is not None:
                raise BadRow(row.problem)
            decision = self.job.decide(row.id, row.data, Tape(row.earlier))
        except BadRow as error:
            message = f"{row.where}: {error}"
            result = dumps({"id": shown(encode(row.id)), "error": message})
            return FinishedRow(position, None, result, ["error"], message)
        return self.finish(position, decision, dumps(decision))

    def finish(self, position: int, decision: Decision, record: bytes | None) -> FinishedRow:
        tags: list[str] = []
        for answer in decision["answers"].values():
            tags.append(answer["status"])
        done = FinishedRow(position, record, dumps(result_of(decision, self.with_facts)), tags)
        if ("refine" in decision or "search" in decision) and needs_person(decision):
            tags[:] = [status for status in tags if status == "abstain"] + ["escalated"]
        if "interrupted" in decision:
            tags.append("interrupted")
        for feature in self._features:
            tags += feature.summary_tags(decision)
        for question in self.expect:
            got, wanted = decision["answers"][question]["answer"], self.expect[question]
            if got != wanted:
                tags.append("unexpected")
                done.complaint = f"row {decision['id']}: {question} is {got}, not {wanted}"
        if "outage" in decision:
            tags.append("outage")
            done.complaint = f"row {decision['id']}: {decision['outage']}"
        return done
