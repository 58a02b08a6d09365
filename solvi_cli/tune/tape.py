"""The tape on which a variant decides a case. It answers from what the case has recorded."""

from collections.abc import Callable, Sequence
from typing import cast

from solvi_cli.engine.tape import Tape
from solvi_cli.errors import Undecided
from solvi_cli.features.guarantee.measuring import Measuring
from solvi_cli.features.memory.held_out import HeldOut
from solvi_cli.models.asking import tape_key
from solvi_cli.models.reply import Reply
from solvi_cli.models.request import Request
from solvi_cli.tune.allowance import Allowance
from solvi_cli.tune.cases import Case
from solvi_cli.values.jsontext import Json

Produce = Callable[[list[int]], Sequence[Json]]


class TrialTape(Measuring):
    """No guarantee withholds an answer on it, as no variant is calibrated."""

    def __init__(self, case: Case, allowance: Allowance, exempt: str | None = None) -> None:
        """The part that is `exempt` may ask whatever it needs."""
        super().__init__(case.recorded or None, {})
        self._case, self._allowance, self._exempt = case, allowance, exempt
        self._embedding: dict[str, Request] = {}
        self.batches: dict[tuple[str, ...], None] = {}  # keys of requests that were made together
        self.was_refused = False  # a request, by the allowance

    def will_ask(self, part: str, requests: Sequence[Request]) -> None:
        for request in requests:
            if request.route == "embeddings":
                self._embedding[tape_key(request, self)] = request

    def replies(self, part: str, keys: Sequence[str], produce: Produce) -> list[Json]:
        self.batches[tuple(keys)] = None
        produce = self.if_allowed(part, produce)
        if keys and keys[0] in self._embedding:
            produce = self._unless_embedded([self._embedding[key] for key in keys], produce)
        return super().replies(part, keys, produce)

    def if_allowed(self, part: str, produce: Produce) -> Produce:
        def checked(needed: list[int]) -> Sequence[Json]:
            is_exempt = part == self._exempt
            if self.was_refused or not self._allowance.take(part, len(needed), is_exempt):
                self.was_refused = True
                raise Undecided("this request is more than `estimate` shows")
            return produce(needed)

        return checked

    def save(self) -> None:
        """In the case, so that nothing is asked twice."""
        for part, entries in self.recorded.items():
            self._case.recorded.setdefault(part, {}).update(entries)

    def _unless_embedded(self, requests: list[Request], produce: Produce) -> Produce:
        embeddings = self._case.embeddings

        def reused(needed: list[int]) -> Sequence[Json]:
            known = [reply for at in needed if (reply := embeddings.reply_to(requests[at]))]
            if len(known) == len(needed):
                return [reply.to_json() for reply in known]
            entries = produce(needed)
            for at, entry in zip(needed, entries, strict=True):
                embeddings.add(requests[at], Reply.from_json(entry))
            return entries

        return reused

    def _of_the_same_kind(self) -> Tape:
        return _InnerTape()


class _InnerTape(HeldOut):
    """Of a spec under `uses:`, whose requests count as those of its entry there."""

    def replies(self, part: str, keys: Sequence[str], produce: Produce) -> list[Json]:
        entry, outermost = self.path.partition("/")[0], cast(TrialTape, self.outermost)
        return super().replies(part, keys, outermost.if_allowed(entry, produce))

    def _of_the_same_kind(self) -> Tape:
        return _InnerTape()
