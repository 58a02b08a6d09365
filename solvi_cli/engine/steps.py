"""The steps of a plan. Once they have run often, plain calls are compiled into one function.

That function saves the loop and the look-ups of `Walk.run`. It keeps a result that is its own
record, and leaves any other result, and any exception, to the walk.
"""

from collections.abc import Callable, Sequence
from math import isfinite
from typing import Any

from solvi_cli.engine.call import function_from, name_in
from solvi_cli.engine.catalog import Catalog
from solvi_cli.engine.parts import Part
from solvi_cli.engine.walk import Walk
from solvi_cli.values.codec import PLAIN

RUNS_BEFORE_COMPILING = 200  # a part takes as long to compile as it then saves in several hundred
_MOST_COMPILED = 1000  # parts; Python's compiler needs much memory for a longer function

_START = """
def run(walk):
    if walk.tape.secrets is not None:
        return walk.run(stages)
    facts, computed, missing, view = walk.facts, walk.computed, walk.missing, walk.view
"""
_STEP = """
    if {name!r} not in facts and {name!r} not in missing:
        try:
            value = {call}
            if {is_plain}:
                facts[{name!r}] = {computed}value
            else:
                walk.settle({part}, value)
                view = walk.view
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            walk.lose({part}, error)
            view = walk.view
"""
_IS_PLAIN = {
    "fact": "type(value) in PLAIN or type(value) is float and isfinite(value)",
    "check": "value is True",
    "rule": "True",
}


class PlanSteps:
    """`run(walk)` runs each part that has not run yet."""

    def __init__(self, catalog: Catalog, parts: Sequence[Part]) -> None:
        self._parts, self._stages = parts, catalog.stages(parts)
        self._runs = 0
        self.run: Callable[[Walk], None] = self._run_and_count

    def _run_and_count(self, walk: Walk) -> None:
        self._runs += 1
        if self._runs == RUNS_BEFORE_COMPILING and self._can_compile():
            self.run = self._compiled()
        walk.run(self._stages)

    def _can_compile(self) -> bool:
        are_calls = all(part.looks_up_first and not part.slow for part in self._parts)
        return are_calls and len(self._parts) <= _MOST_COMPILED

    def _compiled(self) -> Callable[[Walk], None]:
        scope: dict[str, Any] = {"stages": self._stages, "PLAIN": PLAIN, "isfinite": isfinite}
        steps = [_source_of(part, scope) for part in self._parts]
        return function_from(_START + "".join(steps), scope)


def _source_of(part: Part, scope: dict[str, Any]) -> str:
    assert part.call
    return _STEP.format(
        name=part.name,
        part=name_in(scope, part),
        call=part.call.source_reading("view", scope),
        is_plain=_IS_PLAIN[part.kind],
        computed="" if part.kind == "rule" else f"computed[{part.name!r}] = ",
    )
