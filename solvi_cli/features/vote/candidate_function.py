"""A spec's function of a candidate (a key, `prefer`, `decide`), run through the row's tape."""

from typing import Any

from solvi_cli.binding.linker import Linker
from solvi_cli.engine.parts import Facts
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import Place
from solvi_cli.features.database_calls import DatabaseCall
from solvi_cli.features.recorded_calls import portable
from solvi_cli.features.vote.tally import OfCandidate
from solvi_cli.settings import FunctionSettings
from solvi_cli.trace.masking import masked
from solvi_cli.values.codec import encode
from solvi_cli.values.jsontext import canonical, digest


class CandidateFunction:
    def __init__(self, settings: FunctionSettings, at: Place, linker: Linker) -> None:
        self.call = linker.function(settings, at, subject="candidate")
        self._role = at[2:]
        function = linker.resolve(settings.call, (*at, "call")) if settings.call else None
        self.taped = DatabaseCall(str(at[1]), self.call, function, linker)

    def for_row(self, facts: Facts, tape: Tape) -> OfCandidate:
        context = None  # worked out once, if a candidate needs the tape at all

        def slot(candidate: Any) -> str:
            nonlocal context
            context = context or self._context(facts, tape)
            return digest([context, tape.keyable(encode(candidate))])[:32]

        return self.taped.for_row(facts, tape, slot)

    def _context(self, facts: Facts, tape: Tape) -> str:
        read = [portable(facts[name]) for name in self.call.reads if name in facts]
        return digest([self._role, canonical(masked(tape.keyable(read)))])


def bind(settings: FunctionSettings | None, at: Place, linker: Linker) -> CandidateFunction | None:
    return CandidateFunction(settings, at, linker) if settings else None
