"""A spec's function of a candidate (a key, `prefer`, `decide`), run through the row's tape."""

from functools import partial
from typing import Any

from solvi_cli.binding.linker import Linker
from solvi_cli.engine.call import Call
from solvi_cli.engine.parts import Facts
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import Place
from solvi_cli.features.recorded_calls import observe, portable, read_back
from solvi_cli.features.vote.tally import OfCandidate
from solvi_cli.settings import FunctionSettings
from solvi_cli.sql.postgres import without_passwords
from solvi_cli.values.codec import encode
from solvi_cli.values.copying import private_copy
from solvi_cli.values.jsontext import canonical, digest


class CandidateFunction:
    """Replay runs it again, except where it timed out or read something that changes.

    A function says the latter through an attribute `is_repeatable`, which takes its arguments.
    """

    def __init__(self, settings: FunctionSettings, at: Place, linker: Linker) -> None:
        self.call = linker.function(settings, at, subject="candidate")
        self._part, self._role = str(at[1]), at[2:]
        self._find_type = linker.modules.find_type
        function = linker.resolve(settings.call, (*at, "call")) if settings.call else None
        test = getattr(function, "is_repeatable", None)
        self._is_repeatable = test and Call(test, self.call.arguments).invoke

    def for_row(self, facts: Facts, tape: Tape) -> OfCandidate:
        context = None  # worked out once, if a candidate needs the tape at all

        def slot(candidate: Any) -> str:
            nonlocal context
            context = context or self._context(facts)
            return digest([context, encode(candidate)])[:32]

        def apply(candidate: Any) -> Any:
            work = partial(self.call.invoke, facts, private_copy(candidate))
            if self._is_repeatable is None or self._is_repeatable(facts, candidate):
                return tape.unless_timed_out(self._part, partial(slot, candidate), work)
            entry = tape.pin(self._part, slot(candidate), partial(observe, work))
            return read_back(entry, self._find_type)

        return apply

    def _context(self, facts: Facts) -> str:
        read = [portable(facts[name]) for name in self.call.reads if name in facts]
        return digest([self._role, without_passwords(canonical(read).encode()).decode()])


def bind(settings: FunctionSettings | None, at: Place, linker: Linker) -> CandidateFunction | None:
    return CandidateFunction(settings, at, linker) if settings else None
