"""Propose, check, and ask again with the reasons, until a round is accepted or a person must."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from solvi_cli.binding.inputs import Inputs
from solvi_cli.binding.linker import Linker, lookup
from solvi_cli.engine.call import Call
from solvi_cli.engine.parts import brief
from solvi_cli.engine.plan import Plan
from solvi_cli.engine.tape import Recording, Tape, without_outages
from solvi_cli.engine.walk import Walk
from solvi_cli.errors import SpecError, Undecided, describe
from solvi_cli.features.acceptance import Acceptance, Verdict
from solvi_cli.features.decider.ties import as_first_released
from solvi_cli.features.estimate import UNWRITTEN, Demand, RowSizes
from solvi_cli.features.feature import Doubt, FactUses
from solvi_cli.features.generate.generator import Generator
from solvi_cli.features.generate.reask import REASK, Reask
from solvi_cli.features.procedure import Loop, LoopOptions, Procedure, answer
from solvi_cli.features.refine.settings import RefineSettings
from solvi_cli.models.model import Model
from solvi_cli.settings import FunctionSettings
from solvi_cli.trace.records import Decision
from solvi_cli.values.copying import private_copy

PART, _EARLIER = "refine", "earlier rounds"
_AT = (PART,)
_FEEDBACK = 300  # the tokens that `estimate` allows for it
_ROUND_NAMES = ("round", "reasons", "proposal")


@dataclass(frozen=True, slots=True)
class Round:
    """What a `feedback` function is told of a round that was not accepted."""

    index: int
    proposal: Any  # None if the reply was rejected
    reasons: list[str]
    failed_checks: list[str]

    def __getitem__(self, field: str) -> Any:
        return getattr(self, field)


class Refine(Loop):
    def __init__(self, name: str, settings: RefineSettings, linker: Linker) -> None:
        self.name, self.at = name, _AT
        self._settings, self._linker = settings, linker
        self._generators = linker.all(Generator)
        if settings.proposer:
            lookup(self._generators, settings.proposer, "generator", (*_AT, "proposer"))
        elif part := linker.catalog.providers.get(settings.feedback_into):
            raise SpecError(
                f"'{settings.feedback_into}' is defined twice, also by refine; "
                "rename it, or set `feedback_into`",
                part.at,
            )
        else:
            linker.give(settings.feedback_into, [])
        self._acceptance = Acceptance(settings.question, settings.accept, linker, _AT)
        self._proposal = settings.proposer or self._acceptance.question.returns
        self._wording = _link_feedback(settings.feedback, linker) if settings.feedback else None
        self._changing = frozenset[str]()  # every other fact is computed once, for all rounds
        self._first_models: dict[str, Model] = {}  # by generator

    def finish(self, inputs: Inputs, fingerprint: str) -> None:
        self._changing = self._what_changes()
        if first := self._settings.first:
            model, proposer = self._linker.model(first, (*_AT, "first")), self._settings.proposer
            self._first_models = dict.fromkeys([proposer] if proposer else self._writers(), model)

    def lint(self, uses: FactUses) -> Iterator[Doubt]:
        fact = self._settings.feedback_into
        if not self._settings.proposer and all(read.fact != fact for read in self._linker.reads):
            why = f"nothing reads '{fact}', so no round learns from the one before"
            yield Doubt("unused", _AT, f"{why}; put it in a prompt, or name a `proposer`")

    def wiring(self) -> tuple[str, str]:
        settings = self._settings
        return self._acceptance.question.name, settings.proposer or settings.feedback_into

    def repeated(self, demand: Demand, row: RowSizes, audit: int) -> Iterator[Demand]:
        fact, first = demand.fact, self._first_models.get(demand.fact)
        if first and demand.model in self._generators[fact].settings.models:
            cap = self._generators[fact].settings.cap or first.settings.cap
            yield demand._replace(model=first.name, output_tokens=cap)
        else:
            yield demand
        growth = _FEEDBACK + (demand.output_tokens or UNWRITTEN) * (fact == self._settings.proposer)
        for index in range(1, self._settings.rounds if fact in self._changing else 1):
            yield demand._replace(input_tokens=demand.input_tokens + index * growth, guessed=True)

    def procedure(self, options: LoopOptions) -> Procedure:
        return self._decide

    def _decide(self, plan: Plan, given: dict[str, Any], tape: Tape) -> Decision:
        played: list[tuple[Decision, Verdict]] = []
        walk, escalation = self._play(Walk(plan.catalog, given, tape), played)
        accepted = escalation is None
        decision = answer(plan, walk.fork({}, frozenset()))
        decision["rounds"] = [record for record, _ in played]
        decision["refine"] = {
            "accepted": accepted,
            "proposal": walk.computed.get(self._proposal or "") if accepted else None,
            "escalation": escalation,
            "rounds": [
                {"index": index, "accepted": verdict.accepted, "reasons": list(verdict.reasons)}
                for index, (_, verdict) in enumerate(played)
            ],
        }
        return decision

    def _play(self, walk: Walk, played: list[tuple[Decision, Verdict]]) -> tuple[Walk, str | None]:
        """Adds each round to `played`. Gives the last one's walk, and why a person is needed."""
        settings, acceptance = self._settings, self._acceptance
        limit = settings.rounds + (walk.tape.carried(PART, _EARLIER) or 0)
        reask = Reask(0, settings.proposer, models=self._first_models)
        feedback: list[str] = []
        shown = settings.history or limit
        while True:
            told = {} if settings.proposer else {settings.feedback_into: feedback}
            walk = walk.fork({REASK: reask, **told}, self._changing)
            record = answer(acceptance.plan, walk)
            found = record["answers"][acceptance.question.name]
            verdict = acceptance.verdict(walk, found)
            if verdict.accepted and found["status"] != "ok":
                # A guarantee withheld it. Asking again would be more tries than were calibrated.
                played.append((record, Verdict(False, reasons=(found["why"],))))
                return walk, found["why"]
            played.append((record, verdict))
            if verdict.accepted:
                return walk, None
            if escalation := self._why_stop(walk, reask, verdict, limit):
                return walk, escalation
            try:
                said = self._feedback(walk, reask.index, verdict)
            except (Exception, SystemExit) as error:
                return walk, f"the feedback function failed: {describe(error)}"
            record.setdefault("notes", {})[PART] = {"feedback": said}
            feedback = [*feedback, *([said] if isinstance(said, str) else said)]
            reask.feedback = said if isinstance(said, str) else _as_turn(said)
            earlier = (*reask.earlier, reask)[-shown:]
            reask = Reask(reask.index + 1, settings.proposer, earlier, cuts=min(reask.cuts, 1))

    def _what_changes(self) -> frozenset[str]:
        proposer, catalog = self._settings.proposer, self._linker.catalog
        sources = catalog.providers[proposer].gives if proposer else [self._settings.feedback_into]
        changing = catalog.downstream(sources)
        judged = [*self._acceptance.reads, *(part.name for part in self._acceptance.plan.parts)]
        if not changing.isdisjoint(judged):
            return changing
        if proposer:
            raise SpecError(
                f"nothing that judges '{self._acceptance.question.name}' reads '{proposer}', "
                "so asking it again could change nothing; have a hard check read it",
                (*_AT, "proposer"),
            )
        # Nothing hears the feedback, so a round is new only if the generators write anew.
        written = (fact for name in self._generators for fact in catalog.providers[name].gives)
        return catalog.downstream([*sources, *written])

    def _writers(self) -> list[str]:
        """The generators that the feedback reaches before any other."""
        told = [name for name in self._generators if name in self._changing]
        later = self._linker.catalog.downstream(told)
        writers = [name for name in told if later.isdisjoint(self._generators[name].part.reads)]
        if not writers:
            fact = self._settings.feedback_into
            raise SpecError(
                f"`first` has no model to replace; name a `proposer`, or prompt with '{fact}'",
                (*_AT, "first"),
            )
        return writers

    def _why_stop(self, walk: Walk, reask: Reask, verdict: Verdict, limit: int) -> str | None:
        if walk.tape.outage:
            return f"the proposer failed: {walk.tape.outage}"
        proposer, rounds = self._settings.proposer, reask.index + 1
        # With no reply to answer, the next round would only repeat this one.
        never_asked = proposer is not None and not reask.replies
        if never_asked and not verdict.false_checks:
            return f"the proposer failed: {'; '.join(verdict.reasons)}"
        if never_asked or rounds == limit or self._is_hopeless(walk, verdict):
            causes = (why for check in verdict.false_checks for why in walk.causes_behind(check))
            whys = "; ".join([*verdict.reasons, *dict.fromkeys(causes)])
            return f"not accepted after {rounds} round(s): {whys}"
        return None

    def _is_hopeless(self, walk: Walk, verdict: Verdict) -> bool:
        """Whether the round failed for want of a fact that no later round can bring."""
        if verdict.decided:
            return False
        read = (fact for part in self._acceptance.plan.parts for fact in part.reads)
        held = {*read, *self._acceptance.reads} - self._changing - walk.facts.keys()
        return any(walk.cause(fact) in verdict.causes for fact in held)

    def _feedback(self, walk: Walk, index: int, verdict: Verdict) -> str | list[str]:
        call, reasons = self._wording, list(map(as_first_released, verdict.reasons))
        if call is None:
            return reasons
        proposal = private_copy(walk.facts.get(self._proposal or ""))
        this = Round(index, proposal, reasons, list(verdict.false_checks))
        wanted = [fact for fact in call.reads if fact not in _ROUND_NAMES]
        walk.need(*wanted)
        # A rejected reply leaves facts missing, and that round needs its feedback too.
        facts = {f: walk.view.get(f) for f in wanted if f in walk.facts or f not in call.optional}
        facts |= {"round": this, "reasons": reasons, "proposal": proposal}
        said = walk.tape.unless_timed_out(
            PART, lambda: str(index), lambda: call.invoke(facts, this)
        )
        if isinstance(said, str):
            return said
        if isinstance(said, list | tuple) and all(isinstance(line, str) for line in said):
            return list(said)
        raise Undecided(f"it returned {brief(said)}; return text, or a list of texts")


