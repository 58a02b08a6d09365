"""Keeping watch over a spec's promises in its traces, and withdrawing one that is broken."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from solvi_cli.calibrate.facts import is_of_another_spec
from solvi_cli.features.guarantee.file import (
    Calibration,
    CalibrationFile,
    Refutation,
    calibration_path,
    editing_calibration,
    read_calibrations,
    withdrawals_path,
)
from solvi_cli.features.guarantee.guarantee import Guarantee
from solvi_cli.review.corrections import Correction, require_verified
from solvi_cli.review.health import Break, Health
from solvi_cli.review.queue import is_traffic
from solvi_cli.review.spot_checks import SpotCheck
from solvi_cli.review.verdicts import bears_out, may_accept_others
from solvi_cli.review.watch import Watch
from solvi_cli.spec.loader import Spec
from solvi_cli.stats.histogram import Histogram
from solvi_cli.trace.file import TraceFile
from solvi_cli.trace.follow import TraceRewritten, TraceRotated, follow
from solvi_cli.trace.line import Line, Position
from solvi_cli.trace.opening import is_compressed
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.records import Decision, Header
from solvi_cli.trace.selection import Traces
from solvi_cli.trace.times import now, read_time
from solvi_cli.values.jsontext import Json

MAX_WAIT = "7d"


class Watches:
    """A watch for each question with a guarantee. Give it every record of the traces, in order.

    Without `spec` it runs none of the user's code, and takes any other answer as a wrong one.
    """

    def __init__(self, spec: Spec | None = None, max_wait: str = MAX_WAIT) -> None:
        """`max_wait` is the age at which a spot check should have been done."""
        self._spec, self._max_wait = spec, max_wait
        self._spec_path = spec.path if spec else None
        self._fingerprints: dict[str, str] = {}  # of the spec that each calibration was for
        self._watches: dict[str, Watch] = {}
        self._references: dict[str, Histogram] = {}
        self._runs: set[str] = set()
        # With the answer given; and with its decision only where `correct:` will need it.
        self._checks: dict[tuple[str, str], tuple[SpotCheck, Json, Decision | None]] = {}

    def add(self, header: Header, record: Any) -> None:
        if "kind" not in record:
            self._add_decision(header, record)
        elif record["kind"] == "correction":
            self._add_correction(record)

    def health(self) -> dict[str, Health]:
        """Of the calibrations that the spec has now; without one, of the last in the traces."""
        saved, due = self._calibrations(), read_time(self._max_wait)
        if self._spec is None:
            found = {name: self._as_traced(name, saved.get(name), due) for name in self._watches}
        else:
            found = {
                name: self._as_now(guarantee, saved.get(name), due)
                for name, guarantee in self._spec.linker.all(Guarantee).items()
            }
        for name, health in found.items():
            own = saved.get(name)
            if own and own.id == health.calibration and not own.is_from_format_1:
                # There may be no answer yet, and one carries only its own group's promise.
                health.promise = own.promise
        return found

    def _as_traced(self, name: str, saved: Calibration | None, due: str) -> Health:
        health = self._watches[name].health(None, due)
        if saved and saved.id == health.calibration and saved.withdrawn:
            health.broken, health.why = True, saved.withdrawn
        elif saved:
            health.may_overcount = saved.accepts_others and bool(health.wrong)
        return health

    def _as_now(self, guarantee: Guarantee, saved: Calibration | None, due: str) -> Health:
        watch = self._watch(guarantee.name)
        health = watch.health(saved.id if saved else None, due)
        health.problem, earlier = guarantee.problem, health.last_break
        if saved and saved.withdrawn:
            health.broken, health.why = True, saved.withdrawn
        elif saved and earlier and not health.broken and self._was_missed(earlier, saved):
            health.broken = watch.applies_to(earlier, saved)
            health.why = earlier.why if health.broken else None
        return health

    def _was_missed(self, broken: Break, saved: Calibration) -> bool:
        """Reviews lag, so the same spec may have been calibrated again before a break showed."""
        assert self._spec
        is_same_spec = self._fingerprints.get(broken.calibration) == self._spec.fingerprints.whole
        return is_same_spec and not (saved.refutation and saved.refutation.time >= broken.time)

    def _add_decision(self, header: Header, decision: Decision) -> None:
        spec = self._spec
        if not is_traffic(header) or (spec and is_of_another_spec(header, spec)):
            return
        if header["run"] not in self._runs:
            self._runs.add(header["run"])
            self._start_run(header)
        for name, answer in decision["answers"].items():
            if "guarantee" not in answer and name not in self._watches:
                continue
            if check := self._watch(name).add(decision, decision.get("time") or header["time"]):
                self._fingerprints[check.calibration] = header["fingerprint"]
                is_judged = (
                    spec and name in spec.catalog.questions and may_accept_others(spec, name)
                )
                kept = decision if is_judged else None
                self._checks[decision["hash"], name] = check, answer["answer"], kept

    def _add_correction(self, correction: Correction) -> None:
        if found := self._checks.get((correction["record"], correction["question"])):
            check, given, decision = found
            check.wrong = None if "undone" in correction else correction["answer"] != given
            if check.wrong and decision and self._spec:
                check.wrong = not bears_out(correction, decision, self._spec)

    def _watch(self, name: str) -> Watch:
        if name not in self._watches:
            self._watches[name] = Watch(name, self._references)
        return self._watches[name]

    def _calibrations(self) -> dict[str, Calibration]:
        path, loaded = self._spec_path, _as_loaded(self._spec) if self._spec else None
        return read_calibrations(calibration_path(path), loaded) if path else {}

    def _start_run(self, header: Header) -> None:
        """A new calibration starts a new run."""
        if self._spec is None:
            self._spec_path = Path(header["read_from"]).resolve().parent / header["spec"]
        for calibration in self._calibrations().values():
            if calibration.signals:
                self._references[calibration.id] = calibration.signals


class Monitor:
    """Follows the last of the traces as it grows: each `update` reads only the new lines."""

    def __init__(self, traces: Traces, spec: Spec | None = None, max_wait: str = MAX_WAIT) -> None:
        self._traces, self._spec, self._max_wait = traces, spec, max_wait
        self._watches: Watches | None = None
        self._position: Position | None = None

    def update(self) -> dict[str, Health]:
        """Raises SolviError if a trace does not verify."""
        watches, self._watches = self._watches, None  # after a failure, all is read anew
        try:
            if watches:
                self._catch_up(watches)
        except TraceRewritten:
            watches = None
        self._watches = watches or self._read_all()
        return self._watches.health()

    def _read_all(self) -> Watches:
        watches, reader = Watches(self._spec, self._max_wait), TraceReader(self._traces)
        self._position = None
        for line in reader.lines():
            if line.kind in ("decision", "correction") and (found := reader.parse(line)):
                watches.add(*found)
            if reader.path == self._traces.paths[-1]:
                self._position = line.position
        require_verified(reader)
        return watches

    def _catch_up(self, watches: Watches) -> None:
        for file, line in self._new_lines():
            if line.kind == "erasure" or not line.sound:
                raise TraceRewritten
            if line.kind in ("decision", "correction"):
                header = file.header_of(line)
                if line.kind == "correction" or self._traces.covers(line, header):
                    watches.add(header, line.record())
            self._position = line.position

    def _new_lines(self) -> Iterator[tuple[TraceFile, Line]]:
        *older, live = self._traces.paths
        if is_compressed(live):
            return
        try:
            yield from follow(live, self._position)
        except TraceRotated as rotated:
            if rotated.moved_to:
                yield from follow(rotated.moved_to, self._position)
                paths = (*older, rotated.moved_to, live)
                self._traces = Traces(paths, self._traces.since, self._traces.until)
            self._position = None
            yield from follow(live)


def withdraw(spec: Spec, health: Mapping[str, Health]) -> list[str]:
    """Withdraws each broken calibration that is still in force, and gives their questions."""

    def due(calibrations: Mapping[str, Calibration]) -> list[str]:
        return [
            name
            for name, found in calibrations.items()
            if name in health and health[name].broken
            if found.id == health[name].calibration and not found.withdrawn
        ]

    path = calibration_path(spec.path)
    if not due(read_calibrations(path, _as_loaded(spec))):
        return []
    with editing_calibration(path, _as_loaded(spec)) as saved:
        for name in (names := due(saved.questions)):
            calibration, broken = saved.questions[name], health[name].last_break
            assert broken
            calibration.withdrawn = health[name].why
            calibration.refutation = Refutation(now(), broken.time, calibration.sample)
        with editing_calibration(withdrawals_path(spec.path)) as kept:
            kept.questions |= {name: saved.questions[name] for name in names}
    return names


def _as_loaded(spec: Spec) -> CalibrationFile | None:
    """A server goes on with this while the file is damaged."""
    return next((own.calibration_file for own in spec.linker.all(Guarantee).values()), None)
