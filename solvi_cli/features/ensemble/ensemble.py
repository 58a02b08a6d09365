"""An ensemble as a part: it draws in waves, refuses to report on survivors, and reduces."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from solvi_cli.binding.linker import Linker
from solvi_cli.engine.parts import Facts, Several
from solvi_cli.engine.tape import Tape
from solvi_cli.errors import Outage, SpecError, Undecided
from solvi_cli.features.ensemble.reduction import (
    UsableDraw,
    modal,
    read_draw,
    reduce_draws,
    split_test,
)
from solvi_cli.features.ensemble.settings import EnsembleSettings
from solvi_cli.features.estimate import Demand, RowSizes
from solvi_cli.features.feature import Doubt, FactUses, Feature
from solvi_cli.features.vote.candidate_function import CandidateFunction, bind
from solvi_cli.features.vote.candidates import CandidateSource, Drawn, Listed
from solvi_cli.stats.shares import fewest_to_certify
from solvi_cli.values.sameness import identity

if TYPE_CHECKING:
    from solvi_cli.features.generate.drawing import Draw


def _sample_sizes(settings: EnsembleSettings, k: int) -> dict[str, int | None]:
    target, test = settings.agreement_target, split_test(settings)
    return {
        "draws": k,
        "waves": math.ceil(k / settings.max_workers),
        "fewest_draws_to_certify": (
            fewest_to_certify(target, settings.confidence, settings.tail) if target else None
        ),
        "fewest_draws_for_a_split": test.fewest_draws(occupied=2),
        "most_occupied_points_for_a_split": test.most_points(k),
    }


def _refuse_too_few_draws(name: str, settings: EnsembleSettings, k: int) -> None:
    fewest = _sample_sizes(settings, k)["fewest_draws_to_certify"]
    if fewest and fewest > k:
        raise SpecError(
            f"an agreement of {settings.agreement_target} cannot be certified with {k} draws: at "
            f"{settings.tail} confidence {settings.confidence} it takes {fewest} unanimous ones; "
            f"raise the `k` of '{settings.of}', or lower the target",
            ("ensembles", name, "agreement_target"),
        )
    if settings.min_parsed > k:
        raise SpecError(
            f"min_parsed is {settings.min_parsed}, but '{settings.of}' draws only {k}; "
            "lower `min_parsed`, or raise its `k`",
            ("ensembles", name, "min_parsed"),
        )


class Failure(NamedTuple):
    cause: str
    why: str


Read = Callable[..., UsableDraw]


class Ensemble(Feature):
    def __init__(self, name: str, settings: EnsembleSettings, linker: Linker) -> None:
        self.name, self.at = name, (at := ("ensembles", name))
        self.facts = (name, f"{name}_agreement", f"{name}_ensemble")
        self._settings = settings
        self._source = CandidateSource(settings.of, at, linker, on_demand=True)
        if generator := self._source.generator:
            _refuse_too_few_draws(name, settings, generator.settings.samples)
            generator.seeds = generator.settings.seeds is True  # draws are identical requests
            generator.at_once = settings.max_workers
        elif settings.reference:
            raise SpecError(
                "a `reference` is asked a prompt, so `of:` must be a generator", (*at, "of")
            )
        self._decide = CandidateFunction(settings.decide, (*at, "decide"), linker)
        self._components = bind(settings.components, (*at, "components"), linker)
        calls = [function.call for function in (self._decide, self._components) if function]
        reference = settings.reference
        self._reference = linker.model(reference, (*at, "reference")) if reference else None
        self._source.add_part(name, self.run, self.facts[1:], calls)

    def lint(self, uses: FactUses) -> Iterator[Doubt]:
        return self._source.lint(self.name, uses)

    def estimate(self, row: RowSizes) -> Iterator[Demand]:
        if self._reference and (generator := self._source.generator):
            draws = self._reference_draws(generator.settings.samples)
            yield generator.demand(self._reference, draws, row)

    def sample_sizes(self) -> dict[str, Any]:
        generator = self._source.generator
        return _sample_sizes(self._settings, generator.settings.samples) if generator else {}

    def run(self, facts: Facts, tape: Tape) -> Several:
        source = self._source.open(facts, tape, self._settings.max_transport_failure_ratio)
        read = partial(
            read_draw,
            decide=self._decide.for_row(facts, tape),
            components=self._components.for_row(facts, tape) if self._components else None,
        )
        if isinstance(source, Drawn):
            self._require_budget(source.k)
            tape.pin(self.facts[0], "sampled_at", lambda: datetime.now(UTC).isoformat())
        outcomes = list(self._outcomes(source, read))
        given = self._source.facts_from(source)
        try:
            result = self._result(outcomes)
        except Undecided as refusal:
            return Several(given, dict.fromkeys(self.facts, str(refusal)))
        if self._reference and isinstance(source, Drawn):
            result["reference"] = self._ask_reference(source, read, result["decision"])
        values = (result["consensus"], result["support"] / source.k, result)
        return Several(given | dict(zip(self.facts, values, strict=True)))

    def _reference_draws(self, k: int) -> int:
        return 0 if not self._reference else k if self._settings.reference_mode == "per_draw" else 1

    def _require_budget(self, k: int) -> None:
        """A part of an ensemble is worth nothing, so none of it is paid for."""
        allowed, needed = self._settings.max_total_requests, k + self._reference_draws(k)
        if allowed is not None and needed > allowed:
            raise Outage(
                f"the request budget would be exhausted: max_total_requests is {allowed}, and the "
                f"ensemble needs {needed}; raise it, or lower the generator's `k`"
            )

    def _outcomes(self, source: Listed | Drawn, read: Read) -> Iterator[UsableDraw | Failure]:
        if isinstance(source, Listed):
            for value in source.more(source.k):
                yield Failure("missing", "it is null") if value is None else _attempt(read, value)
            return
        size = self._settings.max_workers
        for wave, start in enumerate(range(0, source.k, size)):
            source.more(min(size, source.k - start))
            yield from _read_all(source.drawing.drawn[start:], read, wave)

    def _result(self, outcomes: list[UsableDraw | Failure]) -> dict[str, Any]:
        usable = [outcome for outcome in outcomes if isinstance(outcome, UsableDraw)]
        failures = Counter(outcome for outcome in outcomes if isinstance(outcome, Failure))
        if len(usable) < (fewest := self._settings.min_parsed):
            commonest = min(
                failures, key=lambda failure: (-failures[failure], failure), default=None
            )
            raise Undecided(
                f"only {len(usable)} usable draws of {len(outcomes)}, below min_parsed={fewest}"
                + (f"; most often: {commonest.why}" if commonest else "")
            )
        sampling = self._source.generator.settings if self._source.generator else None
        models = self._source.generator.models if self._source.generator else []
        return reduce_draws(usable, self._settings) | {
            "n_requested": len(outcomes),
            "fail_counts": dict(sorted(Counter(f.cause for f in failures.elements()).items())),
            "temperature": sampling.temperature if sampling else None,
            "max_tokens": (sampling.cap or models[0].settings.cap) if sampling else None,
            "reference": None,
        }

    def _ask_reference(self, source: Drawn, read: Read, decision: Any) -> dict[str, Any]:
        assert self._reference
        draws = source.drawing.from_model(self._reference, self._reference_draws(source.k))
        lost = [draw for draw in draws if draw.unanswered]
        if len(lost) == len(draws) or len(lost) / len(draws) > source.ratio:
            raise Outage(f"the reference did not answer: {lost[0].why}")
        usable = [found for found in _read_all(draws, read, 0) if isinstance(found, UsableDraw)]
        agreeing = sum(draw.ballot.group == identity(decision) for draw in usable)
        return {
            "model": self._reference.name,
            "decision": modal(usable)[0].ballot.key if usable else None,
            "agreement": agreeing / len(draws),
            "n_requested": len(draws),
            "n_parsed": len(usable),
        }


def _read_all(draws: Iterable["Draw"], read: Read, wave: int) -> Iterator[UsableDraw | Failure]:
    for draw in draws:
        if draw.why is None:
            yield _attempt(read, draw.value, text=draw.text, wave=wave)
        else:
            yield Failure(draw.cause or "rejected", draw.why)


def _attempt(read: Read, value: Any, **origin: Any) -> UsableDraw | Failure:
    try:
        return read(value, **origin)
    except Undecided as error:
        return Failure("projection", str(error))
