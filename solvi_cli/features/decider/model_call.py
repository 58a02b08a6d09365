"""Asking something that counts as a model, so that its answer or its failure is on the tape."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from solvi_cli.engine.tape import Scratch, Tape
from solvi_cli.features.recorded_calls import TapeKey, from_service, observe, read_back, unobserved
from solvi_cli.values.jsontext import Json

if TYPE_CHECKING:
    from solvi_cli.features.decider.paid_call import PaidCall


class ModelCall:
    def __init__(self, part: str, source: Json, paid: "PaidCall | None" = None) -> None:
        self._part, self._key, self._paid = part, TapeKey(source), paid

    def ask(
        self,
        tape: Tape,
        request: list[Json],
        work: Callable[[], Any],
        identity: Callable[[], Json] = list,
    ) -> Any:
        """`request` tells a row's calls apart, and `identity` a paid call from any other row's."""
        work, paid = partial(from_service, work), self._paid
        if type(tape) is Scratch and not (tape.secrets or paid):
            return unobserved(work)

        def produce(_: list[int]) -> list[Json]:
            call = partial(observe, work)
            return [tape.keyable(paid.entry(identity, call) if paid else call())]

        (entry,) = tape.replies(self._part, [self._key.of(*request)], produce)
        return read_back(entry, lambda name: None)
