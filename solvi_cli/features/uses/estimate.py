"""The most that all the items of one row ask of models."""

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from solvi_cli.engine.names import inner_name
from solvi_cli.engine.tape import Scratch
from solvi_cli.errors import Undecided
from solvi_cli.features.demands import Demands
from solvi_cli.features.estimate import Demand, RowSizes
from solvi_cli.features.uses.arguments import Values

if TYPE_CHECKING:
    from solvi_cli.features.uses.uses import Uses


def demands_of(uses: "Uses", inner: Demands, row: RowSizes) -> Iterator[Demand]:
    arguments, walk = uses.arguments, row.walk
    walk.need(*arguments.facts)
    unknown = {fact for fact in arguments.facts if _comes_later(fact, row, uses)}
    if any(f not in walk.facts and f not in unknown | arguments.optional for f in arguments.facts):
        return
    left_open = {name for name, fact in arguments.shared.items() if fact in unknown}
    times, assumption = 1, None
    try:
        shared = arguments.constants | arguments.admitted(arguments.for_all(walk.view), Scratch())
        if unknown.isdisjoint(arguments.each.values()):
            items = arguments.items(walk.view) if arguments.each else [{}]
        else:
            items, times = [{}], uses.settings.max_items
            left_open |= arguments.each.keys()
            assumption = (
                f"the items of '{uses.name}' are not known beforehand, so {times:,} are counted; "
                "a lower `max_items` lowers that"
            )
    except Undecided:  # such a row runs no item
        return
    shared = {name: value for name, value in shared.items() if name not in left_open}
    alike: dict[tuple[str, str, int | None], list[Demand]] = {}
    for given in _admitted(uses, items):
        for demand in inner.of(shared | given):
            alike.setdefault((demand.fact, demand.model, demand.output_tokens), []).append(demand)
    for same in alike.values():
        if requests := sum(demand.requests for demand in same):
            tokens = sum(demand.requests * demand.input_tokens for demand in same)
            yield same[0]._replace(
                fact=uses.name,
                model=inner_name(uses.name, same[0].model),
                requests=requests * times,
                input_tokens=math.ceil(tokens / requests),
                at_once=same[0].at_once * len(items) * times,
                guessed=any(demand.guessed for demand in same),
                assumption=assumption or next(filter(None, (d.assumption for d in same)), None),
            )


def _admitted(uses: "Uses", items: Iterable[Values]) -> Iterator[Values]:
    for item in items:
        try:
            yield uses.arguments.admitted(item, Scratch())
        except Undecided:
            continue


def _comes_later(fact: str, row: RowSizes, uses: "Uses") -> bool:
    """Whether a model, a service or a loop may yet give it, as opposed to a rule having failed."""
    if fact in row.walk.facts:
        return False
    behind = row.walk.catalog.parts_for([fact])
    absent = row.absent_inputs & {fact, *(read for part in behind for read in part.reads)}
    is_given = bool(absent) and (uses.linker.gives_any_fact or bool(absent & {*uses.linker.given}))
    return is_given or any(part.slow or part.uses_model for part in behind)
