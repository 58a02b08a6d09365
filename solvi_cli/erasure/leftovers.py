"""Where the rows that an erasure was for may still be: behind a mask, or in an unnamed trace."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from solvi_cli.erasure.scope import Scope, spec_as_written
from solvi_cli.errors import SolviError
from solvi_cli.trace.opening import was_written_as
from solvi_cli.trace.reader import TraceReader
from solvi_cli.trace.rotation import traces_beside
from solvi_cli.values.display import counted


def leftovers(scope: Scope) -> Iterator[str]:
    for name in sorted(_masked_inputs(scope) & scope.criteria.values.keys()):
        if not scope.decisions:
            yield f"'{name}' is stored masked, and nothing matched; find the rows by another field"
    named = {path.resolve() for path in scope.traces.paths}
    others = {other.resolve() for path in named for other in traces_beside(path)} - named
    for other in sorted(others):
        try:
            if count := _count(scope, other):
                yield f"{other} holds {counted(count, 'matching record')}; name that trace too"
        except (OSError, SolviError) as error:
            scope.note(f"{other} was not named, and could not be searched: {error}")


def _masked_inputs(scope: Scope) -> set[str]:
    masked = set()
    for source in filter(None, map(spec_as_written, scope.specs)):
        match source.document:
            case {"inputs": dict(inputs)}:
                masked |= {n for n, own in inputs.items() if type(own) is dict and "mask" in own}
    return masked


def _count(scope: Scope, trace: Path) -> int:
    # A row's id may mean something else in an unrelated trace.
    is_rotated = any(was_written_as(trace, name.resolve().name) for name in scope.trace_names)
    by_criteria = is_rotated or bool(scope.criteria.values)
    reader, count = TraceReader(replace(scope.traces, paths=(trace,))), 0
    for _, record in reader.records():
        if reader.line.kind != "decision":
            count += record.get("record") in scope.records
        else:
            count += record["hash"] in scope.records or (
                by_criteria and scope.criteria.matches(record)
            )
    return count
