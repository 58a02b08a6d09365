"""Tuning a vote: which models, in which order, how many samples, and when to stop.

The full vote is drawn once. A smaller one asks for some of the same samples, so it is counted
again from them, by the agreement's own code.
"""

from collections.abc import Hashable, Sequence
from functools import cache
from typing import Any

import numpy as np
from msgspec.structs import replace

from solvi_cli.engine.parts import Several
from solvi_cli.engine.walk import Walk
from solvi_cli.features.procedure import answer
from solvi_cli.features.vote.agreement import Agreement, next_look
from solvi_cli.features.vote.polls import Poll, Standing
from solvi_cli.features.vote.settings import StopSettings
from solvi_cli.features.vote.tally import Tally
from solvi_cli.models.reply import Reply
from solvi_cli.spec.loader import Spec
from solvi_cli.stats.stopping import StoppingRule
from solvi_cli.trace.records import Decision
from solvi_cli.tune.cases import Case
from solvi_cli.tune.promise import Promise, Terms
from solvi_cli.tune.spec_text import Edit, Remove, Set
from solvi_cli.tune.spending import Sample, Spending, Unit, prompts_sent_again, samples_of
from solvi_cli.tune.trials import Mark, Results, Trial, Trials, TrialTape
from solvi_cli.tune.tunable import Rows, Tunable
from solvi_cli.tune.vote_search import VoteConfig, search_votes

Drawn = tuple[int, ...]  # positions in the full vote
_UNITS: tuple[Unit, ...] = ("cost", "tokens", "requests")
_SUMMARY = ("k", "drawn", "counted", "support", "lead", "outcome", "settled_by")


class FullVote:
    """One case's, with all that has been worked out from it."""

    def __init__(self, case: Case, poll: Poll, samples: list[Sample], trial: Trial) -> None:
        self.case, self.poll, self.samples = case, poll, samples
        self.own = Spending.total(sample.spent for sample in samples)
        self.whole = trial.spending(case)
        self.walk: Walk | None = None  # that has what the vote reads
        self.by_draws: dict[Hashable, list[Mark]] = {}
        self.by_facts: dict[Hashable, list[Mark]] = {}
        self._standings: dict[Drawn, list[Standing]] = {}
        self._spent: dict[Drawn, Spending] = {}

    def draw(self, order: Drawn, rule: StoppingRule | None, unit: Unit) -> tuple[Drawn, float]:
        """The samples that a vote would draw, and what the whole decision would then spend."""
        taken, spent = 0, self.whole.amount(unit) - self.own.amount(unit)
        while taken < (k := len(order)):
            look = next_look(rule, self._standings_of(order[:taken]), taken, k) if rule else k
            if look == taken:
                break
            spent += self._spending(order[taken:look]).amount(unit)
            taken = look
        return order[:taken], spent

    def _standings_of(self, drawn: Drawn) -> list[Standing]:
        if drawn not in self._standings:
            self._standings[drawn] = self.poll.among(drawn).standings()
        return self._standings[drawn]

    def _spending(self, together: Drawn) -> Spending:
        if together not in self._spent:
            samples = [self.samples[at] for at in together]
            spent = [*(sample.spent for sample in samples), *prompts_sent_again(samples)]
            self._spent[together] = Spending.total(spent)
        return self._spent[together]


