"""An agreement as a part: it takes candidates until the vote is clear, and gives three facts."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from solvi_cli.binding.inputs import Inputs
from solvi_cli.binding.linker import Linker
from solvi_cli.engine.parts import Facts, Several
from solvi_cli.engine.tape import Tape
from solvi_cli.features.estimate import INSTRUCTIONS, Demand, RowSizes
from solvi_cli.features.feature import Doubt, FactUses, Feature
from solvi_cli.features.vote.candidate_function import CandidateFunction, bind
from solvi_cli.features.vote.candidates import CandidateSource, Drawn, Listed
from solvi_cli.features.vote.clusters import ClusterPoll
from solvi_cli.features.vote.judge import ask_judge
from solvi_cli.features.vote.polls import FieldsPoll, KeyPoll, PartlyFailed, Poll, Standing
from solvi_cli.features.vote.settings import AgreementSettings
from solvi_cli.features.vote.tally import Failed, Tally, share_name, tally_name
from solvi_cli.keys.plain import exact
from solvi_cli.models.asking import embed
from solvi_cli.models.request import text_in
from solvi_cli.stats.stopping import StoppingRule
from solvi_cli.trace.records import Decision

T = TypeVar("T")


class Agreement(Feature):
    def __init__(self, name: str, settings: AgreementSettings, linker: Linker) -> None:
        self.name, self.at = name, (at := ("agreements", name))
        self.settings = settings
        # A vote by fields also needs the samples that the generator's fact drops for a bad quote.
        quotes = getattr(linker.sections["generators"].get(settings.of), "quotes", None)
        on_demand = bool(settings.stop or (settings.fields and quotes))
        self._candidates = CandidateSource(settings.of, at, linker, on_demand)
        self.generator = generator = self._candidates.generator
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
        calls = [function.call for function in functions if function]
        reads = self._task.reads if self._task else ()
        self._share, self._tally = also = (share_name(name), tally_name(name))
        self._to_check = [f.taped for f in functions if f and f.taped.can_check_ready]
        run = partial(self._once_ready, self.run) if self._to_check else self.run
        self._candidates.add_part(name, run, also, calls, reads, bool(judge or cluster))
        if quotes and generator:
            linker.catalog.parts[name].evidence = {name: generator.reader.evidence}
        if settings.stop and generator:
            generator.at_once = settings.stop.step or 1
        self._linker = linker
        if self._to_check and generator:
            generator.part.run = partial(self._once_ready, generator.part.run)

    def finish(self, inputs: Inputs, fingerprint: str) -> None:
        self._inputs = inputs

    def lint(self, uses: FactUses) -> Iterator[Doubt]:
        yield from self._candidates.lint(self.name, uses)
        if self._rule:
            from solvi_cli.features.vote.lint import unreachable_tests

            k = self.generator.settings.samples if self.generator else None
            yield from unreachable_tests(self.name, self._rule, k, self._linker, self._inputs)

    def estimate(self, row: RowSizes) -> Iterator[Demand]:
        if not (self._judge or self._embedder):
            return
        name, settings = self.name, self.settings
        (size, guessed), count = self._candidates.size(row)
        if judge := self._judge:
            votes, cap = len(settings.fields or [name]), judge.settings.cap
            yield Demand(name, judge.name, votes, size + INSTRUCTIONS, cap, 1, guessed)
        if embedder := self._embedder:
            batches = count if settings.stop else len(embedder.embedding_requests([""] * count))
            each = math.ceil(size / (batches or 1))
            yield Demand(name, embedder.name, batches, each, 0, 1, guessed)

    def summary_tags(self, decision: Decision) -> Iterator[str]:
        if tally := decision["facts"].get(self._tally):
            yield f"vote:{tally['outcome']}"
            if tally["outcome"] == "tie" and self._policies["tie"] == "first":
                yield "vote:first"

    def run(self, facts: Facts, tape: Tape) -> Several:
        name, source, poll = self.name, self._candidates.open(facts, tape), self._poll(facts, tape)
        while wanted := self._next_look(poll, source) - source.taken:
            poll.add(self._more(source, wanted, tape))
        judge = None
        if self._judge:
            task = partial(self._describe_task, facts, tape)
            judge = partial(ask_judge, tape, name, self._judge, task)
        tape.unrecorded_work[Agreement, name] = poll  # `tune` counts smaller votes from it
        tally = poll.tally(source.k, self._policies, judge)
        return self.facts_of(tally, self._candidates.facts_from(source))

    def facts_of(self, tally: Tally, beside: dict[str, Any]) -> Several:
        given = beside | {self._tally: tally, self._share: tally["share"]}
        if tally["why"]:
            return Several(given, {self.name: tally["why"]})
        return Several(given | {self.name: tally["value"]})

    def _once_ready(self, run: Callable[[Facts, Tape], T], facts: Facts, tape: Tape) -> T:
        """No sample is paid for that could not be keyed, as when the database is missing."""
        for function in self._to_check:
            function.check_ready(facts, tape)
        return run(facts, tape)

    def _more(self, source: Listed | Drawn, wanted: int, tape: Tape) -> Sequence[Any]:
        """The next candidates. A sample that failed carries its cause into the tally."""
        start, generator = source.taken, self.generator
        candidates = source.more(wanted)
        if generator is None or all(candidate is not None for candidate in candidates):
            return candidates
        failed: dict[int, Any] = {i: Failed(why) for i, why in generator.failures(tape).items()}
        if self.settings.fields and isinstance(source, Drawn):
            for draw in source.drawing.drawn[start:]:
                if fault := draw.misquoted:
                    failed[draw.index] = PartlyFailed(fault.value, fault.fields, str(fault))
        return [failed.get(index, candidate) for index, candidate in enumerate(candidates, start)]

    def _poll(self, facts: Facts, tape: Tape) -> Poll:
        key = self._key.for_row(facts, tape) if self._key else exact
        prefer = self._prefer.for_row(facts, tape) if self._prefer else None
        if self._embedder and (cluster := self.settings.cluster):
            embedding = partial(embed, tape, self.name, self._embedder)
            return ClusterPoll(embedding, cluster.threshold, prefer)
        if groups := self.settings.fields:
            keys = {field: key for names in groups for field in names}
            keys |= {field: own.for_row(facts, tape) for field, own in self._field_keys.items()}
            return FieldsPoll(groups, keys, prefer)
        return KeyPoll(key, prefer)

    def _next_look(self, poll: Poll, source: Listed | Drawn) -> int:
        taken, k = source.taken, source.k
        if self._rule is None or taken == k:
            return k
        return next_look(self._rule, poll.standings(), taken, k, source.is_sound())

    def _describe_task(self, facts: Facts, tape: Tape) -> str:
        """What the judge is told that the candidates answer."""
        if self._task:
            return self._task.render(facts)
        generator = self._candidates.generator
        messages = generator.start(facts, tape).messages if generator else []
        if generator and generator.settings.attach:
            return "\n\n".join(map(text_in, messages))
        return "\n\n".join(turn["content"] for turn in messages if isinstance(turn["content"], str))


def next_look(
    rule: StoppingRule, standings: Sequence[Standing], taken: int, k: int, is_sound: bool = True
) -> int:
    """How many candidates to have at the next look: no more than now, if the vote is clear."""
    may_stop, looks = taken > 0 and is_sound, [taken]
    for sizes, steady in standings:
        may_be_upset = rule.name == "settled" and not steady
        if may_be_upset or not may_stop or not rule.is_clear(sizes, k - taken):
            looks.append(rule.next_look(taken, k, sizes if steady else None))
    return max(looks)
