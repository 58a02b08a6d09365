"""Writing the decisions of a long-lived spec to its trace."""

import threading
from collections import deque
from collections.abc import Collection
from itertools import groupby
from pathlib import Path

from solvi_cli.errors import Closed
from solvi_cli.runtime.call import Call
from solvi_cli.runtime.job import Job
from solvi_cli.trace.long_texts import record_bytes
from solvi_cli.trace.records import Decision
from solvi_cli.trace.writer import TraceWriter
from solvi_cli.waiting.forks import reset_now_and_after_fork
from solvi_cli.waiting.pool import shared_pool


class Recorder:
    """Each job is a run of its own in the trace, opened when its first decision comes."""

    def __init__(self, trace: Path) -> None:
        self._trace = trace
        self._writers: dict[Job, TraceWriter] = {}
        self._closed = False
        reset_now_and_after_fork(self)

    def reset(self) -> None:
        self._lock = threading.RLock()
        self._queue: deque[tuple[Call, Decision]] = deque()
        self._flush_due = False

    def writer(self, job: Job) -> TraceWriter:
        if writer := self._writers.get(job):
            return writer
        with self._lock:
            if self._closed:
                raise Closed
            if job not in self._writers:
                self._writers[job] = TraceWriter(self._trace, job.header(self._trace))
            return self._writers[job]

    def add(self, call: Call, decision: Decision) -> None:
        """The call gets its result later, from one write of all the decisions that gather."""
        self._queue.append((call, decision))
        if not self._flush_due:
            self._flush_due = True
            shared_pool.start(self._flush)

    def end_runs(self, keep: Collection[Job]) -> None:
        with self._lock:
            self._flush()
            for job in self._writers.keys() - keep:
                self._writers.pop(job).close()

    def close(self) -> None:
        with self._lock:
            self._flush()
            self._closed = True
            self.end_runs(keep=())

    def _flush(self) -> None:
        with self._lock:
            self._flush_due = False
            gathered = [self._queue.popleft() for _ in range(len(self._queue))]
            for job, same in groupby(gathered, lambda item: item[0].job):
                self._write(job, list(same))

    def _write(self, job: Job, decided: list[tuple[Call, Decision]]) -> None:
        try:
            records = [record_bytes(decision) for _, decision in decided]
            files = [
                file
                for call, made in decided
                if "attachments" in made
                for file in call.attachments(made)
            ]
            hashes = self.writer(job).append(records, files)
        except Exception as error:
            for call, _ in decided:
                call.set_error(error)
            return
        for (call, decision), line_hash in zip(decided, hashes, strict=True):
            decision["hash"] = line_hash.decode()
            call.set_result(decision)
