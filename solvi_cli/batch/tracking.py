"""Keeping, as a row is decided, what `--resume` will need: its replies and the files it read."""

from contextvars import copy_context
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from solvi_cli.binding.data_reads import Reads, paths_in, row_paths
from solvi_cli.binding.file_digests import quick_digest
from solvi_cli.binding.spec_data import SpecData
from solvi_cli.engine.tape import Tape
from solvi_cli.runtime.job import Job
from solvi_cli.tables.row import Row
from solvi_cli.trace.records import Decision
from solvi_cli.values.codec import Unrecordable, encode
from solvi_cli.values.jsontext import digest

if TYPE_CHECKING:
    from solvi_cli.models.journal import Journal


def decide_row(job: Job, row: Row) -> Decision:
    decision = job.decide(row.id, row.data, tape := Tape(row.earlier), row.is_plain)
    tape.unrecorded_work.clear()  # it refers back to the tape, so both would linger
    if "attachments" in decision:
        row.attachments = tuple(tape.attachments.values())
    return decision


class Tracker:
    """One for each process that decides a run's rows."""

    def __init__(self, job: Job, data: SpecData, journal: "Journal | None", resumes: bool) -> None:
        """Only a spec with models has a `journal`."""
        self.data = data
        self.journal = journal
        self.resumes = resumes
        self.data_changed = False  # since a run that this one resumes
        inputs = job.spec.inputs.by_name.values()
        self._path_inputs = [item.name for item in inputs if "Path" in str(item.hint)]
        self.needs_context = bool(journal or self._path_inputs)  # of its own, for each row
        self._job = job
        self._has_read = False
        self.digest = lru_cache(4096)(quick_digest)  # many rows name one database

    def decide(self, row: Row) -> Decision:
        """The decision, with `files` if it rests on any that the run's header does not list."""
        if self.needs_context:
            decision = copy_context().run(self._decide_in_context, row)
        else:
            decision = decide_row(self._job, row)
        self.add_files(decision)
        return decision

    def add_files(self, decision: Decision) -> bool:
        """Those that the spec's code read while it was made. False if it stays as it was."""
        new = self.data.newly_read() if self.data.reads.has_new else None
        if new or self._has_read:
            # Code may keep what it has read, so every later row rests on those files too.
            self._has_read = True
            decision.setdefault("files", {})["spec"] = new or {}
        return self._has_read

    def paths_of(self, row: Row) -> tuple[str, ...]:
        """The files and folders that a row's inputs name. Raises BadRow."""
        if not self._path_inputs:
            return ()
        named = {name: row.data[name] for name in self._path_inputs if name in row.data}
        given = self._job.spec.inputs.facts(named)
        return tuple(paths_in(map(given.get, self._path_inputs)))

    def digests(self, paths: tuple[str, ...]) -> Reads:
        return {self.data.name(path): self.digest(path) for path in paths}

    def journal_name(self, row: Row) -> str | None:
        if self.journal is None:
            return None
        try:
            return digest([self._job.spec.fingerprints.whole, encode([row.id, row.data])])[:32]
        except Unrecordable:  # reported when it is decided
            return None

    def _decide_in_context(self, row: Row) -> Decision:
        row_paths.set(paths := self.paths_of(row))
        digests = self.digests(paths)
        row.journal_name = name = self.journal_name(row)
        if self.journal and name:
            from solvi_cli.models.journal import RowJournal, current_journal

            options = self.resumes, self.data_changed
            current_journal.set(RowJournal(self.journal, name, encode(row.id), *options))
        decision = decide_row(self._job, row)
        if digests:
            decision["files"] = {"row": digests}
        return decision


def journal_for(job: Job, trace: Path) -> "Journal | None":
    if not job.spec.gateway.concurrency:
        return None
    from solvi_cli.models.journal import Journal

    return Journal(trace)
