"""One row's way through the parts: its facts so far, and why the others are missing."""

from collections.abc import Callable, Iterator, Mapping, Set
from functools import partial
from typing import Any

from solvi_cli.engine.catalog import Catalog, Steps
from solvi_cli.engine.parts import Facts, Part, Several, as_truth, brief
from solvi_cli.engine.tape import Tape
from solvi_cli.engine.threads import Task
from solvi_cli.errors import Outage, Undecided, describe
from solvi_cli.values.codec import PLAIN, encode
from solvi_cli.values.copying import IMMUTABLE, private_copy
from solvi_cli.values.fail import Fail
from solvi_cli.values.jsontext import Json


class CopyOnRead(Mapping[str, Any]):
    """Facts of which every reader gets a copy of its own."""

    __slots__ = ("_facts",)

    def __init__(self, facts: dict[str, Any]) -> None:
        self._facts = facts

    def __getitem__(self, name: str) -> Any:
        return private_copy(self._facts[name])

    def __contains__(self, name: object) -> bool:
        return name in self._facts

    def __iter__(self) -> Iterator[str]:
        return iter(self._facts)

    def __len__(self) -> int:
        return len(self._facts)


class Walk:
    __slots__ = ("catalog", "computed", "facts", "missing", "reasons", "tape", "view")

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

        def held(known: dict[str, Any]) -> dict[str, Any]:
            return {name: item for name, item in known.items() if name not in forget}

        walk = Walk(self.catalog, held(self.facts) | dict(given), self.tape)
        walk.computed = held(self.computed)
        walk.missing = held(self.missing)
        walk.reasons = held(self.reasons)
        return walk

    def need(self, *facts: str) -> None:
        """Compute these facts if they can be, and whatever they read."""
        self.run(self.catalog.steps_for(facts))

    def run(self, steps: Steps) -> None:
        """Run each part that has not run yet."""
        facts, missing = self.facts, self.missing
        for in_turn, slow in steps:
            for part in in_turn:
                if part.name not in facts and part.name not in missing:
                    self._step(part, part.run)
            if slow:
                self._overlap([p for p in slow if p.name not in facts and p.name not in missing])

    def cause(self, fact: str) -> str:
        """The root cause of a fact's absence."""
        return self.missing.get(fact) or f"the input '{fact}' is missing"

    def keep(self, fact: str, value: Any) -> None:
        """Add a fact. Raises `Unrecordable` for a value that no trace could hold."""
        self.computed[fact] = encode(value)
        self.facts[fact] = value
        if type(value) not in IMMUTABLE and self.view is self.facts:
            self.view = CopyOnRead(self.facts)

    def _step(self, part: Part, run: Callable[[Facts, Tape], Any]) -> None:
        facts, name = self.facts, part.name
        for fact in part.reads:
            if fact not in facts and fact not in part.optional:
                self.missing.update(dict.fromkeys(part.gives, self.cause(fact)))
                return
        try:
            value = run(self.view, self.tape)
            kind = part.kind
            if kind == "rule":
                facts[name] = value
            elif value is True or (kind == "fact" and type(value) in PLAIN):
                facts[name] = self.computed[name] = value
            elif kind == "check":
                self._settle_check(part, value)
            elif type(value) is Several:
                self._settle_several(value)
            else:
                self.keep(name, value)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # sys.exit() in a part must not end the batch
            cause = f"{name.removesuffix('?')}: {describe(error)}"
            self.missing.update((fact, cause) for fact in part.gives if fact not in facts)
            if isinstance(error, Outage):
                self.tape.outage = self.tape.outage or cause

    def _overlap(self, parts: list[Part]) -> None:
        """Start the parts together but settle them in order, so the record is the same."""
        ready = [p for p in parts if all(f in self.facts or f in p.optional for f in p.reads)]
        others = ready[1:] if self.tape.live else []
        started = {part: Task(partial(part.run, self.view, self.tape)) for part in others}
        for part in parts:
            self._step(part, partial(_wait_for, started[part]) if part in started else part.run)

    def _settle_several(self, outcome: Several) -> None:
        for fact, value in outcome.facts.items():
            self.keep(fact, value)
        for fact, why in outcome.missing.items():
            self.missing[fact] = f"{fact}: {why}"

    def _settle_check(self, check: Part, value: Any) -> None:
        passed = value is not False and as_truth(value)
        if passed is None:
            raise Undecided(f"it returned {brief(value)}; a check returns True, False or Fail(...)")
        said = list(map(str, value.reasons)) if isinstance(value, Fail) else None
        self.facts[check.name] = self.computed[check.name] = passed
        if not passed:
            self.reasons[check.name] = said or [self._reason(check)]

    def _reason(self, check: Part) -> str:
        """Wording alone never calls a model, and never turns a false check into an error."""
        reason = check.reason
        assert reason is not None
        if reason.render is None:
            return reason.default
        if absent := [fact for fact in reason.reads if fact not in self.facts]:
            providers, costly = self.catalog.providers, self.catalog.needs_model
            self.need(*(fact for fact in absent if providers.get(fact) not in costly))
        try:
            return reason.render(self.facts)
        except Exception as error:
            return f"{reason.default} (its `reason:` could not be worded: {describe(error)})"


def _wait_for(task: Task[Any], facts: Facts, tape: Tape) -> Any:
    return task.result()
