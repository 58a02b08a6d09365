"""A row's facts, for code that runs beside a decision."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from solvi_cli.engine.tape import Scratch, Tape, without_outages
from solvi_cli.engine.walk import Walk
from solvi_cli.errors import BadRow, Outage
from solvi_cli.runtime.secrets import SecretFinder
from solvi_cli.spec.loader import Spec
from solvi_cli.trace.records import Decision, Header
from solvi_cli.values.codec import decode, encode
from solvi_cli.values.jsontext import sorted_dumps

if TYPE_CHECKING:
    from solvi_cli.features.decider.decider import Member

HOW_TO_LABEL = "write `expected: {QUESTION: ANSWER}`, or name a column with --label"


def walk_from(
    spec: Spec, row: Mapping[str, Any], decision: Decision, needed: Sequence[str]
) -> Walk:
    """A walk that holds `needed`, if they can be had: as the decision had them, else computed."""
    given = spec.inputs.facts(row)
    stored = decision.get("facts", {})
    for part in spec.catalog.parts_for(needed) if stored else ():
        for fact in stored.keys() & part.gives:
            given[fact] = decode(stored[fact], spec.linker.modules.find_type)
    recorded = decision.get("recorded")
    walk = Walk(spec.catalog, given, Tape(without_outages(recorded)) if recorded else Scratch())
    tape = walk.tape
    tape.secrets = SecretFinder(spec).in_row(encode(row))
    if absent := [fact for fact in needed if fact not in given]:
        walk.need(*absent)
    if tape.secrets:  # callers print these
        walk.missing, tape.outage = tape.secrets.hide([walk.missing, tape.outage], is_failure=True)
    return walk


def is_of_another_spec(header: Header, spec: Spec) -> bool:
    """Several specs may share a trace. They are told apart by `name`, where both have one."""
    ours, theirs = spec.settings.name, header.get("name")
    return bool(ours and theirs and ours != theirs)


def row_digest(spec: Spec, row: Mapping[str, Any]) -> bytes:
    """The same for copies of a row, whatever other columns they have."""
    inputs = {name: row.get(name) for name in spec.inputs.by_name}
    return sha256(sorted_dumps([str(row.get("id")), encode(inputs)])).digest()


def deciders_walk(
    spec: Spec, decider: "Member", row: Mapping[str, Any], decision: Decision
) -> Walk:
    """A walk that holds all that the decider needs. Raises BadRow or Outage if it cannot."""
    walk = walk_from(spec, row, decision, decider.reads)
    for fact in decider.reads:
        if fact not in walk.facts and (fact in walk.missing or fact not in decider.source.optional):
            raise Outage(walk.tape.outage) if walk.tape.outage else BadRow(walk.cause(fact))
    return walk
