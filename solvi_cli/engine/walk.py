"""One row's way through the parts: its facts so far, and why the others are missing."""

from collections.abc import Iterator, Mapping, Set
from typing import Any

from solvi_cli.engine.catalog import Catalog, Steps
from solvi_cli.engine.overlap import work_ahead
from solvi_cli.engine.parts import Facts, Part, Reason, Several
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import Outage, describe
from solvi_cli.values.copying import IMMUTABLE, private_copy
from solvi_cli.values.fail import Fail
from solvi_cli.values.jsontext import Json


class CopyOnRead(Mapping[str, Any]):
    """Facts of which every reader gets a copy of its own."""

    __slots__ = ("_facts",)

    def __init__(self, facts: dict[str, Any]) -> None:
        self._facts = facts

    def __getitem__(self, name: str) -> Any:
        value = self._facts[name]
        return value if type(value) in IMMUTABLE else private_copy(value)

    def __contains__(self, name: object) -> bool:
        return name in self._facts

    def __iter__(self) -> Iterator[str]:
        return iter(self._facts)

    def __len__(self) -> int:
        return len(self._facts)


class Walk:
    _stand_ins: dict[Part, Part] | None = None

    def __init__(self, catalog: Catalog, given: dict[str, Any], tape: Tape) -> None:
        """The walk keeps `given` and adds to it."""
        self.catalog = catalog
        self.tape = tape
        self.facts = given
        # What parts are handed. Copies cost time, so they start with the first mutable fact.
        self.view: Facts = (
            given if IMMUTABLE.issuperset(map(type, given.values())) else CopyOnRead(given)
        )
        self.computed: dict[str, Json] = {}  # each fact as it was when its part gave it
        self.missing: dict[str, str] = {}  # fact -> root cause
        self.reasons: dict[str, list[str]] = {}  # false check -> why

    def fork(self, given: Facts, forget: Set[str]) -> "Walk":
        """A walk with other `given` facts, which holds on to all it knows except `forget`."""
        facts = _without(self.facts, forget)
        facts.update(given)
        walk = Walk(self.catalog, facts, self.tape)
        walk.computed = _without(self.computed, forget)
        walk.missing = _without(self.missing, forget)
        walk.reasons = _without(self.reasons, forget)
        return walk

    def need(self, *facts: str) -> None:
        """Compute these facts if they can be, and whatever they read."""
        self.run(self.catalog.steps_for(facts))

    def run(self, steps: Steps) -> None:
        """Run each part that has not run yet."""
        facts, computed, missing, tape = self.facts, self.computed, self.missing, self.tape
        secrets = tape.secrets
        for parts, overlap in steps:
            ahead = (overlap and tape.live) or self._stand_ins is not None
            for part in self._worked_ahead(parts) if ahead else parts:
                name = part.name
                if name in facts or name in missing:
                    continue
                try:
                    if not part.looks_up_first and self.lacking(part):
                        raise KeyError
                    run = part.run if secrets is None else part.run_with_secrets or part.run
                    value = run(self.view, tape)
                    if type(value) in part.plain_types and value is not False:
                        facts[name] = computed[name] = value
                    else:
                        self.settle(part, value)
                except KeyboardInterrupt:
                    raise
                except BaseException as error:  # sys.exit() in a part must not end the batch
                    self.lose(part, error)

    def cause(self, fact: str) -> str:
        """The root cause of a fact's absence."""
        return self.missing.get(fact) or f"the input '{fact}' is missing"

    def causes_behind(self, check: str) -> list[str]:
        """Why a part that a check rests on gave only some of its facts, as a vote with no winner.

        The check then runs on what is left, such as an agreement of 0, and cannot say this itself.
        """
        return [
            self.missing[part.name]
            for parts, _ in self.catalog.steps_for((check,))
            for part in parts
            if part.name in self.missing and not self.facts.keys().isdisjoint(part.also)
        ]

    def lacking(self, part: Part) -> str | None:
        """The first fact that a part needs and cannot have."""
        for fact in part.reads:
            if fact not in self.facts and fact not in part.optional:
                return fact
        return None

    def lose(self, part: Part, error: BaseException) -> None:
        """Note why a part gave no fact."""
        if lacking := self.lacking(part):
            cause = self.cause(lacking)
        else:
            cause = describe(error, prefix=f"{part.label}: ")
        self.missing.update((fact, cause) for fact in part.gives if fact not in self.facts)
        if isinstance(error, Outage):
            self.tape.outage = self.tape.outage or cause

    def _worked_ahead(self, parts: tuple[Part, ...]) -> Iterator[Part]:
        """The parts, with a stand-in for each that has already run beside the others."""
        if self._stand_ins is not None:  # a reason quotes a fact whose turn has not come
            yield from map(self._stand_ins.get, parts, parts)
            return
        due = [p for p in parts if p.name not in self.facts and p.name not in self.missing]
        if sum(part.slow for part in due) < 2:
            yield from due
            return
        ahead, outage = self.fork({}, frozenset()), self.tape.outage
        self._stand_ins = work_ahead(ahead, due)
        self.tape.outage = outage
        yield from map(self._stand_ins.get, due, due)
        self._stand_ins = None
        for fact in self.computed.keys() & ahead.computed.keys():
            self.computed[fact] = ahead.computed[fact]  # taken before any later part ran

    def settle(self, part: Part, result: Any) -> None:
        """Keep what a part's `run` gave. Raises Undecided."""
        if result is False and part.reason:
            self.facts[part.name] = self.computed[part.name] = False
            self.reasons[part.name] = [self._reason(part.reason)]
        elif part.kind == "rule":
            self.facts[part.name] = result
        elif type(result) is Several:
            for name, value in result.facts.items():
                self._keep(name, *part.settle(value))
            for name, why in result.missing.items():
                self.missing[name] = f"{name}: {why}"
        else:
            fact, recorded = part.settle(result)
            is_fail = part.reason and isinstance(result, Fail)
            said = list(map(str, result.reasons)) if is_fail else None
            self._keep(part.name, fact, recorded)
            if part.reason and not fact:
                self.reasons[part.name] = said or [self._reason(part.reason)]

    def _keep(self, name: str, fact: Any, recorded: Json) -> None:
        self.facts[name], self.computed[name] = fact, recorded
        if type(fact) not in IMMUTABLE and self.view is self.facts:
            self.view = CopyOnRead(self.facts)

    def _reason(self, reason: Reason) -> str:
        """Wording alone never calls a model, and never turns a false check into an error."""
        if reason.render is None:
            return reason.default
        if absent := [fact for fact in reason.reads if fact not in self.facts]:
            providers, costly = self.catalog.providers, self.catalog.needs_model
            self.need(*(fact for fact in absent if providers.get(fact) not in costly))
        try:
            return reason.render(self.facts)
        except Exception as error:
            return f"{reason.default} (its `reason:` could not be worded: {describe(error)})"


def _without(known: dict[str, Any], names: Set[str]) -> dict[str, Any]:
    rest = known.copy()
    for name in names & rest.keys() if rest else ():
        del rest[name]
    return rest
