"""The most that a spec's features ask of models for one row."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from solvi_cli.engine.plan import Plan
from solvi_cli.engine.tape import Playback
from solvi_cli.engine.walk import Walk
from solvi_cli.features.estimate import Demand, RowSizes
from solvi_cli.features.procedure import Loop

if TYPE_CHECKING:
    from solvi_cli.spec.loader import Spec


class Demands:
    def __init__(self, spec: "Spec", plan: Plan, loops: Sequence[Loop], audit: int = 0) -> None:
        self._spec, self._loops, self._audit = spec, loops, audit
        # What a loop reads may lie outside the plan.
        parts = [*plan.parts, *spec.catalog.parts_for(spec.linker.read_by_loops())]
        self.needed = {fact for part in parts for fact in part.gives}

    def of(self, given: dict[str, Any]) -> Iterator[Demand]:
        """Runs the parts that prompts read, except `recorded` ones."""
        spec = self._spec
        absent = spec.inputs.by_name.keys() - given.keys()
        sizes = RowSizes(Walk(spec.catalog, given, Playback({})), absent)
        for demand in (demand for feature in spec.features for demand in feature.estimate(sizes)):
            if demand.fact in self.needed:
                if not self._loops:
                    yield demand
                for loop in self._loops:
                    yield from loop.repeated(demand, sizes, self._audit)
