"""A `search` section, linked: what is asked of a candidate, and the facts that it is given as."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from solvi_cli.binding.inputs import Inputs
from solvi_cli.binding.linker import Linker, lookup
from solvi_cli.binding.types import Convert, converter, core_type
from solvi_cli.engine.call import Argument, Call
from solvi_cli.engine.plan import Plan
from solvi_cli.engine.walk import Walk
from solvi_cli.errors import SpecError, Undecided, describe
from solvi_cli.features.acceptance import Acceptance, require
from solvi_cli.features.search.ranking import why_unranked
from solvi_cli.features.search.settings import Domains, FactObjective, SearchSettings
from solvi_cli.settings import FunctionSettings
from solvi_cli.values.copying import private_copy

AT = ("search",)


@dataclass(frozen=True, slots=True)
class Shape:
    """The facts that a candidate is given as: `into`, one for each of the `domains`, or both."""

    into: str | None
    domains: tuple[str, ...]
    types: dict[str, tuple[Any, Convert]]

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.domains, self.into) if self.into else self.domains

    def typed(self, name: str, value: Any) -> Any:
        if name not in self.types or value is None or type(value) is self.types[name][0]:
            return value
        try:
            return self.types[name][1](value)
        except ValueError as error:
            raise Undecided(f"{name}: {error}") from None

    def given(self, candidate: Any) -> tuple[Any, dict[str, Any]]:
        """The candidate as the objective gets it, and its facts."""
        facts = {name: self.typed(name, candidate[name]) for name in self.domains}
        subject = dict(facts) if self.domains else candidate
        if self.into:
            subject = facts[self.into] = self.typed(self.into, subject)
        return subject, facts


class Criteria:
    def __init__(self, settings: SearchSettings, linker: Linker) -> None:
        self.settings = settings
        self.linker = linker
        self.catalog = linker.catalog
        self.domains = tuple(settings.space.domains) if isinstance(settings.space, Domains) else ()
        for name in filter(None, (settings.into, *self.domains)):
            linker.give(name)
        self.acceptance = Acceptance(settings.question, settings.accept, linker, AT)
        self.question = self.acceptance.question
        self.checks = tuple(check.name for check in self.catalog.governing(self.question))
        self.prune = self._prune_checks()
        self.objective = self._objective()
        self.space: Call | None = None
        if isinstance(settings.space, FunctionSettings):
            self.space = linker.function(settings.space, (*AT, "space"))
            linker.gives_any_fact = settings.into is None
        self._types: dict[str, Any] = {}

    def finish(self, inputs: Inputs) -> None:
        """YAML has no Decimal or date, so values listed in the spec take their facts' types.

        A function's values are Python already; only a type under `inputs:` converts them.
        """
        typed = (self.linker.sections["inputs"] or {}) if self.space else inputs.by_name
        self._types = {name: inputs.by_name[name].hint for name in typed}
        self._check_wiring()

    def shape(self, domains: Iterable[str]) -> Shape:
        into, domains = self.settings.into, tuple(domains)
        types = {
            name: (core_type(hint), converter(hint, self.linker.folder))
            for name in filter(None, (*domains, into))
            if (hint := self._types.get(name, Any)) is not Any
        }
        return Shape(into, domains, types)

    @property
    def wanted(self) -> tuple[str, ...]:
        """Every fact that judging a candidate may ask for."""
        targets = self.acceptance.plan.questions[self.question.name].targets
        ranked_by = self.objective.reads if self.objective else ()
        return (*self.checks, *targets, *self.acceptance.reads, *ranked_by)

    def spared(self, plan: Plan, shape: Shape) -> dict[str, str]:
        """Facts that only serve to propose a candidate, so that a search does not compute them."""
        asked = [fact for q in plan.questions.values() for fact in (*q.checks, *q.targets)]
        needed = set(self.catalog.parts_for([*asked, *self.wanted], known=shape.names))
        unneeded = {fact for part in plan.parts if part not in needed for fact in part.gives}
        why = "not computed, as the search gives the candidate"
        return {fact: f"{fact}: {why}" for fact in sorted(unneeded - set(shape.names))}

    def value(self, walk: Walk, subject: Any) -> Any:
        """The objective of an accepted candidate. Raises Undecided if it has none."""
        if self.objective is None:
            return None
        value = evaluate(self.objective, "the objective", walk, private_copy(subject))
        if why := why_unranked(value):
            raise Undecided(why)
        return value

    def _prune_checks(self) -> tuple[str, ...]:
        for position, name in enumerate(self.settings.prune):
            at = (*AT, "prune", position)
            lookup(self.linker.sections["checks"], name, "check", at)
            if name not in self.checks:
                raise SpecError(
                    f"'{name}' does not govern '{self.question.name}', so cutting by it could lose "
                    "a candidate that is accepted; make it a hard check of that question",
                    at,
                )
        return tuple(check for check in self.checks if check in self.settings.prune)

    def _objective(self) -> Call | None:
        objective, at = self.settings.objective, (*AT, "objective")
        if isinstance(objective, FactObjective):
            fact = self.linker.read(objective.fact, (*at, "fact"))
            return Call(lambda value: value, (Argument(fact=fact),))
        return self.linker.function(objective, at, subject="candidate") if objective else None

    def _check_wiring(self) -> None:
        into, read = self.settings.into, {read.fact for read in self.linker.reads}
        given = [name for name in (into, *self.domains) if name]
        for name in given:
            at = (*AT, "into") if name == into else (*AT, "space", "domains", name)
            provider = self.catalog.providers.get(name)
            if provider and provider.kind == "check":
                raise SpecError(f"'{name}' is a check, so it cannot hold the candidate", at)
            inputs = read - self.catalog.providers.keys() - set(given)
            if name not in read and (close := get_close_matches(name, inputs, n=1, cutoff=0.75)):
                raise SpecError(f"nothing reads '{name}'; did you mean '{close[0]}'?", at)
        if self.space and (circular := self.catalog.downstream(given) & set(self.space.reads)):
            raise SpecError(
                f"the space reads '{min(circular)}', which depends on the candidate", (*AT, "space")
            )


def evaluate(call: Call, what: str, walk: Walk, subject: Any = None) -> Any:
    """Call a function that is no part. Raises Undecided, with the root cause."""
    require(walk, call.reads, call.optional)
    try:
        return call.invoke(walk.view, subject)
    except (Exception, SystemExit) as error:
        raise Undecided(f"{what}: {describe(error)}") from None
