"""Finding the decision that an ID on the command line means."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from solvi_cli.errors import SolviError
from solvi_cli.trace.file import TraceFile
from solvi_cli.trace.line import Line
from solvi_cli.trace.records import Decision, Header
from solvi_cli.trace.selection import Traces, as_traces
from solvi_cli.values.jsontext import Json

MIN_PREFIX = 4
# As long as records are shown. No row's id starts a hash this long by chance.
SAFE_PREFIX = 12

Found = tuple[TraceFile, Line]


def find_decision(traces: Traces | Path, wanted: str) -> tuple[Header, Decision]:
    """`wanted` is a row id that one decision has, else a record's hash or a prefix of it."""
    traces = as_traces(traces)
    with opened(traces) as files:
        found = with_row_id(files, traces, wanted) or with_record(files, traces, wanted)
        if not found:
            when = " in those times" if traces.since or traces.until else ""
            raise SolviError(
                f"{traces} has no decision '{wanted}'{when}; give a row's id, or its `record` "
                f"(at least the first {MIN_PREFIX} characters)"
            )
        file, line = only_one(found, traces, wanted)
        if line.kind == "erased":
            raise SolviError(f"{file.path}: record {line.hash[:SAFE_PREFIX]} was erased")
        return file.header_of(line), _intact(file, line)


def find_corrections(traces: Traces | Path, record: str) -> list[Json]:
    """The corrections of one decision, oldest first. Raises if one is not as it was written."""
    with opened(as_traces(traces)) as files:
        found = [_intact(file, line) for file in files for line in file.corrections_of(record)]
    return [correction for correction in found if correction["record"] == record]


@contextmanager
def opened(traces: Traces) -> Iterator[list[TraceFile]]:
    with ExitStack() as stack:
        yield [stack.enter_context(TraceFile(path)) for path in traces.paths]


def with_row_id(files: list[TraceFile], traces: Traces, wanted: str) -> list[Found]:
    return _covered([(file, line) for file in files for line in file.decisions_of(wanted)], traces)


def with_record(files: list[TraceFile], traces: Traces, wanted: str) -> list[Found]:
    """Decisions, erased ones too. Refuses a prefix that may be the id of a row that is absent."""
    prefix = wanted.lower()
    if not re.fullmatch(rf"[0-9a-f]{{{MIN_PREFIX},64}}", prefix):
        return []
    lines = ((file, line) for file in files for line in file.with_hash(prefix))
    found = _covered(
        [(f, line) for f, line in lines if line.kind in ("decision", "erased")], traces
    )
    if found and len(prefix) < SAFE_PREFIX and _reads_as_row_id(prefix, files):
        raise SolviError(
            f"{traces} has no decision of a row '{wanted}'; to name a `record` that starts like "
            f"a row's id, give its first {SAFE_PREFIX} characters"
        )
    return found


def only_one(found: list[Found], traces: Traces, wanted: str) -> Found:
    if len(found) > 1:
        hashes = ", ".join(line.hash[:SAFE_PREFIX] for _, line in found[-5:])
        raise SolviError(
            f"'{wanted}' matches {len(found)} decisions in {traces}; "
            f"give the record instead (the latest last): {hashes}"
        )
    return found[0]


def _covered(found: list[Found], traces: Traces) -> list[Found]:
    """Those within the times, and each once, though a trace and its copy were both given."""
    if traces.since or traces.until:
        found = [(file, line) for file, line in found if traces.covers(line, file.header_of(line))]
    return list({line.hash: (file, line) for file, line in found}.values())


def is_short_number(wanted: str) -> bool:
    """People take such an ID for a row's, so it is never read as the start of a hash."""
    return wanted.isdecimal() and len(wanted) < 8


def _reads_as_row_id(prefix: str, files: list[TraceFile]) -> bool:
    """`e4727` does beside a row `e1`, `9f2c` beside `a07b`, and a long number beside another."""
    if prefix.isdecimal():
        pattern = '"?[0-9]{6,}"?'
    else:
        with_other_numbers = re.sub("[0-9]+", "[0-9]+", prefix)
        pattern = f'"{with_other_numbers}"|"(?![0-9]+")[0-9a-f]{{{len(prefix)}}}"'
    return is_short_number(prefix) or any(file.has_row_id_like(pattern) for file in files)


def _intact(file: TraceFile, line: Line) -> Json:
    try:
        if line.sound:
            return line.record()
    except ValueError:
        pass
    raise SolviError(f"{file.path}: that {line.kind} is not as it was written; run `solvi verify`")
