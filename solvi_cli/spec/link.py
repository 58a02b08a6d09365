"""Compiling each section of a spec into the catalog."""

import keyword
from collections.abc import Iterator
from typing import Any

from solvi_cli.binding.linker import Linker
from solvi_cli.errors import SpecError
from solvi_cli.features.rules import rules
from solvi_cli.spec.sections import ENTRIES, SECTIONS, Section
from solvi_cli.spec.settings import SpecSettings


def fact_names(settings: SpecSettings) -> frozenset[str]:
    """The inputs and entries, which each give a fact of their own name."""
    sections: dict[str, str] = {}
    for key in ("inputs", "facts", *(section.key for section in ENTRIES), "checks"):
        for name in getattr(settings, key) or ():
            if name in sections:
                raise SpecError(
                    f"'{name}' is defined twice, also under `{sections[name]}:`; rename one",
                    (key, name),
                )
            if key != "inputs" and (not name.isidentifier() or keyword.iskeyword(name)):
                raise SpecError(
                    f"no parameter could be called '{name}'; use letters, digits and _", (key, name)
                )
            sections[name] = key
    loops = (getattr(settings, section.key) for section in SECTIONS if section.form == "loop")
    return frozenset(sections).union(*(loop.fact_names for loop in loops if loop))


def link_sections(settings: SpecSettings, linker: Linker) -> None:
    for name in settings.models:
        linker.model(name, ("models", name))
    for name, question in settings.questions.items():
        rules.add_question(name, question, linker)
    for name, fact in settings.facts.items():
        rules.add_fact(name, fact, linker)
    _link_features("entries", settings, linker)
    for name, check in settings.checks.items():
        rules.add_check(name, check, linker)
    for name, question in settings.questions.items():
        rules.add_rule(name, question, linker)
    _link_features("question", settings, linker)
    _link_features("loop", settings, linker)


def _link_features(form: str, settings: SpecSettings, linker: Linker) -> None:
    for section in (section for section in SECTIONS if section.form == form):
        for name, entry in _entries(section, settings):
            if entry is not None:
                linker.linked.append(section.load()(name, entry, linker))


def _entries(section: Section, settings: SpecSettings) -> Iterator[tuple[str, Any]]:
    if section.form == "question":
        yield from ((name, getattr(q, section.key)) for name, q in settings.questions.items())
    elif section.form == "loop":
        yield section.key, getattr(settings, section.key)
    else:
        yield from getattr(settings, section.key).items()
