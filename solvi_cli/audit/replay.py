"""Replay: is the chain intact, is the code the same, and does every result still follow?"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from solvi_cli.audit.recompute import UNRECORDED, Difference, first_difference, recompute
from solvi_cli.audit.recorded_specs import RecordedSpecs, job_like
from solvi_cli.engine.plan import Answer
from solvi_cli.errors import BadRow, Exit, describe
from solvi_cli.runtime.job import Job
from solvi_cli.spec.loader import Spec
from solvi_cli.trace.line import Line
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.records import ABOUT_THE_RECORD, Decision, Header
from solvi_cli.trace.selection import Traces
from solvi_cli.trace.verification import Problem
from solvi_cli.values.display import shown
from solvi_cli.values.jsontext import canonical, dumps

_NOT_THE_OUTCOME = frozenset({"id", "input", *ABOUT_THE_RECORD})


class Mismatch(TypedDict):
    id: Any
    step: str
    why: str
    record: str


@dataclass
class ReplayReport:
    decisions: int = 0
    erased: int = 0  # lines
    mismatches: list[Mismatch] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)  # entries and files
    problems: list[Problem] = field(default_factory=list)  # of the chain
    specs: list[str] = field(default_factory=list)
    outage: str | None = None

    @property
    def same_result(self) -> bool:
        """A trace without decisions passes only if they were erased."""
        return self.decisions + self.erased > 0 and not self.mismatches

    @property
    def ok(self) -> bool:
        return self.same_result and not self.problems

    @property
    def exit_code(self) -> Exit:
        return Exit.OUTAGE if self.outage else Exit.DECIDED if self.ok else Exit.GATE_FAILED


class Replayer:
    """Replays the lines of runs that share a spec, a command and its questions."""

    def __init__(self, job: Job, rerun: bool = False) -> None:
        self.job = job
        self.outage: str | None = None
        self._rerun = rerun

    def check(self, line: Line) -> Mismatch | None:
        stored: Decision = {}
        try:
            stored = line.record()
            found = self._difference(stored, line)
        except BadRow as error:
            found = Difference("input", str(error))
        except (AttributeError, KeyError, TypeError, ValueError) as error:  # an edited line
            found = Difference("record", f"it is not a whole decision ({describe(error)})")
        if found is None:
            return None
        row_id = shown(stored.get("id"))
        return {"id": row_id, "step": found.step, "why": found.why, "record": line.hash}

    def _difference(self, stored: Decision, line: Line) -> Difference | None:
        if stored.get("stopped") and not _given_answers(stored):
            return None  # it claims nothing, and what it was stopped in may never end
        decision, unrecorded = recompute(self.job, stored, (), self._rerun, line.is_plain())
        if not unrecorded and _ends_alike(decision, stored, line):
            return None
        if self._rerun:
            self.outage = self.outage or decision.get("outage")
        if "outage" in stored and decision.get("outage") != stored["outage"]:
            # A part that is not recorded raised it, and its service may be back by now.
            stored, unrecorded = {"answers": _given_answers(stored)}, []
        found = first_difference(self.job, stored, decision, unrecorded)
        return found or (Difference(unrecorded[0], UNRECORDED) if unrecorded else None)


def _given_answers(decision: Decision) -> dict[str, Answer]:
    return {name: a for name, a in decision["answers"].items() if a["status"] != "abstain"}


def _ends_alike(decision: Decision, stored: Decision, line: Line) -> bool:
    """Whether all that follows from the input is the same, byte for byte."""
    outcome = decision.copy()
    del outcome["id"], outcome["input"]
    if line.ends_with(outcome) and list(stored)[-len(outcome) - 1] == "input":
        return True  # as most do, which spares encoding the stored one
    return dumps(outcome) == dumps({k: v for k, v in stored.items() if k not in _NOT_THE_OUTCOME})


# Gives the mismatches among decision lines, each paired with the replayer of its run.
Checker = Callable[[Iterable[tuple[Replayer, Line]]], Iterable[Mismatch | None]]


def check_here(lines: Iterable[tuple[Replayer, Line]]) -> Iterator[Mismatch | None]:
    return (replayer.check(line) for replayer, line in lines)


def replay(
    traces: Traces | Path,
    spec: Path | None = None,
    rerun: bool = False,
    checker: Checker = check_here,
) -> ReplayReport:
    """Without `spec`, each run is replayed with the spec file that it was made with."""
    reader, report = TraceReader(traces), ReplayReport()
    specs = RecordedSpecs(spec, offline=not rerun)
    replayers: dict[tuple[Spec, str], Replayer] = {}

    def replayer_of(header: Header) -> Replayer:
        loaded = specs.of(header)
        changed = loaded.fingerprints.changed_since(header)
        report.changed = list(dict.fromkeys(report.changed + changed))
        work = loaded, canonical([header["command"], header["questions"]])
        if work not in replayers:
            replayers[work] = Replayer(job_like(header, loaded), rerun)
        return replayers[work]

    def lines() -> Iterator[tuple[Replayer, Line]]:
        by_run: dict[str, Replayer] = {}
        for line in reader.lines():
            if line.kind != "decision":
                continue
            if (run := line.run) not in by_run:
                if (found := reader.parse(line)) is None:
                    continue
                by_run[run] = replayer_of(found[0])
                del found  # it holds the parsed row, which may be large
            report.decisions += 1
            yield by_run[run], line

    with closing(specs):
        report.mismatches = [mismatch for mismatch in checker(lines()) if mismatch]
    report.specs, report.problems = specs.paths, reader.verification.problems
    if not (reader.traces.since or reader.traces.until) or report.decisions:
        report.erased = reader.verification.erased
    report.outage = next((r.outage for r in replayers.values() if r.outage), None)
    return report
