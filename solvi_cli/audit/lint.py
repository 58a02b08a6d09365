"""What is doubtful in a spec that loads: all that can be known without deciding a row."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from solvi_cli.engine.parts import Part
from solvi_cli.features.feature import Doubt, FactUses
from solvi_cli.spec.loader import Spec

_CLOCKS_AND_DICE = frozenset({"now", "utcnow", "today", "time_ns", "uuid4", "urandom", "randint"})


class Concern(TypedDict):
    kind: str
    where: str
    why: str


def lint(spec: Spec) -> list[Concern]:
    used = _parts_in_use(spec)
    # A fact that is only returned, or quoted in a reason, stops no answer.
    decisive = {fact for part in used for fact in part.reads}.union(spec.linker.read_by_loops())
    uses = FactUses(frozenset(fact for part in used for fact in part.gives), frozenset(decisive))
    doubts = [
        *_unused(spec, used),
        *_conflicts(spec),
        *_unrepeatable(used),
        *(doubt for feature in spec.features for doubt in feature.lint(uses)),
        *_surroundings(spec),
    ]
    found: list[Concern] = [
        {"kind": kind, "where": spec.where(at), "why": why} for kind, at, why in doubts
    ]
    for inner in spec.inner.values():
        found += [concern for concern in lint(inner) if concern not in found]
    return found


def _parts_in_use(spec: Spec) -> list[Part]:
    catalog = spec.catalog
    wanted = spec.linker.read_by_loops()
    wanted += (fact for p in catalog.parts.values() if p.reason for fact in p.reason.reads)
    for question in catalog.questions.values():
        wanted += (question.rule, question.returns or question.rule)
        wanted += (check.name for check in catalog.governing(question))
    return catalog.parts_for(wanted)


def _unused(spec: Spec, used: list[Part]) -> Iterator[Doubt]:
    settings, needed = spec.settings, set(used)
    for part in spec.catalog.parts.values():
        if part not in needed:
            yield Doubt("unused", part.at, f"no question needs '{part.name}', so it never runs")
    read = {read.fact for read in spec.linker.reads}
    for name in settings.inputs or ():
        if name not in read:
            yield Doubt("unused", ("inputs", name), f"nothing reads the input '{name}'")
    for name in settings.models:  # a file of models is there to choose from
        if name not in spec.linker.models_asked and ("models", name) not in spec.source.included:
            yield Doubt("unused", ("models", name), f"nothing asks the model '{name}'")


def _conflicts(spec: Spec) -> Iterator[Doubt]:
    for question in spec.catalog.questions.values():
        thens = (check.then.get(question.name) for check in spec.catalog.governing(question))
        forced = {str(then): then for then in thens if then is not None}
        if len(forced) > 1 and any(then not in question.precedence for then in forced.values()):
            why = f"checks force '{question.name}' to {' or '.join(forced)}"
            advice = "when they disagree it abstains, unless `precedence` ranks them all"
            yield Doubt("unranked", question.at, f"{why}; {advice}")


def _unrepeatable(used: list[Part]) -> Iterator[Doubt]:
    for part in used:
        code = getattr(part.call.function, "__code__", None) if part.call else None
        if code and (found := _CLOCKS_AND_DICE.intersection(code.co_names)):
            why = f"'{part.label}' uses `{min(found)}`, so a replay may differ"
            yield Doubt(
                "unrecorded", part.at, f"{why}; get that value in a fact with `recorded: true`"
            )


def _surroundings(spec: Spec) -> Iterator[Doubt]:
    for name, model in spec.settings.models.items():
        at = ("models", name)
        if model.url and model.api_key_env and not os.environ.get(model.api_key_env):
            yield Doubt(
                "no-key",
                (*at, "api_key_env"),
                f"{model.api_key_env} is not set, so no key is sent",
            )
        if model.recording and not (spec.linker.folder_of(at) / model.recording).is_file():
            yield Doubt("no-file", (*at, "recording"), f"there is no recording {model.recording}")
    for item in spec.inputs.by_name.values():
        default = item.default
        if isinstance(default, Path) and not default.exists():
            yield Doubt(
                "no-file", ("inputs", item.name), f"the default of '{item.name}' is not there"
            )
