"""What the rest of solvi asks of a feature. Each overrides only the methods that concern it."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from solvi_cli.binding.inputs import Inputs
from solvi_cli.errors import Place
from solvi_cli.trace.records import Decision
from solvi_cli.values.jsontext import Json

if TYPE_CHECKING:  # only `estimate` needs that module
    from solvi_cli.features.estimate import Demand, RowSizes


class Doubt(NamedTuple):
    """A warning of `solvi check`."""

    kind: str
    at: Place
    why: str  # with what to do about it


class FactUses(NamedTuple):
    needed: frozenset[str]  # computed for some question
    decisive: frozenset[str]  # read by something that can change an answer


class Feature:
    """One entry of a spec. Its constructor takes `(name, settings, linker)` and adds its parts."""

    name: str
    at: Place

    def fingerprinted(self, written: Json) -> Json:
        """Its settings as written, without those that change no answer, such as a price."""
        return written

    def finish(self, inputs: Inputs, fingerprint: str) -> None:
        """Called once every entry is linked, for what depends on the whole spec."""

    def lint(self, uses: FactUses) -> Iterable[Doubt]:
        return ()

    def estimate(self, row: "RowSizes") -> Iterable["Demand"]:
        """The most that one ask of this row requests of each model."""
        return ()

    def sample_sizes(self) -> dict[str, Any]:
        """What `estimate` shows of it beside the cost."""
        return {}

    def memory_files(self) -> Iterable[Path]:
        """Where it keeps cases, which `erase` must search."""
        return ()

    def summary_tags(self, decision: Decision) -> Iterable[str]:
        """What a batch's summary counts for this decision."""
        return ()
