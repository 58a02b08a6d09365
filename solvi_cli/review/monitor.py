"""Keeping watch over a spec's promises in its traces, and withdrawing one that is broken."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from solvi_cli.calibrate.facts import is_of_another_spec
from solvi_cli.features.guarantee.file import Calibration, editing_calibration, read_calibrations
from solvi_cli.review.corrections import Correction, require_verified
from solvi_cli.review.health import Health
from solvi_cli.review.queue import is_traffic
from solvi_cli.review.verdicts import bears_out, may_accept_others
from solvi_cli.review.watch import SpotCheck, Watch
from solvi_cli.spec.loader import Spec
from solvi_cli.stats.histogram import Histogram
from solvi_cli.trace.file import TraceFile
from solvi_cli.trace.follow import TraceRewritten, TraceRotated, follow
from solvi_cli.trace.line import Line, Position
from solvi_cli.trace.opening import is_compressed
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.records import Decision, Header
from solvi_cli.trace.selection import Traces
from solvi_cli.values.jsontext import Json


class Watches:
    """A watch for each question with a guarantee. Give it every record of the traces, in order.

    Without `spec` it runs none of the user's code, and takes any other answer as a wrong one.
    """

    def __init__(self, spec: Spec | None = None) -> None:
        self._spec = spec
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
        if self._spec is None:
            return {name: watch.health() for name, watch in self._watches.items()}
        current, found = read_calibrations(self._spec.path), {}
        for name, question in self._spec.settings.questions.items():
            if question.guarantee:
                calibration = current.get(name)
                found[name] = self._watch(name).health(calibration.id if calibration else None)
                if calibration and calibration.withdrawn:
                    found[name].broken, found[name].why = True, calibration.withdrawn
        return found

    def _add_decision(self, header: Header, decision: Decision) -> None:
        spec = self._spec
        if not is_traffic(header) or (spec and is_of_another_spec(header, spec)):
            return
        if header["run"] not in self._runs:
            self._runs.add(header["run"])
            self._load_references(header)
        for name, answer in decision["answers"].items():
            if "guarantee" not in answer and name not in self._watches:
                continue
            if check := self._watch(name).add(decision, decision.get("time") or header["time"]):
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

    def _load_references(self, header: Header) -> None:
        """A new calibration starts a new run."""
        folder = Path(header["read_from"]).resolve().parent
        path = self._spec.path if self._spec else folder / header["spec"]
        for calibration in read_calibrations(path).values():
            if calibration.signals:
                self._references[calibration.id] = calibration.signals


class Monitor:
    """Follows the last of the traces as it grows: each `update` reads only the new lines."""

    def __init__(self, traces: Traces, spec: Spec | None = None) -> None:
        self._traces, self._spec = traces, spec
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
        watches, reader = Watches(self._spec), TraceReader(self._traces)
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

    if not due(read_calibrations(spec.path)):
        return []
    with editing_calibration(spec.path) as saved:
        for name in (names := due(saved.questions)):
            saved.questions[name].withdrawn = health[name].why
    return names
