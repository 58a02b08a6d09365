"""The worst case of a batch: its requests, tokens, cost and time."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from solvi_cli.errors import BadRow
from solvi_cli.features.demands import Demands
from solvi_cli.features.estimate import Demand
from solvi_cli.features.feature import Feature
from solvi_cli.models.faults import longest_pause
from solvi_cli.models.model import Model
from solvi_cli.models.settings import ModelSettings, Price
from solvi_cli.runtime.job import Job
from solvi_cli.spec.loader import Spec
from solvi_cli.tables.row import Row

_PROBLEMS_KEPT = 10
_FUNCTION_DECIDER = ModelSettings(call="", retries=0, price=Price())
_FIGURES = (
    "requests",
    "worst_case_requests",
    "input_tokens",
    "output_tokens",
    "cost",
    "worst_case_cost",
    "seconds",
    "estimated_seconds",
    "worst_case_seconds",
)


@dataclass
class _Load:
    """All that the rows ask of one model, before any retry."""

    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    uncapped: bool = False
    cost_of_calls: float = 0.0
    depth: int = 0  # the most requests that one row makes one after another

    def add(self, demand: Demand) -> None:
        self.requests += demand.requests
        self.input_tokens += demand.requests * demand.input_tokens
        self.output_tokens += demand.requests * (demand.output_tokens or 0)
        self.uncapped |= demand.output_tokens is None
        self.cost_of_calls += demand.requests * (demand.cost or 0)


def estimate(job: Job, rows: Iterable[Row], seconds_per_request: float) -> dict[str, Any]:
    """A figure that has no bound is None, and `notes` says what would give it one."""
    models, listed_as = _models_of(job.spec)
    demands = Demands(job.spec, job.plan, job.loops, job.audit)
    loads: dict[str, _Load] = {}
    good = bad = 0
    guessed = False
    problems: list[str] = []
    assumptions: dict[str | None, None] = {}
    for row in rows:
        try:
            if row.problem:
                raise BadRow(row.problem)
            found = demands.of(job.spec.inputs.facts(row.data))
            asked = [
                demand._replace(model=listed_as.get(demand.model, demand.model)) for demand in found
            ]
        except BadRow as error:
            bad += 1
            problems += [f"{row.where}: {error}"] * (bad <= _PROBLEMS_KEPT)
            continue
        good += 1
        guessed |= any(demand.guessed for demand in asked)
        assumptions |= dict.fromkeys(demand.assumption for demand in asked)
        _add_row(asked, loads, models)
    figures = {
        name: _figures(load, models[name], seconds_per_request) for name, load in loads.items()
    }
    notes = [note for name, load in loads.items() for note in _notes(name, load, models[name])]
    if guessed:
        notes.append("some prompts hold text that a model has yet to write; its size is a guess")
    return {
        "rows": good,
        "bad_rows": bad,
        **{name: _total([of[name] for of in figures.values()]) for name in _FIGURES},
        "seconds_per_request": seconds_per_request,
        "models": figures,
        "ensembles": _sample_sizes(f for f in job.spec.features if f.name in demands.needed),
        "notes": [*notes, *filter(None, assumptions)],
        "problems": problems,
    }


def _models_of(spec: Spec) -> tuple[dict[str, ModelSettings], dict[str, str]]:
    """Each model's settings, and by each name that a spec has for one, the name it is listed under.

    Specs that define a model alike share it, with its limits.
    """
    names: dict[Model, str] = {}
    listed_as = {
        start + name: names.setdefault(each.linker.model(name, ("models",)), start + name)
        for start, each in spec.with_inner().items()
        for name in each.settings.models
    }
    return {name: model.settings for model, name in names.items()}, listed_as


def _add_row(
    asked: list[Demand], loads: dict[str, _Load], models: dict[str, ModelSettings]
) -> None:
    depths: Counter[str] = Counter()
    for demand in asked:
        if demand.cost is not None:
            models[demand.model] = _FUNCTION_DECIDER
        load = loads.setdefault(demand.model, _Load())
        load.add(demand)
        width = min(demand.at_once, models[demand.model].slots)
        depths[demand.model] += math.ceil(demand.requests / (width or 1))
        load.depth = max(load.depth, depths[demand.model])


def _figures(load: _Load, model: ModelSettings, each: float) -> dict[str, Any]:
    attempts = model.retries + 1
    waves = max(math.ceil(load.requests / model.slots), load.depth)
    paced = load.requests * 60 / (model.requests_per_minute or math.inf)
    pauses = sum(map(longest_pause, range(1, attempts)))
    cost = None
    if model.price and not (load.uncapped and model.price.output):
        cost = model.price.of(load.input_tokens, load.output_tokens) + load.cost_of_calls
    seconds = max(waves * each, paced)
    values = (
        load.requests,
        load.requests * attempts,
        load.input_tokens,
        None if load.uncapped else load.output_tokens,
        cost,
        None if cost is None else cost * attempts,
        seconds,
        seconds * attempts,
        max(waves * model.timeout, paced) * attempts + waves * pauses,
    )
    return dict(zip(_FIGURES, values, strict=True))


def _total(figures: list[float | None]) -> float | None:
    return None if None in figures else round(sum(filter(None, figures)), 9)


def _notes(name: str, load: _Load, model: ModelSettings) -> list[str]:
    lacking = ["`price`"] * (model.price is None) + ["`max_tokens`"] * load.uncapped
    return [f"the cost is unknown: model '{name}' has no {' or '.join(lacking)}"] if lacking else []


def _sample_sizes(features: Iterable[Feature]) -> dict[str, Any]:
    return {feature.name: sizes for feature in features if (sizes := feature.sample_sizes())}
