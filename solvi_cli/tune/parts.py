"""Finding what a spec has to tune, and which questions each of those parts bears on."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from solvi_cli.engine.plan import Plan
from solvi_cli.errors import SolviError
from solvi_cli.features.decider.combine import Cascade
from solvi_cli.features.decider.decider import Decider
from solvi_cli.features.generate.generator import Generator
from solvi_cli.features.vote.agreement import Agreement
from solvi_cli.spec.loader import Spec
from solvi_cli.tune.cascade import TunableCascade
from solvi_cli.tune.tunable import Tunable
from solvi_cli.tune.vote import TunableVote


class Group(NamedTuple):
    """Parts that share a question, and so are tuned together."""

    parts: list[Tunable[Any]]
    questions: list[str]


def groups_to_tune(spec: Spec, questions: Sequence[str]) -> list[Group]:
    needs = {name: Plan(spec.catalog, [name]).parts for name in questions}
    groups: list[Group] = []
    for part in _tunable_parts(spec):
        provider = spec.catalog.providers[part.fact]
        reached = {name for name, parts in needs.items() if provider in parts}
        if reached and spec.loops:  # a loop that gives up escalates every question
            reached = set(questions)
        if not reached:
            continue
        joined = [group for group in groups if not reached.isdisjoint(group.questions)]
        reached.update(*(group.questions for group in joined))
        parts = [*(other for group in joined for other in group.parts), part]
        groups = [group for group in groups if group not in joined]
        groups.append(Group(parts, [name for name in questions if name in reached]))
    if not groups:
        raise SolviError(
            f"{spec.source.name} has nothing to tune; that takes a question whose decider is a "
            "`cascade:` of several, or an agreement `of:` a generator with `k:` or several models"
        )
    return groups


def _tunable_parts(spec: Spec) -> Iterator[Tunable[Any]]:
    tuned: set[Generator] = set()  # each with the first of its votes
    for agreement in spec.linker.all(Agreement).values():
        generator = agreement.generator
        if generator and generator.settings.samples > 1 and generator not in tuned:
            tuned.add(generator)
            yield TunableVote(agreement, generator.settings, spec)
    for decider in spec.linker.all(Decider).values():
        if isinstance(decider.source, Cascade) and len(decider.source.members) > 1:
            yield TunableCascade(decider, spec)
