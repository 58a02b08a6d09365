"""A decider that is the user's function. It counts as a model: replay does not call it."""

from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from math import isfinite
from numbers import Real
from typing import Any

from solvi_cli.binding.functions import annotation_of, wire
from solvi_cli.binding.linker import Linker
from solvi_cli.engine.parts import Facts, Question, brief, rule_name
from solvi_cli.engine.tape import Scratch, Tape
from solvi_cli.errors import Place, Undecided, suggest
from solvi_cli.features.decider.identity import code_behind, constant_identity, decider_name
from solvi_cli.features.decider.model_call import ModelCall
from solvi_cli.features.decider.opinion import MOST_LEFTOVER, Opinion, rounded
from solvi_cli.features.decider.settings import DeciderSettings
from solvi_cli.features.estimate import Demand, RowSizes
from solvi_cli.features.recorded_calls import portable
from solvi_cli.values.codec import encode
from solvi_cli.values.jsontext import Json, digest

_NUMBERS = float | Real | Decimal
_ROUNDING = 0.005  # for each option, as when probabilities are given to two places


class FunctionSource:
    def __init__(
        self, question: Question, settings: DeciderSettings, about: str, linker: Linker, at: Place
    ) -> None:
        self._question, self._about = question, about
        self._call = linker.function(settings.function, at, subject=about)
        function = linker.resolve(settings.call or "", at)
        for parameter, argument in wire(function, settings.function, about, at):
            if argument.subject:
                linker.read(about, at, annotation_of(function, parameter))
        self._in_order = list(map(str, question.options))
        self._positions = {option: place for place, option in enumerate(self._in_order)}
        self.reads = tuple(dict.fromkeys([about, *self._call.reads]))
        self.optional = self._call.optional - {about}
        self.slow = self._call.waits
        wiring = [settings.call, encode(settings.with_), self._in_order]
        self._part, self._code_key = rule_name(question.name), f"code:{digest(wiring)[:8]}"
        constants = [constant_identity(arg.value) for arg in self._call.arguments if not arg.fact]
        self._code = digest([code_behind(settings.call or "", linker, at), constants])[:16]
        self.identity: Json = [settings.call, encode(settings.with_), settings.reads, self._code]
        self._name, self._cost, paid = decider_name(at), settings.cost, None
        if settings.cost is not None:
            from solvi_cli.features.decider.paid_call import PaidCall

            paid = PaidCall(self._name, settings.cost, self._code, linker.gateway)
        self._model_call = ModelCall(self._part, wiring, paid)

    def opine(self, facts: Facts, tape: Tape) -> Opinion:
        # Pinned, so replay accepts changed code, while diff sees that it has no reply from it.
        code = tape.pin(self._part, self._code_key, lambda: self._code)
        arguments = [portable(facts[fact]) for fact in self.reads if fact in facts]
        probabilities = self._model_call.ask(
            tape,
            [code, tape.keyable(arguments)],
            lambda: rounded(self._called(facts)),
            lambda: self._call_identity(facts),
        )
        return Opinion.of(self._question, probabilities, probabilities_from="call")

    def estimate(self, row: RowSizes) -> Iterator[Demand]:
        if self._cost is not None:
            yield Demand(self._part, self._name, 1, 0, 0, at_once=1, cost=self._cost)

    def unrounded(self, facts: Facts, tape: Scratch) -> list[float]:
        """The probabilities alone, for whoever rounds many rows' at once."""
        if self._cost is not None:  # a cache must hold the same for every caller
            return self.opine(facts, tape).probabilities
        shares: list[float] = self._model_call.ask(tape, [], partial(self._called, facts))
        return shares

    def _call_identity(self, facts: Facts) -> Json:
        """A file counts by its content, as another row may name another one alike."""
        given = {fact: facts[fact] for fact in self.reads if fact in facts}
        files = list(map(constant_identity, given.values()))
        return [
            self.identity,
            self._in_order,
            self._question.multi,
            self._about,
            encode(given),
            files,
        ]

    def _called(self, facts: Facts) -> list[float]:
        return self._read(self._call.invoke(facts, facts[self._about]))

    def _read(self, result: Any) -> list[float]:
        question = self._question
        if question.yes_no and isinstance(result, Real) and not isinstance(result, bool):
            result = {"yes": result}
        if not hasattr(result, "items"):
            raise Undecided(f"the decider returned {brief(result)}, not {{option: probability}}")
        probabilities, total = self._as_given(result) or self._one_by_one(result)
        most = 1 + min(_ROUNDING * len(result), 0.05)
        if not question.multi and not 1 - MOST_LEFTOVER <= total <= most:
            raise Undecided(f"the decider's probabilities add up to {total:.3g}, not to 1")
        return probabilities

    def _as_given(self, result: Any) -> tuple[list[float], float] | None:
        """The usual result, a float from 0 to 1 for each option in order, checked in bulk."""
        if type(result) is not dict or list(result) != self._in_order:
            return None
        shares = list(result.values())
        try:
            total = sum(shares)
        except (TypeError, OverflowError):
            return None
        if type(total) is not float or not isfinite(total) or min(shares) < 0:
            return None
        return (shares, total) if total <= 1 or max(shares) <= 1 else None

    def _one_by_one(self, result: Any) -> tuple[list[float], float]:
        probabilities = [0.0] * len(self._question.options)
        for option, probability in result.items():
            if not (isinstance(probability, _NUMBERS) and 0 <= float(probability) <= 1):
                raise Undecided(
                    f"the decider gave {brief(option)} {brief(probability)}, "
                    "which is not a probability from 0 to 1"
                )
            probabilities[position := self._position(option)] += float(probability)
        if self._question.yes_no and len(result) == 1:
            probabilities[1 - position] = 1 - probabilities[position]
        return probabilities, sum(probabilities)

    def _position(self, option: Any) -> int:
        if (position := self._positions.get(str(option))) is not None:
            return position
        try:
            chosen = self._question.option(option)
            return self._positions[str(chosen[0] if self._question.multi else chosen)]
        except Undecided:
            hint = suggest(option, self._question.options)
            raise Undecided(f"the decider's {brief(option)} is not an option{hint}") from None
