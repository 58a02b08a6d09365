"""Asking something that counts as a model, so that its answer or its failure is on the tape."""

from collections.abc import Callable
from functools import partial
from typing import Any

from solvi_cli.engine.tape import Scratch, Tape
from solvi_cli.features.recorded_calls import TapeKey, from_service, observe, read_back, unobserved
from solvi_cli.values.jsontext import Json


class ModelCall:
    def __init__(self, part: str, source: Json) -> None:
        self._part, self._key = part, TapeKey(source)

    def ask(self, tape: Tape, request: list[Json], work: Callable[[], Any]) -> Any:
        work = partial(from_service, work)
        if type(tape) is Scratch and not tape.secrets:
            return unobserved(work)
        (entry,) = tape.replies(
            self._part, [self._key.of(*request)], lambda _: [tape.keyable(observe(work))]
        )
        return read_back(entry, lambda name: None)
