"""Calls of functions that read a database, or anything else that may have changed by replay."""

from collections.abc import Callable
from functools import partial
from typing import Any

from solvi_cli.binding.linker import Linker
from solvi_cli.engine.call import Call
from solvi_cli.engine.parts import Facts
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import Outage
from solvi_cli.features.recorded_calls import observe, read_back
from solvi_cli.sql import shared
from solvi_cli.values.codec import encode
from solvi_cli.values.copying import private_copy

_READY = "ready"


class DatabaseCall:
    """A call that replay makes again, unless it timed out, was handed a secret, or says that it
    cannot be repeated.

    The function says so through attributes that take its own arguments: `is_repeatable`, and
    `check_ready`, which raises Outage if no call could work.
    """

    def __init__(
        self, part: str, call: Call, function: Any, linker: Linker, is_recorded: bool = False
    ) -> None:
        self._is_recorded = is_recorded
        self._part, self._call, self._linker = part, call, linker
        self._is_repeatable, self._check_ready = (
            hook and Call(hook, call.arguments).invoke
            for hook in (getattr(function, name, None) for name in ("is_repeatable", "check_ready"))
        )
        self.can_check_ready = self._check_ready is not None

    def run(self, facts: Facts, tape: Tape, key: Callable[[], str], subject: Any = None) -> Any:
        """`key` gives the call's place on the tape, and is worked out only if that is needed."""
        work = partial(self._call.invoke, facts, subject)
        with self._sharing(tape):
            if self._is_repeatable is not None or tape.secrets:
                is_pinned = (pins := tape.stored_pins(self._part)) and key() in pins
                if is_pinned or self._is_recorded or not self._can_repeat(facts, tape, subject):
                    keep = tape.take if self._is_recorded else tape.pin
                    entry = keep(self._part, key(), partial(observe, work))
                    return read_back(entry, self._linker.modules.find_type)
            return tape.unless_timed_out(self._part, key, work)

    def for_row(
        self, facts: Facts, tape: Tape, key_of: Callable[[Any], str]
    ) -> Callable[[Any], Any]:
        """`run`, as a function of the subject. Each call gets a copy of that."""
        if self._is_repeatable is not None or tape.secrets or tape.stored_pins(self._part):
            return lambda item: self.run(facts, tape, partial(key_of, item), private_copy(item))
        invoke, sharing, current = self._call.invoke, self._sharing(tape), shared.current

        def run(subject: Any) -> Any:  # it is called for each of perhaps a thousand candidates
            token = current.set(sharing)
            try:
                return invoke(facts, private_copy(subject))
            except TimeoutError as error:
                tape.record_timeout(self._part, key_of(subject), error)
                raise
            finally:
                current.reset(token)

        return run

    def check_ready(self, facts: Facts, tape: Tape) -> None:
        """Only a failure is recorded, and playback does not look for itself."""
        failure = tape.stored_pins(self._part).get(_READY)
        call = self._call
        has_facts = all(name in facts or name in call.optional for name in call.reads)
        if tape.live and self._check_ready and has_facts:
            with self._sharing(tape):
                outcome = observe(partial(self._check_ready, facts))
            failure = outcome if "outage" in outcome else None
        if failure:
            raise Outage(tape.pin(self._part, _READY, lambda: failure)["outage"])

    def _can_repeat(self, facts: Facts, tape: Tape, subject: Any) -> bool:
        if tape.secrets:
            handed = [encode(facts[name]) for name in self._call.reads if name in facts]
            if tape.secrets.are_in([handed, [argument.value for argument in self._call.arguments]]):
                return False
        return self._is_repeatable is None or bool(self._is_repeatable(facts, subject))

    def _sharing(self, tape: Tape) -> shared.Shared:
        keeps_rows = not self._linker.resolved.isdisjoint(shared.NEED_ROWS)
        pins = tape.stored_pins(self._part)
        return shared.Shared(tape.unrecorded_work, self._linker.folder, keeps_rows, pins)
