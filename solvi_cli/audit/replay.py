"""Replay: is the chain intact, is the code the same, and does every result still follow?"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from solvi_cli.audit.recompute import UNRECORDED, Difference, first_difference, recompute
from solvi_cli.audit.recorded_specs import RecordedSpecs, job_like
from solvi_cli.errors import BadRow, Exit, describe
from solvi_cli.runtime.job import Job
from solvi_cli.spec.loader import Spec
from solvi_cli.trace import chain
from solvi_cli.trace.reader import Problem, TraceReader
from solvi_cli.trace.records import Decision, Header
from solvi_cli.values.display import shown
from solvi_cli.values.jsontext import canonical, dumps, loads


class Mismatch(TypedDict):
    id: Any
    step: str
    why: str
    record: str


@dataclass
class ReplayReport:
    decisions: int = 0
    mismatches: list[Mismatch] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)  # entries and files
    problems: list[Problem] = field(default_factory=list)  # of the chain
    specs: list[str] = field(default_factory=list)
    outage: str | None = None

    @property
    def ok(self) -> bool:
        return self.decisions > 0 and not self.mismatches and not self.problems

    @property
    def exit_code(self) -> Exit:
        return Exit.OUTAGE if self.outage else Exit.DECIDED if self.ok else Exit.GATE_FAILED


class Replayer:
    """Replays the lines of runs that share a spec, a command and its questions."""

    def __init__(self, job: Job, rerun: bool = False) -> None:
        self.job = job
        self.outage: str | None = None
        self._rerun = rerun

    def check(self, line: bytes) -> Mismatch | None:
        stored: Decision = {}
        try:
            stored = loads(line)
            found = self._difference(stored, line)
        except BadRow as error:
            found = Difference("input", str(error))
        except (AttributeError, KeyError, TypeError, ValueError) as error:  # an edited line
            found = Difference("record", f"it is not a whole decision ({describe(error)})")
        if found is None:
            return None
        row_id, record = shown(stored.get("id")), line[chain.HASH].decode(errors="replace")
        return {"id": row_id, "step": found.step, "why": found.why, "record": record}

    def _difference(self, stored: Decision, line: bytes) -> Difference | None:
        decision, unrecorded = recompute(self.job, stored, rerun=self._rerun)
        if not unrecorded and _ends_alike(decision, stored, line):
            return None
        if self._rerun:
            self.outage = self.outage or decision.get("outage")
        found = first_difference(self.job, stored, decision, unrecorded)
        return found or (Difference(unrecorded[0], UNRECORDED) if unrecorded else None)


def _ends_alike(decision: Decision, stored: Decision, line: bytes) -> bool:
    """Whether all that follows the input is the same, byte for byte."""
    outcome = decision.copy()
    del outcome["id"], outcome["input"]
    same_size = len(stored) == len(decision) + 2  # the line's `hash` and `run`
    return same_size and line.endswith(dumps(outcome).replace(b"{", b",", 1))


# Gives the mismatches among decision lines, each paired with the replayer of its run.
Checker = Callable[[Iterable[tuple[Replayer, bytes]]], Iterable[Mismatch | None]]


def check_here(lines: Iterable[tuple[Replayer, bytes]]) -> Iterator[Mismatch | None]:
    return (replayer.check(line) for replayer, line in lines)


def replay(
    trace: Path, spec: Path | None = None, rerun: bool = False, checker: Checker = check_here
) -> ReplayReport:
    """Without `spec`, each run is replayed with the spec file that it was made with."""
    reader, report = TraceReader(trace), ReplayReport()
    specs = RecordedSpecs(trace, spec, offline=not rerun)
    replayers: dict[tuple[Spec, str], Replayer] = {}

    def replayer_of(header: Header) -> Replayer:
        loaded = specs.of(header)
        changed = loaded.fingerprints.changed_since(header)
        report.changed = list(dict.fromkeys(report.changed + changed))
        work = loaded, canonical([header["command"], header["questions"]])
        if work not in replayers:
            replayers[work] = Replayer(job_like(header, loaded), rerun)
        return replayers[work]

    def lines() -> Iterator[tuple[Replayer, bytes]]:
        by_run: dict[bytes, Replayer] = {}
        for line in reader.lines():
            if line.startswith(b'"kind"', chain.KEYS_START):
                continue
            if (run := line[chain.RUN]) not in by_run:
                if (found := reader.parse(line)) is None:
                    continue
                by_run[run] = replayer_of(found[0])
            report.decisions += 1
            yield by_run[run], line

    with closing(specs):
        report.mismatches = [mismatch for mismatch in checker(lines()) if mismatch]
    report.specs, report.problems = specs.paths, reader.verification.problems
    report.outage = next((r.outage for r in replayers.values() if r.outage), None)
    return report
