"""A question's `decider:`, compiled to the part that answers it."""

from collections.abc import Iterator
from typing import Protocol

from solvi_cli.binding.linker import Linker
from solvi_cli.engine.parts import Facts, Part, Question, Ruling, rule_name
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import Place, SpecError
from solvi_cli.features.decider.chat import ChatSource
from solvi_cli.features.decider.combine import Cascade, Combination, Route, Vote, route_key
from solvi_cli.features.decider.function import FunctionSource
from solvi_cli.features.decider.identity import decider_name
from solvi_cli.features.decider.opinion import Opinion
from solvi_cli.features.decider.settings import DeciderSettings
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


class Decider:
    """A source of probabilities, the thresholds that they must reach, and perhaps a memory."""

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
        self.thresholds = [settings.min_confidence, settings.min_margin]
        if settings.about:
            linker.read(settings.about, (*at, "about"))
        self.source = self._source(settings, linker, at)
        self.reads = self.source.reads
        self.slow = self.source.slow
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

    def opine(self, facts: Facts, tape: Tape) -> Opinion:
        opinion = self.source.opine(facts, tape)
        opinion.hold_to(*self.thresholds)
        if self.memory is not None:
            take_advice(opinion, self.memory.consult(facts, opinion.probabilities, tape))
        return opinion

    def rule(self, facts: Facts, tape: Tape) -> Ruling:
        opinion = self.opine(facts, tape)
        if opinion.escalation is not None:
            return Ruling(None, opinion.escalation, opinion.record())
        why = opinion.why or f"the decider's confidence is {opinion.confidence:g}"
        return Ruling(opinion.answer, why, opinion.record())

    def _with_members(self) -> Iterator["Decider"]:
        for member in self.source.members if isinstance(self.source, Combination) else ():
            yield from member._with_members()
        yield self

    def _source(self, settings: DeciderSettings, linker: Linker, at: Place) -> Source:
        def member(own: DeciderSettings, *keys: str | int) -> Decider:
            return Decider(self.question, own, linker, (*at, *keys), self.about)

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


def add_decider(name: str, settings: DeciderSettings, linker: Linker) -> None:
    at = ("questions", name, "decider")
    decider = linker.deciders[name] = Decider(linker.question(name, at), settings, linker, at)
    files = [memory.path for known in linker.deciders.values() for memory in known.memories]
    for memory in decider.memories:
        if files.count(memory.path) > 1:
            raise SpecError("another memory has this file too; give each its own", memory.at)
    linker.catalog.add(
        Part(
            rule_name(name),
            decider.rule,
            decider.reads,
            at,
            kind="rule",
            optional=decider.source.optional,
            uses_model=True,
            slow=decider.slow,
        )
    )
