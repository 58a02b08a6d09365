"""Finding, in a trace and its rotated parts, the rows that a run need not decide again."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from solvi_cli.batch.tracking import Tracker
from solvi_cli.binding.data_reads import Reads
from solvi_cli.binding.spec_data import variable_digest
from solvi_cli.engine.tape import without_outages
from solvi_cli.errors import BadRow, Outage
from solvi_cli.runtime.job import Job
from solvi_cli.runtime.secrets import without_passwords
from solvi_cli.tables.row import Row
from solvi_cli.trace.file import TraceFile
from solvi_cli.trace.line import Line, Position
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.records import Decision, is_final
from solvi_cli.trace.rotation import with_rotated
from solvi_cli.trace.selection import Traces
from solvi_cli.values.codec import Unrecordable, encode
from solvi_cli.values.jsontext import Json, sorted_dumps

_SAME_WORK = ("fingerprint", "learned", "questions", "audit", "evaluation")
# A finished record is never displaced by an unfinished one.
_BEST_FIRST = "SELECT file, offset, hash FROM records WHERE key = ? ORDER BY final DESC, rowid DESC"


class EarlierRuns:
    """The intact records of each row, among runs of the same work.

    Their places are kept in a temporary database, so memory stays flat however long the trace.
    """

    def __init__(self, trace: Path, job: Job, tracker: Tracker) -> None:
        self._tracker = tracker
        self._data = _DataChanges(tracker)
        self._traces = Traces(tuple(with_rotated(trace)))
        self._files = {len(self._traces.paths) - 1: TraceFile(trace)}  # others as they are needed
        self._index = sqlite3.connect("")
        try:
            self._index.execute("PRAGMA cache_size = -8000")  # in KiB
            self._index.execute("CREATE TABLE records (key, final, file, offset, hash)")
            places = _places(self._traces, job, self._data)
            self._index.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?)", places)
            self._index.execute("CREATE INDEX by_key ON records (key, final)")
        except sqlite3.Error as error:
            raise Outage(f"cannot index {trace} for --resume: {error}; check TMPDIR") from None
        self._stale_runs = self._data.by_run()
        tracker.data_changed = any(self._stale_runs.values())

    @property
    def changed(self) -> str:
        """The spec's data files that differ from those of the latest run."""
        latest = next(reversed(self._stale_runs.values()), [])
        return ", ".join(latest[:3]) + ", ..." * (len(latest) > 3)

    def reuse(self, row: Row) -> Decision | None:
        """The row's finished record, if that still holds. Else the row gets what it paid for."""
        try:
            stored = row.data if row.is_plain else without_passwords(encode(row.data))
            key = _key(encode(row.id), stored)
            own_files = self._tracker.digests(self._tracker.paths_of(row))
        except (Unrecordable, BadRow):
            return None
        outdated = []
        for file, *place in self._index.execute(_BEST_FIRST, (key,)).fetchall():
            line = self._fetch(file, Position(*place))
            if line is None or line.kind != "decision":  # erased meanwhile
                continue
            decision: Decision = line.record()
            if self._stale_runs[decision["run"]] or self._data.differ(decision, own_files):
                outdated.append(decision)
            elif is_final(decision):
                return decision
            else:
                row.earlier = without_outages(decision.get("recorded", {}))
                break
        for decision in reversed(outdated):
            self._keep_replies(row, decision)
        return None

    def close(self) -> None:
        for file in self._files.values():
            file.close()
        self._index.close()

    def _fetch(self, file: int, position: Position) -> Line | None:
        if file not in self._files:
            self._files[file] = TraceFile(self._traces.paths[file])
        return self._files[file].fetch(position)

    def _keep_replies(self, row: Row, outdated: Decision) -> None:
        """A reply holds as long as its request is the same. Other entries may rest on the files."""
        journal, name = self._tracker.journal, self._tracker.journal_name(row)
        if journal and name:
            parts = without_outages(outdated.get("recorded", {})).values()
            found = [item for entries in parts for item in entries.items()]
            replies = dict(found)
            # Two specs' models may have one name, and the record does not say which gave which.
            for key in {key for key, entry in found if entry != replies[key]}:
                del replies[key]
            journal.add(
                name, {"id": outdated["id"], "input": outdated["input"], "replies": replies}
            )


class _DataChanges:
    """Compares the files that earlier runs read with those on disk."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._now = tracker.data.at_load()
        self._changed: dict[str, set[str]] = defaultdict(set)  # by run
        self.reading_runs: set[str] = set()  # whose decisions name files for those after them
        self.runs_with_erasures: set[str] = set()
        self._written = {name for name, digest in self._now.items() if digest is None}

    def add_run(self, run: str, at_load: Reads) -> None:
        self._changed[run].update(self._now.keys() - at_load.keys())
        self.add_reads(run, at_load)

    def add_reads(self, run: str, reads: Reads) -> None:
        for name, digest in reads.items():
            if digest is None:
                self._written.add(name)
            elif digest != (self._now.get(name) or self._digest(name)):
                self._changed[run].add(name)

    def _digest(self, name: str) -> str:
        if name.startswith("$"):
            return variable_digest(name[1:])
        return self._tracker.digest(os.path.normpath(os.path.join(self._tracker.data.folder, name)))

    def by_run(self) -> dict[str, list[str]]:
        """Files that the spec's own code writes, such as a log, do not count."""
        for run in self.reading_runs & self.runs_with_erasures:
            self._changed[run].add("whatever an erased decision read")
        return {run: sorted(names - self._written) for run, names in self._changed.items()}

    def differ(self, decision: Decision, own_files: Reads) -> bool:
        if not own_files:
            return False
        were = decision.get("files", {}).get("row", {})
        return any(were.get(n) != now and n not in self._written for n, now in own_files.items())


def _places(traces: Traces, job: Job, data: _DataChanges) -> Iterator[tuple[Any, ...]]:
    reader, wanted = TraceReader(traces), job.header(traces.paths[-1])
    commands, numbers = _commands_like(job), {path: n for n, path in enumerate(traces.paths)}

    @cache
    def is_same_work(run: str) -> bool:
        header = reader.headers[run]
        same = all(header.get(key) == wanted.get(key) for key in _SAME_WORK)
        if same := same and header.get("command") in commands:
            data.add_run(run, header.get("data", {}))
        return same

    for line in reader.lines():
        if line.kind == "erased":
            data.runs_with_erasures.add(line.run)
        found = reader.parse(line) if line.kind == "decision" and line.sound else None
        if found and is_same_work(line.run):
            decision = found[1]
            if "spec" in decision.get("files", ()):
                data.reading_runs.add(line.run)
                data.add_reads(line.run, decision["files"]["spec"])
            yield (
                _key(decision["id"], decision["input"]),
                is_final(decision),
                numbers[reader.path],
                line.offset,
                line.hash,
            )


def _commands_like(job: Job) -> set[str]:
    """`run` counts as `ask`, `refine` or `search` where that is all that it does."""
    alike = {"run", *(job.spec.loops or ["ask"])}
    return alike if len(alike) == 2 and job.command in alike else {job.command}


def _key(row_id: Json, row: Json) -> bytes:
    text = sorted_dumps([row_id, row])
    # Ids tend to come in order, so starting with them keeps neighbouring rows on one index page.
    return text[:16] + sha256(text).digest()[:16]
