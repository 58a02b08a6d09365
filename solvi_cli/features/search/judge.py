"""What a search makes of a candidate: by compiled code if it can, else by the ordinary ask."""

from collections.abc import Callable
from functools import partial
from typing import Any

from solvi_cli.engine.tape import Playback, Tape
from solvi_cli.engine.walk import Walk
from solvi_cli.errors import Outage, Undecided
from solvi_cli.features.search.compiled import UNWANTED, LoopCompiler
from solvi_cli.features.search.criteria import Criteria, Shape
from solvi_cli.features.search.isolation import HeldCopies

# What a candidate is counted under when something that judges it could not run.
UNDECIDED = "(undecided)"

# What rejects a candidate (a check's name, UNWANTED or UNDECIDED), or else its objective.
Verdict = str | tuple[Any]


class Judge:
    verdict: Callable[[Any], Verdict]
    cut: Callable[[Any], str | None]  # the first prune check that is false on a node

    def __init__(
        self, criteria: Criteria, shape: Shape, held: Walk, held_copies: HeldCopies
    ) -> None:
        """`held` has every fact that does not depend on the candidate, and no other."""
        self.prune = criteria.prune
        self.why_undecided: str | None = None  # of the first such candidate
        self._criteria = criteria
        self._shape = shape
        self._held = held
        self._spared = criteria.spared(criteria.acceptance.plan, shape)
        self._compiler = partial(LoopCompiler, criteria, shape, held, held_copies)
        self._single_checks: dict[str, Callable[[Any], str | None]] = {}
        self.verdict = self._compiler().verdict(self._ask)
        self.cut = self._first_false(self.prune)

    def undecided(self, why: str) -> str:
        self.why_undecided = self.why_undecided or why
        return UNDECIDED

    def passes(self, check: str, node: Any) -> bool:
        """Whether this check runs and is true on a node."""
        if check not in self._single_checks:
            self._single_checks[check] = self._first_false((check,))
        if self._single_checks[check](node):
            return False
        return self._checked((check,), node).get(check) is True

    def _first_false(self, checks: tuple[str, ...]) -> Callable[[Any], str | None]:
        def ask(node: Any) -> str | None:
            # A check that cannot run cuts nothing, which costs time but loses no candidate.
            facts = self._checked(checks, node)
            return next((check for check in checks if facts.get(check) is False), None)

        return self._compiler().first_false(checks, ask)

    def _checked(self, checks: tuple[str, ...], node: Any) -> dict[str, Any]:
        try:
            walk = self._walk(self._shape.given(node)[1])
        except Undecided:
            return {}
        for check in checks:
            walk.need(check)
            if check in walk.reasons:
                break
        _stop_on_outage(walk.tape)
        return walk.facts

    def _ask(self, candidate: Any) -> Verdict:
        criteria, acceptance = self._criteria, self._criteria.acceptance
        try:
            subject, given = self._shape.given(candidate)
        except Undecided as error:
            return self.undecided(str(error))
        walk = self._walk(given)
        outcome = acceptance.verdict(walk, acceptance.plan.answer(walk)[criteria.question.name])
        verdict: Verdict
        if outcome.false_checks:
            verdict = outcome.false_checks[0]
        elif not outcome.accepted:
            verdict = UNWANTED if outcome.decided else self.undecided("; ".join(outcome.reasons))
        else:
            try:
                verdict = (criteria.value(walk, subject),)
            except Undecided as error:
                verdict = self.undecided(str(error))
        _stop_on_outage(walk.tape)
        return verdict

    def _walk(self, given: dict[str, Any]) -> Walk:
        walk = self._held.fork(given, frozenset())
        walk.missing.update(self._spared)
        if walk.tape.live:  # only the winner's ask is recorded
            walk.tape = Tape()
        return walk


def _stop_on_outage(tape: Tape) -> None:
    """Going on would take a server that is down, or a record that is silent, for a rejection."""
    if tape.outage:
        raise Outage(tape.outage)
    if isinstance(tape, Playback) and tape.unrecorded:
        raise Undecided(f"the record holds no reply for {tape.unrecorded[0]}")