def continuation(stored: Decision) -> Recording:
    """The tape with which a stored refinement runs again, and then goes on for more rounds."""
    # A round that an outage broke off is asked again. One that went on despite it is history.
    broke_off, recorded = "outage" in stored, stored.get("recorded", {})
    recording = without_outages(recorded) if broke_off else recorded
    return recording | {
        PART: recording.get(PART, {}) | {_EARLIER: len(stored["rounds"]) - broke_off}
    }


def _link_feedback(settings: FunctionSettings, linker: Linker) -> Call:
    """It takes facts, `round`, `reasons` and `proposal` by name, or else the round first."""
    at = (*_AT, "feedback")
    call = linker.function(settings, at, reads_facts=False)
    named = not call.reads or call.reads[0] in {*_ROUND_NAMES, *linker.fact_names}
    if settings.expr is not None or not (named or "reasons" in call.reads):
        call = linker.function(settings, at, subject="round", reads_facts=False)
    for fact in call.reads:
        if fact not in _ROUND_NAMES:
            linker.read(fact, at, optional=fact in call.optional)
    return call


def _as_turn(reasons: list[str]) -> str:
    listed = "".join(f"- {reason}\n" for reason in reasons)
    return f"That reply was not accepted:\n{listed}Write the whole reply again, corrected."
