"""A question's `decider:`, compiled to the part that answers it."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

from solvi_cli.binding.linker import Linker
from solvi_cli.engine.parts import Facts, Part, Question, Ruling, rule_name
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import Place, SpecError, suggest
from solvi_cli.features.decider.chat import ChatSource
from solvi_cli.features.decider.combine import Cascade, Combination, Route, Vote, route_key
from solvi_cli.features.decider.function import FunctionSource
from solvi_cli.features.decider.identity import decider_name
from solvi_cli.features.decider.opinion import MinConfidence, Opinion
from solvi_cli.features.decider.settings import DeciderSettings
from solvi_cli.features.estimate import Demand, RowSizes
from solvi_cli.features.feature import Doubt, FactUses, Feature
from solvi_cli.features.memory.advice import take_advice
from solvi_cli.features.memory.memory import Memory
from solvi_cli.values.jsontext import Json


class Source(Protocol):
    """Where a decider's probabilities come from."""

    @property
    def reads(self) -> tuple[str, ...]: ...

    optional: frozenset[str]
    slow: bool
    identity: Json  # all that its probabilities depend on

    def opine(self, facts: Facts, tape: Tape) -> Opinion: ...

    def estimate(self, row: RowSizes) -> Iterator[Demand]: ...


class Member:
    """A source of probabilities, the thresholds that they must reach, and perhaps a memory.

    A question's decider is one, and so is each member of a vote, a cascade or a route.
    """

    def __init__(
        self,
        question: Question,
        settings: DeciderSettings,
        linker: Linker,
        at: Place,
        about: str | None = None,
    ) -> None:
        self.question = question
        self.name = decider_name(at)
        self.about = settings.about or about
        self.thresholds: list[Any] = [_min_confidence(question, settings, at), settings.min_margin]
        if settings.about:
            linker.read(settings.about, (*at, "about"))
        self.source = self._source(settings, linker, at)
        self.reads = self.source.reads
        self.slow = self.source.slow
        self.cascades = isinstance(self.source, Combination) and self.source.cascades
        self.memory: Memory | None = None
        if settings.memory is not None:
            alone = len(at) == 3 and not isinstance(self.source, Combination)
            checking = settings.memory.model_copy(update={} if alone else {"mode": "check"})
            self.memory = Memory(self, self._need_about(at), checking, linker, (*at, "memory"))
            self.reads = tuple(dict.fromkeys([*self.reads, self.memory.about]))
            self.slow |= settings.memory.embedding is not None

    @property
    def memories(self) -> list[Memory]:
        return [decider.memory for decider in self._with_members() if decider.memory]

    def opine(self, facts: Facts, tape: Tape, sought: float = 0.0) -> Opinion:
        if sought and isinstance(self.source, Combination):
            opinion = self.source.opine(facts, tape, sought)
        else:
            opinion = self.source.opine(facts, tape)
        opinion.hold_to(*self.thresholds)
        if self.memory is not None:
            take_advice(opinion, self.memory.consult(facts, opinion.probabilities, tape))
        return opinion

    def estimate(self, row: RowSizes) -> Iterator[Demand]:
        yield from self.source.estimate(row)
        if self.memory and (embedder := self.memory.embedder):
            size, fact = row.of([self.memory.about]), rule_name(self.question.name)
            yield Demand(fact, embedder.name, 1, size.tokens, 0, 1, size.guessed)

    def _with_members(self) -> Iterator["Member"]:
        for member in self.source.members if isinstance(self.source, Combination) else ():
            yield from member._with_members()
        yield self

    def _source(self, settings: DeciderSettings, linker: Linker, at: Place) -> Source:
        def member(own: DeciderSettings, *keys: str | int) -> Member:
            return Member(self.question, own, linker, (*at, *keys), self.about)

        if settings.vote:
            return Vote([member(own, "vote", n) for n, own in enumerate(settings.vote)])
        if settings.cascade:
            stages = [member(own, "cascade", n) for n, own in enumerate(settings.cascade)]
            return Cascade(stages, self.thresholds)
        if route := settings.route:
            to = {route_key(key): member(own, "route", "to", key) for key, own in route.to.items()}
            default = member(route.default, "route", "default") if route.default else None
            return Route(linker.read(route.by, (*at, "route", "by")), to, default)
        kind = ChatSource if settings.call is None else FunctionSource
        return kind(self.question, settings, self._need_about(at), linker, at)

    def _need_about(self, at: Place) -> str:
        if self.about is None:
            raise SpecError("say which fact the decider reads, as in `about: email`", at)
        return self.about


class Decider(Member, Feature):
    def __init__(self, name: str, settings: DeciderSettings, linker: Linker) -> None:
        self.at = ("questions", name, "decider")
        super().__init__(linker.question(name, self.at), settings, linker, self.at)
        known = (self, *linker.all(Decider).values())
        files = [memory.path for decider in known for memory in decider.memories]
        for memory in self.memories:
            if files.count(memory.path) > 1:
                raise SpecError("another memory has this file too; give each its own", memory.at)
        part = Part(rule_name(name), self._rule, self.reads, self.at, "rule", self.source.optional)
        part.uses_model, part.slow = True, self.slow
        linker.catalog.add(part)
        self._part = part
        self._sought: Callable[[Facts, Tape], float] | None = None

    def seek(self, confidence: Callable[[Facts, Tape], float], reads: Sequence[str]) -> None:
        """Have a cascade go on to its next stage while it is less sure than a guarantee asks."""
        self._sought = confidence
        self._part.reads = tuple(dict.fromkeys([*self._part.reads, *reads]))
        self._part.optional -= set(reads)

    def fingerprinted(self, written: Json) -> Json:
        return _without_costs(written)

    def memory_files(self) -> Iterator[Path]:
        return (memory.path for memory in self.memories)

    def lint(self, uses: FactUses) -> Iterator[Doubt]:
        return (Doubt("memory", m.at, m.problem) for m in self.memories if m.problem)

    def _rule(self, facts: Facts, tape: Tape) -> Ruling:
        opinion = self.opine(facts, tape, self._sought(facts, tape) if self._sought else 0.0)
        if opinion.escalation is not None:
            return Ruling(None, opinion.escalation, opinion.record())
        why = opinion.why or f"the decider's confidence is {opinion.confidence:g}"
        return Ruling(opinion.answer, why, opinion.record())


def _min_confidence(question: Question, settings: DeciderSettings, at: Place) -> MinConfidence:
    given, at = settings.min_confidence, (*at, "min_confidence")
    if not isinstance(given, dict):
        return given
    if question.multi:
        raise SpecError("a `multi` question takes one min_confidence, for all its options", at)
    thresholds = {str(option): threshold for option, threshold in given.items()}
    options = list(map(str, question.options))
    for name in thresholds.keys() - set(options):
        raise SpecError(f"min_confidence: '{name}' is not an option{suggest(name, options)}", at)
    for name in set(options) - thresholds.keys():
        raise SpecError(
            f"min_confidence: give '{name}' a threshold too, or null to escalate it", at
        )
    return thresholds


def _without_costs(tree: Json) -> Json:
    if isinstance(tree, list):
        return list(map(_without_costs, tree))
    if not isinstance(tree, dict):
        return tree
    return {
        key: item if key in ("with", "reads") else _without_costs(item)
        for key, item in tree.items()
        if key != "cost" or not isinstance(tree.get("call"), str)
    }
