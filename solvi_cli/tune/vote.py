"""Tuning a vote: which models, in which order, how many samples, and when to stop."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import takewhile
from typing import Any, cast

import numpy as np

from solvi_cli.features.generate.settings import GeneratorSettings
from solvi_cli.features.vote.agreement import Agreement
from solvi_cli.features.vote.settings import StopSettings
from solvi_cli.features.vote.tally import Tally, tally_name
from solvi_cli.models.reply import Reply
from solvi_cli.spec.loader import Spec
from solvi_cli.stats.stopping import StoppingRule
from solvi_cli.trace.records import Decision
from solvi_cli.tune.cases import Case
from solvi_cli.tune.promise import Promise, Terms
from solvi_cli.tune.recount import AfterVote, Recount
from solvi_cli.tune.results import Mark, Results, Rows
from solvi_cli.tune.spec_text import Edit, Remove, Set
from solvi_cli.tune.spending import Spending, Unit, samples_of
from solvi_cli.tune.trials import Trial, Trials
from solvi_cli.tune.tunable import Tunable
from solvi_cli.tune.vote_search import VoteConfig, search_votes


class TunableVote(Tunable[VoteConfig]):
    reference_name = "the full vote"

    def __init__(self, agreement: Agreement, generator: GeneratorSettings, spec: Spec) -> None:
        self._name, self._settings = agreement.name, agreement.settings
        self.name = self.fact = self._settings.of
        self._models = generator.models
        self._prices = [spec.settings.models[name].price for name in self._models]
        self.reference = VoteConfig(tuple(range(len(self._models))), generator.k or 1)
        self._votes: dict[Case, Recount] = {}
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
        self._job = trials.job([*others, *self.edits(self.reference)], "ask")
        self._after = AfterVote(self._name, self._job, trials)
        asks_models = self._settings.judge or self._settings.cluster
        self.simulates_exactly = not (asks_models or self._after.reads_samples)

    def see_reference(self, trial: Trial) -> None:
        case = trial.case
        if self._trials.spec.loops:  # the search looks at the first round alone
            trial = self._trials.decide(self._job, case)
        poll = trial.tape.unrecorded_work.get((Agreement, self._name))
        noted: Any = trial.decision.get("notes", {}).get(self.fact, {})
        keys, models = [sample["request"] for sample in noted.get("samples", ())], len(self._models)
        if poll is None or len(keys) != self.reference.samples:
            self._unvoted[case] = self._trials.marks(trial), trial.spending()
            return
        replies = (Reply.from_json(case.recorded[self.fact][key]) for key in keys)
        samples = samples_of(
            (self._models[at % models], reply, self._prices[at % models])
            for at, reply in enumerate(replies)
        )
        case.samples.update(zip(keys, samples, strict=True))
        self._votes[case] = Recount(trial, poll, samples, self._after)

    def measure(self) -> Unit:
        samples = [sample for vote in self._votes.values() for sample in vote.samples]
        self._unpriced = sorted({sample.model for sample in samples if sample.spent.unpriced})
        if not self._unpriced and any(sample.spent.cost for sample in samples):
            return "cost"
        with_tokens = {sample.model for sample in samples if sample.spent.tokens}
        return "tokens" if with_tokens == set(self._models) else "requests"

    def simulate(self, config: VoteConfig, rows: Rows, unit: Unit) -> Results:
        width, rule = len(self._models), _rule_of(config.stop)
        order = tuple(sample * width + m for sample in range(config.k) for m in config.models)

        def outcome(case: Case) -> tuple[list[Mark], float]:
            if case in self._unvoted:
                marks, spending = self._unvoted[case]
                return marks, spending.amount(unit)
            return self._votes[case].of(order, rule, unit)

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
            groups = vote.full_tally()["groups"]
            backs_winner[row, groups[0] if groups else []] = 1
        costs = np.array([[sample.spent.amount(unit) for sample in v.samples] for v in votes])
        return search_votes(
            self.reference,
            backs_winner.reshape(shape).mean(axis=1),
            costs.reshape(shape).mean(axis=(0, 1)),
            lambda config: self.simulate(config, rows, unit),
            can_settle=not self._settings.cluster,
        )

    def has_same_winner(self, case: Case, decision: Decision) -> bool:
        """Candidates with one key are one answer, however they are written."""
        facts: Any = case.reference["facts"]
        ours, theirs = (self._tally_in(each) for each in (decision, case.reference))
        if not (ours and theirs) or ours["why"] or theirs["why"]:
            return False
        if ours["key"] == theirs["key"] and not self._settings.cluster:
            return True
        winners = next((group for group in theirs["groups"] if theirs["index"] in group), ())
        return not self._settings.fields and any(
            facts[self.fact][at] == ours["value"] for at in winners
        )

    def notes(self) -> list[str]:
        unpriced = ", ".join(self._unpriced)
        note = f"the saving is not in money, since these have no `price:`: {unpriced}"
        return [*self._notes_on_silent_models(), *[note] * bool(unpriced)]

    def _tally_in(self, decision: Decision) -> Tally | None:
        return cast(Tally | None, decision["facts"].get(tally_name(self._name)))

    def _notes_on_silent_models(self) -> Iterator[str]:
        silent: dict[int, str | None] = dict.fromkeys(range(len(self._models)))
        for vote in takewhile(lambda _: silent, self._votes.values()):
            for entry in vote.full_tally()["candidates"]:
                model = entry["index"] % len(self._models)
                if "why" not in entry:
                    silent.pop(model, None)
                elif model in silent:
                    silent[model] = entry["why"]
        return (f"no sample of {self._models[m]} voted: {why}" for m, why in silent.items() if why)


@cache
def _rule_of(stop: tuple[tuple[str, Any], ...]) -> StoppingRule | None:
    return StopSettings.model_validate(dict(stop)).stopping_rule() if stop else None
