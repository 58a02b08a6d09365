"""The most that one row can ask of each model, worked out without asking any."""

import math
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from solvi_cli.engine.tape import Playback
from solvi_cli.engine.walk import Walk
from solvi_cli.features.decider.settings import DeciderSettings
from solvi_cli.features.generate.generator import Generator
from solvi_cli.features.search.settings import Domains, SearchSettings
from solvi_cli.models.model import EMBEDDING_BATCH
from solvi_cli.runtime.job import Job
from solvi_cli.values.codec import encode
from solvi_cli.values.jsontext import dumps

# Allowances, in tokens, for text that exists only once a model has written.
_UNWRITTEN, _FEEDBACK, _INSTRUCTIONS = 1000, 300, 600


class Demand(NamedTuple):
    model: str
    requests: int
    input_tokens: int  # of each request, as is the next
    output_tokens: int | None
    at_once: int  # how many of them one row has in flight
    guessed: bool = False  # the prompt holds text that a model has yet to write


class Demands:
    def __init__(self, job: Job) -> None:
        self._job, self._settings = job, job.spec.settings
        self._catalog, self._generators = job.spec.catalog, job.spec.linker.generators
        self._refine = self._settings.refine if job.command in ("run", "refine") else None
        self._search = self._settings.search if job.command in ("run", "search") else None
        # What a loop reads may lie outside the plan.
        read = [read.fact for read in job.spec.linker.reads if read.at[0] in ("refine", "search")]
        parts = [*job.plan.parts, *self._catalog.parts_for(read)]
        self.facts = {fact for part in parts for fact in part.gives}
        self._loop: Any = job.spec.loops.get("refine")

    def of(self, row: dict[str, Any]) -> Iterator[Demand]:
        """Raises BadRow. Runs the parts that prompts read, except `recorded` ones."""
        walk = Walk(self._catalog, self._job.spec.inputs.facts(row), Playback({}))
        candidates = self._candidates(walk)
        each_candidate = self._catalog.downstream(candidates)
        for fact, demand in self._in_one_ask(walk):
            if self._search and fact not in candidates:  # the search stands in for a proposer
                times = _most_asks(self._search, self._job.audit) if fact in each_candidate else 1
                at_once = min(demand.at_once, demand.requests)
                yield demand._replace(requests=demand.requests * times, at_once=at_once)
            if self._refine or not self._search:
                yield from self._in_rounds(fact, demand)

    def _candidates(self, walk: Walk) -> Collection[str]:
        if self._search is None:
            return ()
        if isinstance(self._search.space, Domains):
            return self._search.space.domains
        absent = self._job.spec.inputs.by_name.keys() - walk.facts.keys()
        return [self._search.into] if self._search.into else absent

    def _in_rounds(self, fact: str, demand: Demand) -> Iterator[Demand]:
        refine = self._refine
        if refine is None or fact not in self._loop.changing:
            yield demand
            return
        first = self._loop.first_models.get(fact)
        if first and demand.model in self._generators[fact].settings.models:
            cap = self._generators[fact].settings.cap or first.settings.cap
            yield demand._replace(model=first.name, output_tokens=cap)
        else:
            yield demand
        growth = _FEEDBACK + (demand.output_tokens or _UNWRITTEN) * (fact == refine.proposer)
        for index in range(1, refine.rounds):
            yield demand._replace(input_tokens=demand.input_tokens + index * growth, guessed=True)

    def _in_one_ask(self, walk: Walk) -> Iterator[tuple[str, Demand]]:
        for name, generator in self._generators.items():
            if name in self.facts:
                yield from ((name, demand) for demand in self._drawn(generator, walk))
        for name, agreement in self._settings.agreements.items():
            if name in self.facts and (agreement.judge or agreement.cluster):
                size, count, guessed = self._candidates_size(agreement.of, walk)
                if judge := agreement.judge:
                    votes, cap = len(agreement.fields or [name]), self._settings.models[judge].cap
                    yield name, Demand(judge, votes, size + _INSTRUCTIONS, cap, 1, guessed)
                if cluster := agreement.cluster:
                    batches = count if agreement.stop else math.ceil(count / EMBEDDING_BATCH)
                    each = math.ceil(size / (batches or 1))
                    yield name, Demand(cluster.model, batches, each, 0, 1, guessed)
        for name, question in self._settings.questions.items():
            if question.decider and f"{name}?" in self.facts:
                asks = len(question.options) if question.multi else 1
                fixed = _INSTRUCTIONS + _size([question.text, question.options])
                demands = self._decided(question.decider, "", asks, fixed, walk)
                yield from ((f"{name}?", demand) for demand in demands)

    def _drawn(self, generator: Generator, walk: Walk) -> Iterator[Demand]:
        settings, samples = generator.settings, generator.settings.k or 1
        size, guessed = self._prompt_size(generator, walk)
        wanted, at_once = [(model, samples) for model in settings.models], samples
        for ensemble in self._settings.ensembles.values():
            if ensemble.of == generator.name:
                at_once = ensemble.max_workers
                if ensemble.reference:
                    per_draw = ensemble.reference_mode == "per_draw"
                    wanted.append((ensemble.reference, settings.samples if per_draw else 1))
        for agreement in self._settings.agreements.values():
            if agreement.of == generator.name and agreement.stop:
                at_once = agreement.stop.step or 1
        for model, requests in wanted:
            cap = settings.cap or self._settings.models[model].cap
            yield Demand(model, requests, size, cap, at_once, guessed)

    def _prompt_size(self, generator: Generator, walk: Walk) -> tuple[int, bool]:
        part = generator.part
        size, guessed = self._facts_size([f for f in part.reads if f not in part.optional], walk)
        if not guessed:
            with suppress(Exception, SystemExit):  # such a row asks nothing, so any size will do
                messages = generator.prompt.messages(walk.view)
                return generator.request(
                    generator.models[0], messages, 0, 0
                ).most_input_tokens, False
        written = generator.settings.model_dump(include={"prompt"})
        return size + _size([written, generator.reader.instruction]), True

    def _facts_size(self, facts: list[str], walk: Walk) -> tuple[int, bool]:
        walk.need(*facts)
        sizes = [_size(walk.facts[fact]) if fact in walk.facts else _UNWRITTEN for fact in facts]
        return sum(sizes), any(fact not in walk.facts for fact in facts)

    def _candidates_size(self, fact: str, walk: Walk) -> tuple[int, int, bool]:
        if generator := self._generators.get(fact):
            caps = [generator.settings.cap or model.settings.cap for model in generator.models]
            count, longest = generator.settings.samples, max(cap or _UNWRITTEN for cap in caps)
            return self._prompt_size(generator, walk)[0] + count * longest, count, True
        size, guessed = self._facts_size([fact], walk)
        listed = walk.facts.get(fact)
        return size, len(listed) if isinstance(listed, list | tuple) else 1, guessed

    def _decided(
        self, decider: DeciderSettings, about: str, asks: int, fixed: int, walk: Walk
    ) -> Iterator[Demand]:
        about = decider.about or about
        size, guessed = self._facts_size([about] if about else [], walk)
        if model := decider.model:
            prompt = fixed + size + _size(decider.instructions)
            tries = {"logprobs": 1, "votes": decider.samples, "auto": 1 + decider.samples}
            cap = self._settings.models[model].cap
            yield Demand(
                model,
                asks * tries[decider.probabilities],
                prompt,
                cap,
                asks * decider.samples,
                guessed,
            )
        if decider.memory and decider.memory.embedding:
            yield Demand(decider.memory.embedding, 1, size, 0, 1, guessed)
        members = decider.vote or decider.cascade or []
        if route := decider.route:
            chosen = walk.facts.get(route.by)
            routes = [*route.to.values(), *filter(None, [route.default])]
            members = [to for value, to in route.to.items() if value == chosen] or routes
        for member in members:
            yield from self._decided(member, about, asks, fixed, walk)


def _most_asks(search: SearchSettings, audit: int) -> int:
    """The winner is asked once more. A node below a reopened cut may be asked three times."""
    space, budget = search.space, search.budget
    if isinstance(space, list):
        return min(len(space), budget) + 1
    if isinstance(space, Domains):
        return min(math.prod(map(len, space.domains.values())), budget) + 1
    return budget * (1 + 3 * audit) + 1


def _size(value: Any) -> int:
    """In bytes, of which a token has at least one."""
    return len(dumps(encode(value)))
