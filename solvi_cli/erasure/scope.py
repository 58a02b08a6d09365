"""What an erasure has found in the traces, as the other stores need to know it."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from solvi_cli.binding.originals import Originals
from solvi_cli.erasure.criteria import Criteria
from solvi_cli.errors import SolviError
from solvi_cli.spec.source import SpecSource
from solvi_cli.trace.records import Decision, Header
from solvi_cli.trace.selection import Traces
from solvi_cli.trace.sidecars import first_name


@dataclass
class Scope:
    traces: Traces
    criteria: Criteria
    memories: list[Path]  # those of --spec
    caches: list[Path]  # those of --cache
    headers: dict[str, Header] = field(default_factory=dict)  # of every run
    decisions: list[Decision] = field(default_factory=list)  # as they were
    # The hashes of those, of their corrections, and of all that earlier erasures took.
    records: set[str] = field(default_factory=set)
    corrections: dict[str, str | None] = field(default_factory=dict)  # the question, by hash
    has_erased_cases: bool = False  # of a memory, whose embeddings a cache may hold
    notes: list[str] = field(default_factory=list)

    @property
    def trace_names(self) -> list[Path]:
        """Each trace, and what it was called before a rotation: their sidecars are named so."""
        earlier = (first_name(Path(run["read_from"]), run) for run in self.headers.values())
        return list(dict.fromkeys([*self.traces.paths, *earlier]))

    @property
    def specs(self) -> list[Path]:
        runs = self.headers.values()
        return sorted({named_by(run, run["spec"]) for run in runs if "spec" in run})

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def named_by(header: Header, path: str) -> Path:
    """A header's paths start at the folder of its trace."""
    return (Path(header["read_from"]).resolve().parent / path).resolve()


def spec_as_written(spec: Path) -> SpecSource | None:
    """Runs none of its Python. None if it can no longer be read."""
    with suppress(OSError, SolviError, UnicodeError):
        return SpecSource(spec, Originals())
    return None
