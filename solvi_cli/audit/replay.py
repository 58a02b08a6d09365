"""Replay: is the chain intact, is the code the same, and does every result still follow?"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from solvi_cli.audit.recompute import UNRECORDED, Difference, first_difference, recompute
from solvi_cli.batch.job import Job
from solvi_cli.errors import BadRow, Exit, SolviError, describe
from solvi_cli.models.gateway import Gateway
from solvi_cli.spec.loader import Spec, load_spec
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
        if not unrecorded and _is_written_as(decision, line):
            return None
        if self._rerun:
            self.outage = self.outage or decision.get("outage")
        found = first_difference(self.job, stored, decision, unrecorded)
        return found or (Difference(unrecorded[0], UNRECORDED) if unrecorded else None)


def _is_written_as(decision: Decision, line: bytes) -> bool:
    keys = memoryview(dumps(decision))[1:]
    return len(keys) == len(line) - chain.KEYS_START and line.endswith(keys)


# Gives the mismatches among decision lines, each paired with the replayer of its run.
Checker = Callable[[Iterable[tuple[Replayer, bytes]]], Iterable[Mismatch | None]]


def check_here(lines: Iterable[tuple[Replayer, bytes]]) -> Iterator[Mismatch | None]:
    return (replayer.check(line) for replayer, line in lines)


def replay(
    trace: Path, spec: Path | None = None, rerun: bool = False, checker: Checker = check_here
) -> ReplayReport:
    """Without `spec`, each run is replayed with the spec file that it was made with."""
    reader, report = TraceReader(trace), ReplayReport()
    runs = _Runs(trace, spec, rerun, report)

    def lines() -> Iterator[tuple[Replayer, bytes]]:
        by_run: dict[bytes, Replayer] = {}
        for line in reader.lines():
            if line.startswith(b'"kind"', chain.KEYS_START):
                continue
            if (run := line[chain.RUN]) not in by_run:
                if (found := reader.parse(line)) is None:
                    continue
                by_run[run] = runs.replayer(found[0])
            report.decisions += 1
            yield by_run[run], line

    try:
        report.mismatches = [mismatch for mismatch in checker(lines()) if mismatch]
    finally:
        runs.close()
    report.problems = reader.verification.problems
    return report


class _Runs:
    """Loads each spec once, however many runs used it, and notes what has changed since."""

    def __init__(self, trace: Path, spec: Path | None, rerun: bool, report: ReplayReport) -> None:
        self._trace, self._spec, self._rerun, self._report = trace, spec, rerun, report
        self._specs: dict[str, Spec] = {}
        self._replayers: dict[str, Replayer] = {}

    def replayer(self, header: Header) -> Replayer:
        path = self._spec or spec_of(self._trace, header)
        key = canonical([str(path), header["env"]])
        if key not in self._specs:
            gateway = Gateway(offline=not self._rerun)
            self._specs[key] = load_spec(path, gateway, recorded_env=header["env"])
        spec, report = self._specs[key], self._report
        report.specs = list(dict.fromkeys([*report.specs, str(path)]))
        report.changed = list(
            dict.fromkeys(report.changed + spec.fingerprints.changed_since(header))
        )
        key += canonical([header["command"], header["questions"]])
        if key not in self._replayers:
            self._replayers[key] = Replayer(job_like(header, spec), self._rerun)
        return self._replayers[key]

    def close(self) -> None:
        self._report.outage = next((r.outage for r in self._replayers.values() if r.outage), None)
        for spec in self._specs.values():
            spec.gateway.close()


def job_like(header: Header, spec: Spec) -> Job:
    """The job of a recorded run, as far as `spec` still has its section and its questions."""
    command = header["command"] if header["command"] in ("run", *spec.loops) else "ask"
    questions = [name for name in header["questions"] or () if name in spec.catalog.questions]
    return Job(spec, command, questions)


def spec_of(trace: Path, header: Header) -> Path:
    """The spec file that a run was made with."""
    path = (trace.resolve().parent / header["spec"]).resolve()
    if not path.is_file():
        raise SolviError(f"{trace} was made with {path}, which is not there; name it with --spec")
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
