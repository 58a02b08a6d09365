"""Putting cases into a memory, and taking them out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import starmap
from typing import Any

from solvi_cli.binding.spec_data import SpecData
from solvi_cli.calibrate.case_reader import CaseReader, Draft
from solvi_cli.calibrate.facts import HOW_TO_LABEL, is_of_another_spec
from solvi_cli.calibrate.relabelling import input_of, merge
from solvi_cli.calibrate.storing import (
    attach_vectors,
    note_sources,
    round_probabilities,
    vectors_for,
)
from solvi_cli.errors import BadRow, Exit, Outage, SolviError, suggest
from solvi_cli.features.decider.decider import Decider
from solvi_cli.features.memory.case import Case, require_trusted
from solvi_cli.features.memory.memory import Memory
from solvi_cli.review.corrections import Corrected, corrected_decisions
from solvi_cli.spec.loader import Spec
from solvi_cli.tables.row import Row
from solvi_cli.trace.selection import Traces
from solvi_cli.trace.times import now
from solvi_cli.values.codec import decode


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
        self._spec, self.memory, self._data = spec, memory, data
        self._reader = CaseReader(spec, memory, self._is_wanted, advance)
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

        def draft(row: Row, label: Any) -> Draft:
            case = Case(id="", label=label, source=source, by=by, time=time, facts={})
            return Draft(
                row.where, case, row.data, {}, BadRow(row.problem) if row.problem else None
            )

        last: dict[bytes, str] = {}  # a later row relabels an earlier one
        for done in self._gathered(starmap(draft, rows)):
            if done.failure:
                self.learned.bad_rows |= not isinstance(done.failure, Outage)
            elif done.case.id and done.case.id not in self._removed:
                last[input_of(done.case)] = done.case.id
        self._new = {name: self._new[name] for name in last.values() if name in self._new}
        return self.store()

    def from_trace(self, traces: Traces) -> Learned:
        for _ in self._gathered(filter(None, map(self._draft_of, corrected_decisions(traces)))):
            pass
        return self.store()

    def _draft_of(self, found: Corrected) -> Draft | None:
        correction, theirs = found.correction, found.header.get("name")
        where = correction["hash"][:12]
        if correction["question"] != self.memory.question.name:
            return None
        if is_of_another_spec(found.header, self._spec):
            self.learned.skipped.append((where, f"it is for the spec '{theirs}'"))
            return None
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
        elif not self._is_wanted(case.id):
            self._pass_over(case, where)
        else:
            row = decode(found.decision["input"], self._spec.linker.modules.find_type)
            return Draft(where, case, row, found.decision)
        return None

    def _gathered(self, drafts: Iterable[Draft]) -> Iterator[Draft]:
        """Keeps each new case, and notes what became of the others."""
        learned = self.learned
        for draft in self._reader.completed(drafts):
            if isinstance(draft.failure, Outage):
                learned.outage = learned.outage or f"{draft.where}: {draft.failure}"
            elif draft.failure:
                learned.skipped.append((draft.where, str(draft.failure)))
            elif draft.case.probabilities:
                self._new[draft.case.id] = draft.case
            else:
                self._pass_over(draft.case, draft.where)
            yield draft

    def _is_wanted(self, name: str) -> bool:
        return name not in self._known and name not in self._removed

    def _pass_over(self, case: Case, where: str) -> None:
        if case.id in self._removed:
            self.learned.skipped.append((where, f"case {case.id} was removed or relabelled"))
        elif case.id in self._known or case.id in self._new:
            self.learned.known += 1

    def store(self) -> Learned:
        memory, learned, reader = self.memory, self.learned, self._reader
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
                    contents.header, self._data.for_calibration(reader.inputs), reader.served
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
