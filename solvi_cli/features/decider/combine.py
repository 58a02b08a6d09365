"""Several deciders as one: a vote, a cascade or a route."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING, Any

from solvi_cli.engine.parts import Facts, brief, rule_name
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import Undecided
from solvi_cli.features.decider.opinion import Opinion, rounded
from solvi_cli.features.estimate import Demand, RowSizes
from solvi_cli.values.jsontext import Json
from solvi_cli.waiting.threads import all_of

if TYPE_CHECKING:
    from solvi_cli.features.decider.decider import Member


class Combination:
    def __init__(self, members: Sequence["Member"], *reads: str) -> None:
        self.members = members
        self.reads = tuple(dict.fromkeys([*reads, *(f for m in members for f in m.reads)]))
        required = {*reads, *(f for m in members for f in set(m.reads) - m.source.optional)}
        self.optional = frozenset(self.reads) - required
        self.slow = any(member.slow for member in members)
        self.cascades = False  # whether seeking more confidence can bring another member's answer
        self.identity: Json = [
            type(self).__name__,
            [[m.name, m.source.identity, m.thresholds] for m in members],
        ]

    def opine(self, facts: Facts, tape: Tape, sought: float = 0.0) -> Opinion:
        """`sought` is the confidence that a guarantee will ask of the answer."""
        raise NotImplementedError

    def estimate(self, row: RowSizes) -> Iterator[Demand]:
        return (demand for member in self.members for demand in member.estimate(row))


class Vote(Combination):
    """Answers when every member would answer alone, and all give the same answer."""

    def opine(self, facts: Facts, tape: Tape, sought: float = 0.0) -> Opinion:
        asks = [partial(member.opine, facts, tape) for member in self.members]
        try:
            opinions = all_of(asks, overlap=self.slow and tape.live)
        finally:
            tape.put_in_order(rule_name(self.members[0].question.name))
        asked = list(zip(self.members, opinions, strict=True))
        means = [fmean(column) for column in zip(*(o.probabilities for o in opinions), strict=True)]
        joint = Opinion.of(opinions[0].question, rounded(means), **_details("vote", asked))
        if doubts := [f"{member.name}: {o.escalation}" for member, o in asked if o.escalation]:
            joint.escalation = f"not every decider of the vote answers: {'; '.join(doubts)}"
        elif any(opinion.answer != joint.answer for opinion in opinions):
            said = ", ".join(f"{member.name} says {o.answer!r}" for member, o in asked)
            joint.escalation = f"the deciders disagree: {said}"
        return joint


class Cascade(Combination):
    """The first member that answers alone. An outage stops it; any other failure moves it on.

    So does an answer below the confidence `sought`. If all are below, it gives the surest.
    """

    def __init__(self, members: Sequence["Member"], thresholds: Sequence[Any]) -> None:
        """Every member is held to the cascade's `thresholds`, as well as to its own."""
        super().__init__(members)
        self._thresholds = thresholds
        self.identity.append(list(thresholds))
        self.cascades = len(members) > 1 or members[0].cascades

    def opine(self, facts: Facts, tape: Tape, sought: float = 0.0) -> Opinion:
        asked: list[tuple[Member, Opinion]] = []
        doubts, failures = [], []
        for member in self.members:
            try:
                opinion = member.opine(facts, tape, sought)
            except Undecided as error:
                failures.append(f"{member.name}: {error}")
                doubts.append(failures[-1])
                continue
            opinion.hold_to(*self._thresholds)
            asked.append((member, opinion))
            if opinion.escalation is not None:
                doubts.append(f"{member.name}: {opinion.escalation}")
            elif opinion.confidence >= sought:
                break
        details = _details("cascade", asked) | ({"failures": failures} if failures else {})
        if answers := [opinion for _, opinion in asked if opinion.escalation is None]:
            return replace(max(answers, key=lambda o: o.confidence), details=details)
        why = f"no stage of the cascade answers: {'; '.join(doubts)}"
        if not asked:
            raise Undecided(why)
        return replace(asked[-1][1], details=details, escalation=why)


class Route(Combination):
    def __init__(self, by: str, to: Mapping[str, "Member"], default: "Member | None") -> None:
        super().__init__([*to.values(), *filter(None, [default])], by)
        self._by, self._to, self._default = by, to, default
        self.identity.append(by)
        self.cascades = any(member.cascades for member in self.members)

    def estimate(self, row: RowSizes) -> Iterator[Demand]:
        known = row.walk.facts
        member = self._to.get(route_key(known[self._by])) if self._by in known else None
        return member.estimate(row) if member else super().estimate(row)

    def opine(self, facts: Facts, tape: Tape, sought: float = 0.0) -> Opinion:
        value = facts[self._by]
        member = self._to.get(route_key(value), self._default)
        if member is None:
            raise Undecided(f"no decider is listed for {self._by} = {brief(value)}")
        opinion = member.opine(facts, tape, sought)
        return replace(opinion, details=_details("route", [(member, opinion)]))


def route_key(value: Any) -> str:
    value = getattr(value, "value", value)  # of an enum
    return str(value).lower() if isinstance(value, bool) else str(value)


def _details(kind: str, asked: Sequence[tuple["Member", Opinion]]) -> dict[str, Json]:
    members = [
        {"name": member.name, "answer": o.answer, "escalation": o.escalation, **o.record()}
        for member, o in asked
    ]
    # The memory that had the last word is shown where a lone decider's would be.
    memories = [o.details["memory"] for _, o in asked if "memory" in o.details]
    shown = max(reversed(memories), key=lambda m: m["action"] == "escalated", default=None)
    return {"probabilities_from": kind, "members": members, **({"memory": shown} if shown else {})}
