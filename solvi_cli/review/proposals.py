"""The values that competed to be returned, for a person to pick from."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from solvi_cli.features.vote.groups import groups_of, key_in_words, leaders_of
from solvi_cli.features.vote.tally import tally_name
from solvi_cli.review.item import ReviewItem
from solvi_cli.trace.records import Decision
from solvi_cli.values.display import shortened, shown
from solvi_cli.values.jsontext import canonical

MOST_PROPOSALS = 9


class Proposal(NamedTuple):
    value: Any  # as results show it
    note: str
    share: float | None = None  # of its vote
    rows_key: str | None = None  # of a query: the digest of the rows that it returned


def proposals_for(item: ReviewItem) -> list[Proposal]:
    """The decision's own value first, then the rest of its vote, then the earlier tries."""
    if not item.has_written_value:
        return []
    decision, name = item.decision, item.question.returns or ""
    found = list(_in_ask(decision, decision, name, ""))
    if not found and item.value is not None:
        found.append(Proposal(item.value, ""))
    if search := shown(decision.get("search")):
        kept = [each["candidate"] for each in search["kept"]]
        is_of_candidates = bool(found) and found[0].value in kept
        found += (Proposal(value, "also found") for value in kept if is_of_candidates)
    for number, ask in reversed(list(enumerate(decision.get("rounds", ()), 1))):
        reasons = (reason for own in ask.get("reasons", {}).values() for reason in own)
        fate = f", which failed: {shortened(reason, 160)}" if (reason := next(reasons, "")) else ""
        found += _in_ask(ask, decision, name, f"from try {number}{fate}")
    distinct: dict[str, Proposal] = {}
    for proposal in found:
        distinct.setdefault(proposal.rows_key or canonical(proposal.value), proposal)
    return list(distinct.values())[:MOST_PROPOSALS]


def _in_ask(ask: Decision, decision: Decision, name: str, when: str) -> Iterator[Proposal]:
    facts = {fact: shown(value) for fact, value in ask.get("facts", {}).items()}
    vote = facts.get(tally_name(name))
    if leaders := vote and leaders_of(vote, shown(decision["input"]) | facts):
        for group in sorted(groups_of(vote, leaders), key=lambda group: not group.is_chosen):
            size = len(group.members)
            notes = f"{size} of {vote['drawn']} said this", key_in_words(group), when
            rows_key = None if group.rows is None else group.key
            yield Proposal(
                group.value, " · ".join(filter(None, notes)), size / vote["drawn"], rows_key
            )
    elif name in facts:
        yield Proposal(facts[name], when)
