"""An agreement as a part: it takes candidates until the vote is clear, and gives three facts."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from solvi_cli.binding.linker import Linker
from solvi_cli.engine.parts import Facts, Several
from solvi_cli.engine.tape import Tape
from solvi_cli.features.vote.candidate_function import CandidateFunction, bind
from solvi_cli.features.vote.candidates import CandidateSource, Drawn, Listed
from solvi_cli.features.vote.clusters import ClusterPoll, ask_judge
from solvi_cli.features.vote.polls import FieldsPoll, KeyPoll, Poll
from solvi_cli.features.vote.settings import AgreementSettings
from solvi_cli.features.vote.tally import Failed
from solvi_cli.keys.plain import exact
from solvi_cli.models.asking import embed


def add_agreement(name: str, settings: AgreementSettings, linker: Linker) -> None:
    supply = CandidateSource(
        settings.of, ("agreements", name), linker, on_demand=settings.stop is not None
    )
    agreement = Agreement(name, settings, supply, linker)
    also = (f"{name}_agreement", f"{name}_tally")
    asks_model = bool(settings.judge or settings.cluster)
    supply.add_part(name, agreement.run, also, agreement.calls, agreement.reads, asks_model)


class Agreement:
    def __init__(
        self, name: str, settings: AgreementSettings, supply: CandidateSource, linker: Linker
    ) -> None:
        at = ("agreements", name)
        self._name, self._settings, self._supply = name, settings, supply
        self._policies = settings.policies
        self._rule = settings.stop.stopping_rule() if settings.stop else None
        self._key = bind(settings.key, (*at, "key"), linker)
        self._prefer = bind(settings.prefer, (*at, "prefer"), linker)
        self._field_keys = {
            field: CandidateFunction(function, (*at, "field_keys", field), linker)
            for field, function in settings.field_keys.items()
        }
        cluster, judge, task = settings.cluster, settings.judge, settings.judge_prompt
        self._embedder = linker.model(cluster.model, (*at, "cluster", "model")) if cluster else None
        self._judge = linker.model(judge, (*at, "judge")) if judge else None
        self._task = linker.template(task, (*at, "judge_prompt")) if task else None
        functions = [self._key, self._prefer, *self._field_keys.values()]
        self.calls = [function.call for function in functions if function]
        self.reads = self._task.reads if self._task else ()

    def run(self, facts: Facts, tape: Tape) -> Several:
        name, source, poll = self._name, self._supply.open(facts, tape), self._poll(facts, tape)
        while wanted := self._next_look(poll, source) - source.taken:
            poll.add(self._more(source, wanted, tape))
        judge = None
        if self._judge:
            task = partial(self._describe_task, facts, tape)
            judge = partial(ask_judge, tape, name, self._judge, task)
        tally = poll.tally(source.k, self._policies, judge)
        given = self._supply.facts_from(source)
        given |= {f"{name}_tally": tally, f"{name}_agreement": tally["share"]}
        if tally["why"]:
            return Several(given, {name: tally["why"]})
        return Several(given | {name: tally["value"]})

    def _more(self, source: Listed | Drawn, wanted: int, tape: Tape) -> Sequence[Any]:
        """The next candidates. A sample that failed carries its cause into the tally."""
        start, generator = source.taken, self._supply.generator
        candidates = source.more(wanted)
        if generator is None or all(candidate is not None for candidate in candidates):
            return candidates
        causes = generator.failures(tape)
        return [Failed(causes[i]) if i in causes else c for i, c in enumerate(candidates, start)]

    def _poll(self, facts: Facts, tape: Tape) -> Poll:
        key = self._key.for_row(facts, tape) if self._key else exact
        prefer = self._prefer.for_row(facts, tape) if self._prefer else None
        if self._embedder and (cluster := self._settings.cluster):
            embedding = partial(embed, tape, self._name, self._embedder)
            return ClusterPoll(embedding, cluster.threshold, prefer)
        if groups := self._settings.fields:
            keys = {field: key for names in groups for field in names}
            keys |= {field: own.for_row(facts, tape) for field, own in self._field_keys.items()}
            return FieldsPoll(groups, keys, prefer)
        return KeyPoll(key, prefer)

    def _next_look(self, poll: Poll, source: Listed | Drawn) -> int:
        """How many candidates to have at the next look: no more than now, if the vote is clear."""
        rule, taken, k = self._rule, source.taken, source.k
        if rule is None or taken == k:
            return k
        may_stop = taken > 0 and source.is_sound()
        looks = [taken]
        for sizes, steady in poll.standings():
            may_be_upset = rule.name == "settled" and not steady
            if may_be_upset or not may_stop or not rule.is_clear(sizes, k - taken):
                looks.append(rule.next_look(taken, k, sizes if steady else None))
        return max(looks)

    def _describe_task(self, facts: Facts, tape: Tape) -> str:
        """What the judge is told that the candidates answer."""
        if self._task:
            return self._task.render(facts)
        generator = self._supply.generator
        messages = generator.start(facts, tape).messages if generator else []
        return "\n\n".join(turn["content"] for turn in messages if isinstance(turn["content"], str))
