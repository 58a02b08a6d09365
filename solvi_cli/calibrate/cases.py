"""Work on the cases that a memory holds: removing them, reading them anew, proposing from them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, product
from typing import Any

from solvi_cli.batch.threads import for_each
from solvi_cli.binding.spec_data import SpecData
from solvi_cli.calibrate.facts import deciders_walk
from solvi_cli.calibrate.storing import attach_vectors, note_sources, vectors_for
from solvi_cli.engine.tape import Scratch
from solvi_cli.errors import BadRow, Exit, Outage, SolviError, Undecided
from solvi_cli.features.memory.case import Case, packed
from solvi_cli.features.memory.memory import Memory
from solvi_cli.spec.loader import Spec
from solvi_cli.tables.row import Row
from solvi_cli.trace.lookup import MIN_PREFIX, SAFE_PREFIX, is_short_number
from solvi_cli.values.codec import decode, encode
from solvi_cli.values.display import shown

_ROWS_AT_ONCE = 256


def remove(memories: Sequence[Memory], wanted: Sequence[str]) -> dict[str, list[str]]:
    """Each of `wanted` is a case's id, or the record that it corrects, or a prefix of either."""
    chosen: dict[Memory, set[str]] = {memory: set() for memory in memories}
    for prefix in wanted:
        if is_short_number(prefix) or re.fullmatch(r"[a-f]\d{,4}", prefix):
            raise SolviError(
                f"'{prefix}' reads as a row's id, so nothing was removed; give at least "
                f"{SAFE_PREFIX} characters of the case's id, which `solvi memory list` shows"
            )
        found = [
            (memory, case.id)
            for memory in memories
            for case in memory.contents.cases
            if len(prefix) >= MIN_PREFIX
            and any(name.startswith(prefix) for name in (case.id, case.stored_id or ""))
        ]
        if (count := len({name for _, name in found})) != 1:
            raise SolviError(
                f"'{prefix}' matches {count} cases, so nothing was removed; "
                "`solvi memory list` shows their ids"
            )
        for memory, name in found:
            chosen[memory].add(name)
    for memory, names in chosen.items():
        if names:
            with memory.editing(must_fit=False) as contents:
                contents.cases = [case for case in contents.cases if case.id not in names]
                contents.header.removed = sorted({*contents.header.removed, *names})
    return {memory.name: sorted(names) for memory, names in chosen.items()}


def rebuild(spec: Spec, memory: Memory, data: SpecData, advance: Callable[[], None]) -> int:
    """Have the present decider read every case anew. Any failure leaves the file as it was."""
    find_type, decider = spec.linker.modules.find_type, memory.decider
    served: set[tuple[str, str, str]] = set()

    def reread(case: Case) -> None:
        try:
            if absent := set(decider.reads) - decider.source.optional - case.facts.keys():
                raise Undecided(f"it does not hold the fact '{min(absent)}'")
            tape = Scratch()
            facts = {name: decode(value, find_type) for name, value in case.facts.items()}
            case.label = memory.question.option(case.label)
            case.probabilities = packed(decider.source.opine(facts, tape).probabilities)
            served.update(tape.served)
        except Undecided as error:
            raise SolviError(
                f"{memory.path}: case {case.id}: {error}; `solvi memory remove` takes it out"
            ) from None
        advance()

    with memory.editing(must_fit=False) as contents:
        old, contents.header = contents.header, memory.new_header()
        if old.question != contents.header.question:
            raise SolviError(f"{memory.path} holds answers to another question, '{old.question}'")
        contents.header.removed = old.removed
        for_each(contents.cases, reread, spec.gateway)
        if spec.gateway.halted:
            raise Outage(spec.gateway.halted)
        note_sources(contents.header, data.for_calibration(), served)
        attach_vectors(memory, contents, vectors_for(memory, contents.cases))
    return len(contents.cases)


def proposals(
    spec: Spec, memories: Sequence[Memory], rows: Iterable[Row]
) -> Iterator[tuple[dict[str, Any], Exit]]:
    """Each memory's record for each row, in order."""
    found: dict[tuple[int, Memory], tuple[dict[str, Any], Exit]] = {}

    def consult(asked: tuple[Row, Memory]) -> None:
        row, memory = asked
        try:
            if row.problem:
                raise BadRow(row.problem)
            walk = deciders_walk(spec, memory.decider, row.data, {})
            opinion = memory.decider.source.opine(walk.view, walk.tape)
            result, code = memory.consult(walk.view, opinion.probabilities, walk.tape), Exit.DECIDED
        except (SolviError, Undecided) as error:
            result = {"error": f"{row.where}: {error}"}
            code = getattr(error, "exit_code", Exit.NEEDS_PERSON)
        found[id(row), memory] = (
            {"id": shown(encode(row.id)), "question": memory.name, **result},
            code,
        )

    remaining = iter(rows)
    while batch := list(product(islice(remaining, _ROWS_AT_ONCE), memories)):
        for_each(batch, consult, spec.gateway)
        for row, memory in batch:
            if (id(row), memory) not in found:
                raise Outage(spec.gateway.halted)
            yield found.pop((id(row), memory))
