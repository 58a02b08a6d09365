"""How a smaller vote would have come out, from the samples of the full one.

The agreement's own code stops and counts, and the spec's own parts run after it. What is written
here only spares them the work that they have done before.
"""

from collections.abc import Hashable
from operator import itemgetter

from msgspec.structs import replace

from solvi_cli.calibrate.facts import walk_from
from solvi_cli.engine.walk import Walk
from solvi_cli.errors import Outage
from solvi_cli.features.procedure import answer
from solvi_cli.features.vote.agreement import Agreement, next_look
from solvi_cli.features.vote.polls import Poll, Standing
from solvi_cli.features.vote.tally import Tally, share_name, tally_name
from solvi_cli.runtime.job import Job
from solvi_cli.stats.stopping import StoppingRule
from solvi_cli.trace.records import Decision
from solvi_cli.tune.results import Mark
from solvi_cli.tune.spending import Sample, Spending, Unit, prompts_sent_again
from solvi_cli.tune.tape import TrialTape
from solvi_cli.tune.trials import Trial, Trials

Drawn = tuple[int, ...]  # positions in the full vote
_summary = itemgetter("k", "drawn", "counted", "support", "lead", "outcome", "settled_by")


class AfterVote:
    """The parts that follow a vote, and what they read of it."""

    def __init__(self, name: str, job: Job, trials: Trials) -> None:
        self.job, self.trials = job, trials
        self._agreement = job.spec.linker.all(Agreement)[name]
        self.settings = self._agreement.settings
        self._part = job.spec.catalog.providers[name]
        read: set[str | None] = {plan.question.returns for plan in job.plan.questions.values()}
        read.update(*(part.reads for part in job.plan.parts if part is not self._part))
        read.update(*(j.correct.reads for j in trials.judges.values() if j and j.correct))
        self.reads_samples = self.settings.of in read
        self.reads_share, self.reads_tally = share_name(name) in read, tally_name(name) in read

    def view_of(self, tally: Tally) -> Hashable:
        """Equal for tallies that those parts cannot tell apart."""
        return (
            None if tally["why"] else repr(tally["value"]),
            self.reads_share and tally["share"],
            self.reads_tally and _summary(tally),
        )

    def decide(self, before: Walk, tally: Tally, drawn: Drawn) -> Decision:
        """`before` has the generator's samples."""
        generator, counted = self.settings.of, self._agreement.facts_of(tally, {})
        samples = [before.facts[generator][at] for at in drawn]
        walk = before.fork({generator: samples}, frozenset(self._part.gives))
        walk.run([((replace(self._part, run=lambda facts, tape: counted),), False)])
        return answer(self.job.plan, walk)


class Recount:
    """Of one case's vote, which `trial` drew in full."""

    def __init__(self, trial: Trial, poll: Poll, samples: list[Sample], after: AfterVote) -> None:
        self.samples, self._poll = samples, poll
        self._case, self._whole, self._after = trial.case, trial.spending(), after
        self._own = Spending.total(sample.spent for sample in samples)
        self._tape = TrialTape(trial.case, after.trials.allowance)
        spec, generator = after.job.spec, after.settings.of
        self._before = walk_from(spec, trial.case.row.data, trial.decision, [generator])
        self._before.tape = self._tape
        self._standings: dict[Drawn, list[Standing]] = {}
        self._spent: dict[Drawn, Spending] = {}
        self._marks_by_draws: dict[Hashable, list[Mark]] = {}
        self._marks_by_view: dict[Hashable, list[Mark]] = {}

    def full_tally(self) -> Tally:
        return self._poll.tally(len(self.samples), {}, None)

    def of(self, order: Drawn, rule: StoppingRule | None, unit: Unit) -> tuple[list[Mark], float]:
        """The marks and the spending of a vote that may draw these samples."""
        taken, spent = 0, self._whole.amount(unit) - self._own.amount(unit)
        while taken < (k := len(order)):
            look = next_look(rule, self._standings_of(order[:taken]), taken, k) if rule else k
            if look == taken:
                break
            spent += self._spending(order[taken:look]).amount(unit)
            taken = look
        return self._marks(order[:taken], k), spent

    def _standings_of(self, drawn: Drawn) -> list[Standing]:
        if drawn not in self._standings:
            self._standings[drawn] = self._poll.among(drawn).standings()
        return self._standings[drawn]

    def _spending(self, together: Drawn) -> Spending:
        if together not in self._spent:
            samples = [self.samples[at] for at in together]
            spent = [*(sample.spent for sample in samples), *prompts_sent_again(samples)]
            self._spent[together] = Spending.total(spent)
        return self._spent[together]

    def _marks(self, drawn: Drawn, k: int) -> list[Mark]:
        after = self._after
        draws = drawn, k if after.reads_share or after.reads_tally else 0
        if draws not in self._marks_by_draws:
            tally = self._poll.among(drawn).tally(k, after.settings.policies, None)
            if (view := after.view_of(tally)) not in self._marks_by_view:
                self._marks_by_view[view] = self._decide(tally, drawn)
            self._marks_by_draws[draws] = self._marks_by_view[view]
        return self._marks_by_draws[draws]

    def _decide(self, tally: Tally, drawn: Drawn) -> list[Mark]:
        tape = self._tape
        tape.was_refused = False
        decision = self._after.decide(self._before, tally, drawn)
        if tape.outage:  # of a model that was asked about this winner
            raise Outage(f"{self._case.row.where}: {tape.outage}")
        tape.save()
        return self._after.trials.marks(Trial(self._case, decision, tape))
