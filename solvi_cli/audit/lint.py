"""What is doubtful in a spec that loads: all that can be known without deciding a row."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from solvi_cli.engine.parts import Part
from solvi_cli.errors import Place
from solvi_cli.features.guarantee.guarantee import guarantees_of
from solvi_cli.spec.loader import Spec

_CLOCKS_AND_DICE = frozenset({"now", "utcnow", "today", "time_ns", "uuid4", "urandom", "randint"})

Doubt = tuple[str, Place, str]  # the kind, the place, and what to do about it


class Concern(TypedDict):
    kind: str
    where: str
    why: str


def lint(spec: Spec) -> list[Concern]:
    used = _parts_in_use(spec)
    doubts = [
        *_unused(spec, used),
        *_votes(spec, used),
        *_conflicts(spec),
        *_unrepeatable(used),
        *_learned(spec),
        *_surroundings(spec),
    ]
    return [{"kind": kind, "where": spec.where(at), "why": why} for kind, at, why in doubts]


def _parts_in_use(spec: Spec) -> list[Part]:
    catalog = spec.catalog
    wanted = [read.fact for read in spec.linker.reads if _outside_the_parts(read.at)]
    for question in catalog.questions.values():
        wanted += (question.rule, question.returns or question.rule)
        wanted += (check.name for check in catalog.governing(question))
    return catalog.parts_for(wanted)


def _outside_the_parts(at: Place) -> bool:
    return at[0] in ("refine", "search") or "reason" in at[2:] or "guarantee" in at[2:]


def _unused(spec: Spec, used: list[Part]) -> Iterator[Doubt]:
    settings, needed = spec.settings, set(used)
    for part in spec.catalog.parts.values():
        if part not in needed:
            yield "unused", part.at, f"no question needs '{part.name}', so it never runs"
    read = {read.fact for read in spec.linker.reads}
    for name in settings.inputs or ():
        if name not in read:
            yield "unused", ("inputs", name), f"nothing reads the input '{name}'"
    for name in settings.models:
        if name not in spec.linker.models_asked:
            yield "unused", ("models", name), f"nothing asks the model '{name}'"
    refine = settings.refine
    if refine and not refine.proposer and refine.feedback_into not in read:
        why = f"nothing reads '{refine.feedback_into}', so no round learns from the one before"
        yield "unused", ("refine",), f"{why}; put it in a prompt, or name a `proposer`"


def _votes(spec: Spec, used: list[Part]) -> Iterator[Doubt]:
    settings = spec.settings
    # A share that is only returned or quoted in a reason stops no answer.
    heeded = {fact for part in used for fact in part.reads}
    heeded.update(read.fact for read in spec.linker.reads if read.at[0] in ("refine", "search"))
    heeded.update(q.guarantee.signal for q in settings.questions.values() if q.guarantee)
    for part in used:
        if part.at[0] in ("agreements", "ensembles") and heeded.isdisjoint(part.also):
            why = (
                f"nothing reads {part.name}_agreement, so a narrow win counts as much as a full one"
            )
            yield "unread-share", part.at, f"{why}; add a check or a guarantee on it"
    for name, generator in settings.generators.items():
        if (generator.k or 1) > 1 and generator.temperature == 0:
            why = (
                f"'{name}' draws {generator.k} samples at temperature 0, which tend to be the same"
            )
            yield "identical-samples", ("generators", name, "temperature"), f"{why}; raise it"


def _conflicts(spec: Spec) -> Iterator[Doubt]:
    for question in spec.catalog.questions.values():
        thens = (check.then.get(question.name) for check in spec.catalog.governing(question))
        forced = {str(then): then for then in thens if then is not None}
        if len(forced) > 1 and any(then not in question.precedence for then in forced.values()):
            why = f"checks force '{question.name}' to {' or '.join(forced)}"
            advice = "when they disagree it abstains, unless `precedence` ranks them all"
            yield "unranked", question.at, f"{why}; {advice}"


def _unrepeatable(used: list[Part]) -> Iterator[Doubt]:
    for part in used:
        code = getattr(part.call.function, "__code__", None) if part.call else None
        if code and (found := _CLOCKS_AND_DICE.intersection(code.co_names)):
            why = f"'{part.name.removesuffix('?')}' uses `{min(found)}`, so a replay may differ"
            yield "unrecorded", part.at, f"{why}; get that value in a fact with `recorded: true`"


def _learned(spec: Spec) -> Iterator[Doubt]:
    for name, guarantee in guarantees_of(spec.linker).items():
        if guarantee.problem:
            yield "calibration", guarantee.at, f"'{name}' will always abstain: {guarantee.problem}"
    for decider in spec.linker.deciders.values():
        yield from (("memory", m.at, m.problem) for m in decider.memories if m.problem)


def _surroundings(spec: Spec) -> Iterator[Doubt]:
    for name, model in spec.settings.models.items():
        at = ("models", name)
        if model.url and model.api_key_env and not os.environ.get(model.api_key_env):
            yield (
                "no-key",
                (*at, "api_key_env"),
                f"{model.api_key_env} is not set, so no key is sent",
            )
        if model.recording and not (spec.linker.folder / model.recording).is_file():
            yield "no-file", (*at, "recording"), f"there is no recording {model.recording}"
    for item in spec.inputs.by_name.values():
        default = item.default
        if isinstance(default, Path) and not default.exists():
            yield "no-file", ("inputs", item.name), f"the default of '{item.name}' is not there"
