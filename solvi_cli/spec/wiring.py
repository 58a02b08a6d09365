"""Once every part is there: which names are inputs, and which reads lead nowhere."""

from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from solvi_cli.binding.inputs import ABSENT, Input, Inputs, Mask
from solvi_cli.binding.linker import Linker, Read
from solvi_cli.binding.types import NAMED_TYPES, core_type, type_label
from solvi_cli.engine.names import StepName
from solvi_cli.errors import Place, SpecError, suggest
from solvi_cli.features.rules.settings import InputSettings
from solvi_cli.function_settings import FunctionSettings
from solvi_cli.values.document import Document


def refuse_idle_checks(linker: Linker) -> None:
    """A check that nothing wires in would look as if it guarded something."""
    catalog = linker.catalog
    if all(check.hard for check in linker.sections["checks"].values()):
        return
    wanted = linker.read_by_loops()
    for question in catalog.questions.values():
        wanted += (question.rule, *question.requires, question.returns or question.rule)
    wanted += (part.name for part in catalog.parts.values() if part.hard)
    wanted += (fact for p in catalog.parts.values() if p.reason for fact in p.reason.reads)
    used = set(catalog.parts_for(wanted))
    for part in catalog.parts.values():
        if part.kind == "check" and part not in used:
            raise SpecError(
                f"soft check '{part.name}' would never run, since no question reads it; "
                "add `hard: true`, or list it in a question's `requires`",
                part.at,
            )


def resolve_inputs(linker: Linker, rows_folder: Path) -> Inputs:
    providers, declared = linker.catalog.providers, linker.sections["inputs"]
    reads: dict[str, list[Read]] = defaultdict(list)
    for read in linker.reads:
        if read.fact not in providers:
            reads[read.fact].append(read)
    inputs = []
    parameters = {
        name: tuple((read.parameter[1], read.hint) for read in places if read.parameter)
        for name, places in reads.items()
    }
    for name, settings in (declared or {}).items():
        if name in providers:
            source = ".".join(map(str, providers[name].at))
            raise SpecError(
                f"'{name}' is defined twice, also by {source}; rename one", ("inputs", name)
            )
        required = not all(read.optional for read in reads.pop(name, []))
        inputs.append(_declared(name, settings, required, linker))
    for name, places in reads.items():
        required = not all(read.optional for read in places)
        if declared is None or name in linker.given or linker.gives_any_fact:
            default = linker.given.get(name, ABSENT)
            required = required and name not in linker.given
            hint = _annotated(name, places)
            untyped = tuple(read.parameter for read in places if read.parameter and hint is Any)
            inputs.append(Input(name, hint, default, required, untyped))
        else:
            _refuse_unknown(name, places, chain(declared, linker.given, providers))
    inputs = [replace(item, parameters=parameters.get(item.name, ())) for item in inputs]
    for read in (read for read in linker.reads if read.mask):
        inputs = [_with_mask_of(read, item) if item.name == read.fact else item for item in inputs]
    if computed := [read for read in linker.reads if read.mask and read.fact in providers]:
        from solvi_cli.features.uses.masking import mask_at_sources

        inputs = mask_at_sources(computed, inputs, linker)
    if any(read.sees_pictures for read in linker.reads):
        from solvi_cli.spec.documents import accept_scans

        inputs = accept_scans(inputs, linker)
    defaulted = {read.fact for read in linker.reads if read.optional}
    defaulted |= {item.name for item in inputs if item.default is not ABSENT}
    defaulted -= linker.given.keys()  # a loop supplies those, so rows seldom do
    return Inputs((replace(i, has_fallback=i.name in defaulted) for i in inputs), rows_folder)


def _declared(name: str, settings: InputSettings, required: bool, linker: Linker) -> Input:
    at = ("inputs", name)
    if settings.type in NAMED_TYPES:
        hint = NAMED_TYPES[settings.type]
    elif "." not in settings.type:
        raise SpecError(
            f"'{settings.type}' is not a type{suggest(settings.type, NAMED_TYPES)}", (*at, "type")
        )
    elif not isinstance(hint := linker.resolve(settings.type, (*at, "type")), type):
        raise SpecError(f"{settings.type} is not a class; name a pydantic model", (*at, "type"))
    mask = _mask(settings.mask, (*at, "mask"), linker) if settings.mask else None
    if settings.skip_scans and settings.type != "document":
        raise SpecError("`skip_scans` is for the type `document`", (*at, "skip_scans"))
    declared = partial(
        Input, name, hint, mask=mask, scans="skip" if settings.skip_scans else "refuse"
    )
    if "default" not in vars(settings):
        return declared(linker.given.get(name, ABSENT), required)
    return declared(linker.typed(settings.default, hint, (*at, "default")), required=False)


def _mask(settings: FunctionSettings, at: Place, linker: Linker) -> Mask:
    call = linker.function(settings, at, subject="value", reads_facts=False)
    if others := [name for name in call.reads if name not in call.optional]:
        raise SpecError(
            f"a mask is given only `value`, and this one also needs '{others[0]}'; "
            "give that under `with:`",
            at,
        )
    identity = repr([settings, linker.code_behind(linker.entry_of(at))])
    apply = partial(call.invoke, {})
    return Mask(apply, frozenset([identity]), apply if hasattr(call.function, "finds") else None)


def _with_mask_of(read: Read, item: Input) -> Input:
    """A reader that opens the input as a path masks the document, which is not the input."""
    if read.mask is None or (core_type(read.hint) is Document and item.label != "document"):
        return item
    return replace(item, mask=item.mask.followed_by(read.mask) if item.mask else read.mask)


def _annotated(name: str, places: list[Read]) -> Any:
    typed = [read for read in places if core_type(read.hint) is not Any]
    labels = {type_label(core_type(read.hint)): read for read in reversed(typed)}
    labels.pop(None, None)
    if len(labels) > 1 and labels.keys() <= {"int", "float", "decimal"} and "int" in labels:
        del labels["int"]  # the wider type holds every int
        typed = list(labels.values())
    if len(labels) > 1:
        raise SpecError(
            f"input '{name}' is annotated as {' and as '.join(sorted(map(str, labels)))}; "
            "make them agree, or give its type under `inputs:`",
            typed[-1].at,
        )
    # `list[Line]` says more than `list`.
    return min((read.hint for read in typed), key=lambda h: type_label(h) is not None, default=Any)


def _refuse_unknown(name: str, places: list[Read], facts: Iterable[str]) -> None:
    """A parameter with a default may go unlisted, unless it looks like a misspelt fact."""
    known = [fact for fact in facts if StepName.parse(fact).role is None]
    read = min(places, key=lambda place: place.optional)
    close = get_close_matches(name, known, n=1, cutoff=0.85 if read.optional else 0.6)
    if read.optional and not close:
        return
    hint = f"did you mean '{close[0]}'?" if close else "list it under `inputs:`"
    reader = ".".join(map(str, read.at[:2]))
    raise SpecError(f"{reader} reads '{name}', which nothing provides; {hint}", read.at)