class TunableVote(Tunable[VoteConfig]):
    reference_name = "the full vote"

    def __init__(self, agreement: Agreement, spec: Spec) -> None:
        self._name, self._settings = agreement.name, spec.settings.agreements[agreement.name]  # type: ignore[attr-defined]
        self.name = self.fact = self._settings.of
        self._generator = spec.settings.generators[self.fact]  # type: ignore[attr-defined]
        self._models: list[str] = self._generator.models
        self._prices = [spec.settings.models[name].price for name in self._models]
        self.reference = VoteConfig(tuple(range(len(self._models))), self._generator.k or 1)
        self._votes: dict[Case, FullVote] = {}
        self._unvoted: dict[Case, tuple[list[Mark], Spending]] = {}  # a check came first

    def edits(self, config: VoteConfig) -> list[Edit]:
        generator, stop = ("generators", self.fact), ("agreements", self._name, "stop")
        edits: list[Edit] = [Set(stop, dict(config.stop)) if config.stop else Remove(stop)]
        # Neither is left out or made a single value: that would change the requests.
        if config.models != self.reference.models:
            edits.append(Set((*generator, "model"), self.describe(config)["model"]))
        if config.k != self.reference.k:
            edits.append(Set((*generator, "k"), config.k))
        return edits

    def describe(self, config: VoteConfig) -> dict[str, Any]:
        models = [self._models[model] for model in config.models]
        return {"model": models, "k": config.k, "stop": dict(config.stop) or None}

    def prepare(self, trials: Trials, others: list[Edit]) -> None:
        self._trials = trials
        self._job = job = trials.job([*others, *self.edits(self.reference)], "ask")
        self._part = job.spec.catalog.providers[self._name]
        rules = (judge.correct.reads for judge in trials.judges.values() if judge and judge.correct)
        self._read = {
            fact for part in job.plan.parts if part is not self._part for fact in part.reads
        }
        self._read.update(
            *rules, (plan.question.returns or "" for plan in job.plan.questions.values())
        )
        self.simulates_exactly = not (self._settings.judge or self.fact in self._read)

    def measure(self, case: Case, reference: Trial) -> None:
        trial = self._trials.decide(self._job, case) if self._trials.spec.loops else reference
        poll = trial.tape.unrecorded_work.get((Agreement, self._name))
        if poll is None:
            self._unvoted[case] = self._trials.marks(case, trial.decision), trial.spending(case)
            return
        noted: Any = trial.decision["notes"][self.fact]
        keys, models = [sample["request"] for sample in noted["samples"]], len(self._models)
        replies = (Reply.from_json(case.recorded[self.fact][key]) for key in keys)
        samples = samples_of(
            (self._models[at % models], reply, self._prices[at % models])
            for at, reply in enumerate(replies)
        )
        case.samples.update(zip(keys, samples, strict=True))
        self._votes[case] = FullVote(case, poll, samples, trial)

    def finish(self) -> Unit:
        spent = Spending.total(vote.own for vote in self._votes.values())
        return next((unit for unit in _UNITS if spent.amount(unit)), "requests")

    def simulate(self, config: VoteConfig, rows: Rows, unit: Unit) -> Results:
        width, rule = len(self._models), _rule_of(config.stop)
        order = tuple(sample * width + m for sample in range(config.k) for m in config.models)

        def outcome(case: Case) -> tuple[list[Mark], float]:
            if case in self._unvoted:
                marks, spending = self._unvoted[case]
                return marks, spending.amount(unit)
            drawn, spent = self._votes[case].draw(order, rule, unit)
            return self._marks(self._votes[case], drawn, len(order)), spent

        return Results.of(outcome(self._trials.cases[row]) for row in rows)

    def search(
        self, rows: Rows, promise: Promise, terms: Sequence[Terms], unit: Unit
    ) -> list[VoteConfig]:
        cases, shape = self._trials.cases, (-1, self.reference.k, len(self._models))
        votes = [self._votes[cases[row]] for row in rows if cases[row] in self._votes]
        if not votes:
            return []
        backs_winner = np.zeros((len(votes), len(votes[0].samples)))
        for row, vote in enumerate(votes):
            groups = vote.poll.tally(len(vote.samples), {}, None)["groups"]
            backs_winner[row, groups[0] if groups else []] = 1
        costs = np.array([[sample.spent.amount(unit) for sample in v.samples] for v in votes])
        return search_votes(
            self.reference,
            backs_winner.reshape(shape).mean(axis=1),
            costs.reshape(shape).mean(axis=(0, 1)),
            lambda config: self.simulate(config, rows, unit),
        )

    def has_same_winner(self, case: Case, decision: Decision) -> bool:
        """Candidates with one key are one answer, however they are written."""
        facts: Any = case.reference["facts"]
        ours: Any = decision["facts"].get(f"{self._name}_tally")
        theirs = facts.get(f"{self._name}_tally")
        if not (ours and theirs) or ours["why"] or theirs["why"]:
            return False
        if ours["key"] == theirs["key"] and not self._settings.cluster:
            return True
        winners = next((group for group in theirs["groups"] if theirs["index"] in group), ())
        return not self._settings.fields and any(
            facts[self.fact][at] == ours["value"] for at in winners
        )

    def notes(self, unit: Unit) -> list[str]:
        if unit != "cost":
            return [f"no reply has a cost, so the saving is in {unit}"]
        paid = {
            sample.model for v in self._votes.values() for sample in v.samples if sample.spent.cost
        }
        free = [
            name
            for name, price in zip(self._models, self._prices, strict=True)
            if name not in paid and not price
        ]
        return [f"counted as free, having no `price:`: {', '.join(free)}"] * bool(free)

    def _marks(self, vote: FullVote, drawn: Drawn, k: int) -> list[Mark]:
        """The parts after the vote run once for each result of it that they can tell apart."""
        reads_share, reads_tally = (
            f"{self._name}_{end}" in self._read for end in ("agreement", "tally")
        )
        draws = drawn, k if reads_share or reads_tally else 0
        if draws not in vote.by_draws:
            tally: Any = vote.poll.among(drawn).tally(k, self._settings.policies, None)
            facts = (
                None if tally["why"] else repr(tally["value"]),
                reads_share and tally["share"],
                reads_tally and tuple(tally[field] for field in _SUMMARY),
            )
            if facts not in vote.by_facts:
                vote.by_facts[facts] = self._trials.marks(
                    vote.case, self._decide(vote, tally, drawn)
                )
            vote.by_draws[draws] = vote.by_facts[facts]
        return vote.by_draws[draws]

    def _decide(self, vote: FullVote, tally: Tally, drawn: Drawn) -> Decision:
        spec, case = self._job.spec, vote.case
        if vote.walk is None:
            vote.walk = Walk(
                spec.catalog, spec.inputs.facts(case.row.data), TrialTape(case.recorded)
            )
            vote.walk.need(self.fact)
        samples = [vote.walk.facts[self.fact][at] for at in drawn]
        walk = vote.walk.fork({self.fact: samples}, frozenset(self._part.gives))
        counted: Several = spec.linker.all(Agreement)[self._name].facts_of(tally, {})
        walk.run([((replace(self._part, run=lambda facts, tape: counted),), False)])
        decision = answer(self._job.plan, walk)
        assert isinstance(walk.tape, TrialTape)
        walk.tape.add_to(case)
        return decision


@cache
def _rule_of(stop: tuple[tuple[str, Any], ...]) -> StoppingRule | None:
    return StopSettings.model_validate(dict(stop)).stopping_rule() if stop else None
