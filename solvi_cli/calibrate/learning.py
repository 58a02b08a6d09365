"""Putting cases into a memory, and taking them out."""

from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from solvi_cli.batch.threads import for_each
from solvi_cli.binding.spec_data import SpecData
from solvi_cli.calibrate.facts import HOW_TO_LABEL, deciders_walk, is_of_another_spec
from solvi_cli.calibrate.relabelling import input_of, merge
from solvi_cli.calibrate.storing import (
    attach_vectors,
    note_sources,
    round_probabilities,
    vectors_for,
)
from solvi_cli.engine.tape import Scratch
from solvi_cli.errors import Exit, Outage, SolviError, Undecided, suggest
from solvi_cli.features.decider.decider import Decider
from solvi_cli.features.decider.function import FunctionSource
from solvi_cli.features.memory.case import Case, require_trusted
from solvi_cli.features.memory.memory import Memory
from solvi_cli.review.corrections import Corrected, corrected_decisions
from solvi_cli.runtime.secrets import SecretFinder
from solvi_cli.spec.loader import Spec
from solvi_cli.tables.row import Row
from solvi_cli.trace.records import Decision
from solvi_cli.trace.selection import Traces
from solvi_cli.trace.times import now
from solvi_cli.values.codec import decode, encode
from solvi_cli.values.jsontext import digest

_PLAIN_TYPES = ("str", "int", "float", "decimal", "bool", "date", "datetime", "any")


@dataclass
class Learned:
    added: int = 0
    known: int = 0  # already there
    replaced: int = 0  # cases whose label no longer stands
    skipped: list[tuple[str, str]] = field(default_factory=list)  # where, and why
    bad_rows: bool = False
    outage: str | None = None
    n: int = 0

    @property
    def exit_code(self) -> Exit:
        return Exit.OUTAGE if self.outage else Exit.BAD_INPUT if self.bad_rows else Exit.DECIDED


def memories_of(spec: Spec, question: str | None) -> list[Memory]:
    """`question` may also be the name of one memory of a combination, such as `team.vote.0`."""
    known = [memory for decider in spec.linker.all(Decider).values() for memory in decider.memories]
    if not known:
        raise SolviError(f"{spec.source.name} has no memory; add `memory: {{}}` to a `decider:`")
    chosen = [memory for memory in known if question in (None, memory.name, memory.question.name)]
    if not chosen:
        hint = suggest(question, [memory.name for memory in known])
        raise SolviError(f"{spec.source.name} has no memory for '{question}'{hint}")
    return chosen


