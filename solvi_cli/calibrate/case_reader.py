"""Making cases of labelled rows: the facts that the decider reads, and its probabilities."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any

import msgspec

from solvi_cli.batch.threads import for_each
from solvi_cli.calibrate.facts import deciders_walk
from solvi_cli.engine.tape import Scratch
from solvi_cli.engine.walk import Walk
from solvi_cli.errors import SolviError, Undecided
from solvi_cli.features.decider.function import FunctionSource
from solvi_cli.features.memory.case import Case, packed, require_trusted
from solvi_cli.features.memory.memory import Memory
from solvi_cli.runtime.secrets import SecretFinder
from solvi_cli.spec.loader import Spec
from solvi_cli.trace.records import Decision
from solvi_cli.values.codec import encode
from solvi_cli.values.jsontext import digest

_PLAIN_TYPES = ("str", "int", "float", "decimal", "bool", "date", "datetime", "any")


class Draft(msgspec.Struct):
    """A case that has its label, and is yet to get the rest from its row."""

    where: str
    case: Case
    row: Mapping[str, Any]
    decision: Decision  # the one that was corrected, or empty
    failure: SolviError | Undecided | None = None
    walk: Walk | None = None


class CaseReader:
    def __init__(
        self,
        spec: Spec,
        memory: Memory,
        is_wanted: Callable[[str], bool],
        advance: Callable[[], None],
    ) -> None:
        """The decider is asked only about cases whose id `is_wanted`."""
        self._spec, self._decider, self._is_wanted = spec, memory.decider, is_wanted
        self._secrets, self._advance = SecretFinder(spec), advance
        self._asked: set[str] = set()
        self.served: set[tuple[str, str, str]] = set()
        # The files that rows name are no data of the decider's.
        self.inputs: list[Mapping[str, Any]] = []
        inputs = spec.inputs.by_name.values()
        self._may_name_files = any(own.label not in _PLAIN_TYPES for own in inputs)

    def completed(self, drafts: Iterable[Draft]) -> Iterator[Draft]:
        """In order. Once the run has halted, a case may lack its id or its probabilities."""
        gateway, remaining = self._spec.gateway, iter(drafts)
        size = 256 + 16 * gateway.concurrency
        while not gateway.halted and (batch := list(islice(remaining, size))):
            # One step for many rows keeps its code in the processor's caches.
            for step in self._read_facts, self._ask_decider:
                for_each(batch, partial(_attempt, step), gateway)
            yield from batch

    def _read_facts(self, draft: Draft) -> None:
        decider, case = self._decider, draft.case
        require_trusted(case.source)
        case.label = decider.question.typed_option(case.label)
        walk = deciders_walk(self._spec, decider, draft.row, draft.decision)
        case.facts = {
            fact: encode(walk.facts[fact]) for fact in decider.reads if fact in walk.facts
        }
        if self._secrets.in_row([draft.row, case.facts]):
            record: Decision = {"input": encode(draft.row), "facts": case.facts}
            case.facts = self._secrets.hide_in_record(record)["facts"]
        case.id = case.id or digest([case.facts, case.label])[:16]
        if case.id not in self._asked and self._is_wanted(case.id):
            self._asked.add(case.id)
            draft.walk = walk

    def _ask_decider(self, draft: Draft) -> None:
        self._advance()
        if (walk := draft.walk) is None:
            return
        source = self._decider.source
        if type(source) is FunctionSource and type(walk.tape) is Scratch:
            shares = source.unrounded(walk.view, walk.tape)
        else:
            shares = source.opine(walk.view, walk.tape).probabilities
            self.served |= walk.tape.served
        draft.case.probabilities = packed(shares)
        if self._may_name_files:
            self.inputs.append(walk.facts)


def _attempt(step: Callable[[Draft], None], draft: Draft) -> None:
    try:
        if draft.failure is None:
            step(draft)
    except (SolviError, Undecided) as error:
        draft.failure = error
