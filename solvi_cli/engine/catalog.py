"""All the parts and questions of a spec, wired by name."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import groupby

from solvi_cli.engine.parts import Part, Question
from solvi_cli.errors import SpecError

# Parts in their order, and whether some of them can wait on something outside at the same time.
Stage = tuple[tuple[Part, ...], bool]
Steps = Sequence[Stage]


class Catalog:
    def __init__(self) -> None:
        self.parts: dict[str, Part] = {}
        self.questions: dict[str, Question] = {}
        self.providers: dict[str, Part] = {}  # by the name of each fact that a part gives
        self.needs_model: set[Part] = set()  # directly or through what it reads
        self._added: dict[Part, int] = {}
        # By the question that they govern; under None if that is every one.
        self._hard_checks: dict[str | None, list[Part]] = defaultdict(list)
        self._rank: dict[Part, tuple[int, bool, int]] = {}
        self._steps: dict[tuple[str, ...], Steps] = {}

    def add(self, part: Part) -> None:
        for fact in part.gives:
            if other := self.providers.get(fact):
                place = ".".join(map(str, other.at))
                raise SpecError(f"'{fact}' is defined twice, also by {place}; rename one", part.at)
            self.providers[fact] = part
        self.parts[part.name] = part
        self._added[part] = len(self._added)
        for question in (part.then or [None]) if part.hard else ():
            self._hard_checks[question].append(part)

    def remove(self, name: str) -> Part:
        """Take a part out, so that a step that includes it can take its place."""
        part = self.parts.pop(name)
        for fact in part.gives:
            del self.providers[fact]
        return part

    def close(self) -> None:
        """Order the parts, once all are added."""
        sources = {part: self.sources(part) for part in self.parts.values()}
        try:
            ordered = list(TopologicalSorter(sources).static_order())
        except CycleError as error:
            cycle: list[Part] = error.args[1][::-1]
            path = " -> ".join(part.name for part in cycle)
            raise SpecError(
                f"a cycle: {path}; one of these must stop reading the next", cycle[0].at
            ) from None
        for position, part in enumerate(ordered):
            waits = max((self._rank[src][0] + src.slow for src in sources[part]), default=0)
            self._rank[part] = (waits, part.slow, position)
            part.prepare(self.providers)
            if part.uses_model or not self.needs_model.isdisjoint(sources[part]):
                self.needs_model.add(part)

    def parts_for(self, facts: Iterable[str], known: Container[str] = ()) -> list[Part]:
        """The parts that these facts need beside the `known` ones, each after those it reads."""
        needed, unvisited = set[Part](), list(facts)
        while unvisited:
            part = self.providers.get(fact := unvisited.pop())
            if part is not None and part not in needed and fact not in known:
                needed.add(part)
                unvisited += part.reads
        return sorted(needed, key=self._rank.__getitem__)

    def steps_for(self, facts: tuple[str, ...]) -> Steps:
        """`parts_for` in stages, worked out once for each tuple of facts."""
        steps = self._steps.get(facts)
        if steps is None:
            if len(self._steps) > 4096:  # many questions can fail in endless combinations
                self._steps.clear()
            steps = self._steps[facts] = self.stages(self.parts_for(facts))
        return steps

    def stages(self, parts: Iterable[Part]) -> Steps:
        """Nothing overlaps a part that asks a model in turn: it may share another's replies."""
        stages = []
        for _, group in groupby(parts, lambda part: part.uses_model and not part.slow):
            stage = tuple(group)
            # Slow parts that are all at different depths form a chain.
            depths = [self._rank[part][0] for part in stage if part.slow]
            stages.append((stage, len(set(depths)) < len(depths)))
        return stages

    def downstream(self, facts: Iterable[str]) -> frozenset[str]:
        """These facts, and every fact that depends on one of them."""
        affected = set(facts)
        for part in self._rank:
            if not affected.isdisjoint(part.reads + (part.reason.reads if part.reason else ())):
                affected.update(part.gives)
        return frozenset(affected)

    def governing(self, question: Question) -> list[Part]:
        """The checks that must pass for a question to be answered, in the spec's order."""
        required = (self.parts[name] for name in question.requires)
        checks = {*self._hard_checks[None], *self._hard_checks[question.name], *required}
        return sorted(checks, key=self._added.__getitem__)

    def sources(self, part: Part) -> list[Part]:
        """The parts whose facts it reads."""
        return [self.providers[fact] for fact in part.reads if fact in self.providers]