class Learner:
    """Gathers cases for one memory, and stores them in one edit. Models are asked before it."""

    def __init__(
        self, spec: Spec, memory: Memory, data: SpecData, advance: Callable[[], None]
    ) -> None:
        self._spec, self.memory, self._data, self._advance = spec, memory, data, advance
        self._secrets = SecretFinder(spec)
        self._served: set[tuple[str, str, str]] = set()
        # The files that rows name are no data of the decider's.
        self._may_name_files = any(
            i.label not in _PLAIN_TYPES for i in spec.inputs.by_name.values()
        )
        self._inputs: list[Mapping[str, Any]] = []
        self._known = {case.id for case in memory.contents.cases}
        self._removed = set(memory.contents.header.removed)
        self._new: dict[str, Case] = {}
        self._unfit: dict[str, str] = {}  # records that no option fits, and since when
        self.learned = Learned()

    def from_rows(
        self, rows: Iterable[tuple[Row, Any]], source: str, by: str | None, restore: bool
    ) -> Learned:
        """Each row comes with its label. `restore` takes removed cases back."""
        require_trusted(source)
        time = now()
        if restore:
            self._removed.clear()

        def learn(numbered: tuple[int, tuple[Row, Any]]) -> None:
            position, (row, label) = numbered
            case = Case(id="", label=label, source=source, by=by, time=time, facts={})
            if row.problem:
                self.learned.skipped.append((row.where, row.problem))
            if row.problem or not self._try(row.where, case, row.data, {}):
                self.learned.bad_rows = True
            elif case.id and case.id not in self._removed:
                read.append((position, input_of(case), case.id))

        read: list[tuple[int, bytes, str]] = []
        for_each(enumerate(rows), learn, self._spec.gateway)
        last = {key: name for _, key, name in sorted(read)}  # a later row relabels an earlier one
        self._new = {name: self._new[name] for name in last.values() if name in self._new}
        return self.store()

    def from_trace(self, traces: Traces) -> Learned:
        def learn(found: Corrected) -> None:
            correction, theirs = found.correction, found.header.get("name")
            where = correction["hash"][:12]
            if correction["question"] != self.memory.question.name:
                return
            if is_of_another_spec(found.header, self._spec):
                self.learned.skipped.append((where, f"it is for the spec '{theirs}'"))
                return
            case = Case(
                id=correction["hash"][:16],
                label=correction["answer"],
                source=correction["source"],
                by=correction["by"],
                time=correction["time"],
                stored_id=correction["record"],
                facts={},
            )
            if case.label is None:
                self._unfit[correction["record"]] = correction["time"]
            elif self._is_new(case, where):
                row = decode(found.decision["input"], self._spec.linker.modules.find_type)
                self._try(where, case, row, found.decision)

        for_each(corrected_decisions(traces), learn, self._spec.gateway)
        return self.store()

    def _try(self, where: str, case: Case, row: Mapping[str, Any], decision: Decision) -> bool:
        """Complete the case and keep it. False if it cannot be used."""
        try:
            self._complete(where, case, row, decision)
        except Outage as error:
            self.learned.outage = self.learned.outage or f"{where}: {error}"
        except (SolviError, Undecided) as error:
            self.learned.skipped.append((where, str(error)))
            return False
        finally:
            self._advance()
        return True

    def _complete(self, where: str, case: Case, row: Mapping[str, Any], decision: Decision) -> None:
        decider = self.memory.decider
        require_trusted(case.source)
        case.label = decider.question.typed_option(case.label)
        walk = deciders_walk(self._spec, decider, row, decision)
        read = (fact for fact in decider.reads if fact in walk.facts)
        case.facts = {fact: encode(walk.facts[fact]) for fact in read}
        if self._secrets.in_row([row, case.facts]):
            record: Decision = {"input": encode(row), "facts": case.facts}
            case.facts = self._secrets.hide_in_record(record)["facts"]
        case.id = case.id or digest([case.facts, case.label])[:16]
        if decision or self._is_new(case, where):
            if type(decider.source) is FunctionSource and type(walk.tape) is Scratch:
                shares = decider.source.unrounded(walk.view, walk.tape)
            else:
                shares = decider.source.opine(walk.view, walk.tape).probabilities
                self._served |= walk.tape.served
            case.probabilities = array("d", shares)
            if self._may_name_files:
                self._inputs.append(walk.facts)
            self.learned.known += case.id in self._new
            self._new[case.id] = case

    def _is_new(self, case: Case, where: str) -> bool:
        if case.id in self._removed:
            self.learned.skipped.append((where, f"case {case.id} was removed or relabelled"))
        elif case.id in self._known or case.id in self._new:
            self.learned.known += 1
        else:
            return True
        return False

    def store(self) -> Learned:
        memory, learned = self.memory, self.learned
        learned.outage = learned.outage or self._spec.gateway.halted
        unfit = any(case.stored_id in self._unfit for case in memory.contents.cases)
        if self._new or unfit or memory.unembedded(memory.contents):
            vectors = vectors_for(
                memory, [*memory.unembedded(memory.contents), *self._new.values()]
            )
            round_probabilities(list(self._new.values()))
            removed_before = set(memory.contents.header.removed)
            with memory.editing() as contents:
                # What another writer removed meanwhile stays removed.
                refused = set(contents.header.removed) - removed_before
                if not contents.cases:
                    contents.header.data, contents.header.served = {}, {}
                note_sources(
                    contents.header, self._data.for_calibration(self._inputs), self._served
                )
                cases = [case for name, case in self._new.items() if name not in refused]
                learned.added, learned.replaced = merge(contents, cases, self._unfit)
                attach_vectors(memory, contents, vectors)
        learned.n = len(memory.contents.cases)
        return learned


def learn_rows(
    learners: Sequence[Learner],
    rows: Sequence[tuple[Row, dict[str, Any]]],
    source: str,
    by: str | None,
    restore: bool,
) -> dict[str, Learned]:
    """Each memory takes the rows that have a label for its question."""
    questions = {learner.memory.question.name for learner in learners}
    for row, labels in rows:
        if all(labels.get(name) is None for name in questions):
            row.problem = row.problem or f"this row has no label; {HOW_TO_LABEL}"
    results = {}
    for learner in learners:
        labelled = ((row, labels.get(learner.memory.question.name)) for row, labels in rows)
        own = ((row, label) for row, label in labelled if row.problem or label is not None)
        results[learner.memory.name] = learner.from_rows(own, source, by, restore)
    return results
