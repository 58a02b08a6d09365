"""Compiling each section of a spec into the catalog. A feature is imported if it is used."""

import keyword

from solvi_cli.binding.linker import Linker
from solvi_cli.errors import SpecError
from solvi_cli.features.procedure import Procedure
from solvi_cli.features.rules import rules

_PART_SECTIONS = ("inputs", "facts", "generators", "agreements", "ensembles", "checks")


def add_parts(linker: Linker) -> None:
    settings = linker.settings
    _check_names(linker)
    for name in settings.models:
        linker.model(name, ("models", name))
    for name, question in settings.questions.items():
        rules.add_question(name, question, linker)
    for name, fact in settings.facts.items():
        rules.add_fact(name, fact, linker)
    for name, generator in settings.generators.items():
        from solvi_cli.features.generate.generator import add_generator

        add_generator(name, generator, linker)
    for name, agreement in settings.agreements.items():
        from solvi_cli.features.vote.agreement import add_agreement

        add_agreement(name, agreement, linker)
    for name, ensemble in settings.ensembles.items():
        from solvi_cli.features.ensemble.ensemble import add_ensemble

        add_ensemble(name, ensemble, linker)
    for name, check in settings.checks.items():
        rules.add_check(name, check, linker)
    for name, question in settings.questions.items():
        if question.decider is None:
            rules.add_rule(name, question, linker)
        else:
            from solvi_cli.features.decider.decider import add_decider

            add_decider(name, question.decider, linker)
        if question.guarantee is not None:
            from solvi_cli.features.guarantee.guarantee import add_guarantee

            add_guarantee(name, question.guarantee, linker)


def build_loops(linker: Linker) -> dict[str, Procedure]:
    loops: dict[str, Procedure] = {}
    if linker.settings.search is not None:
        from solvi_cli.features.search.search import Search

        loops["search"] = Search(linker.settings.search, linker)
    if linker.settings.refine is not None:
        from solvi_cli.features.refine.refine import Refine

        loops["refine"] = Refine(linker.settings.refine, linker)
    return loops


def _check_names(linker: Linker) -> None:
    sections: dict[str, str] = {}
    for section in _PART_SECTIONS:
        for name in getattr(linker.settings, section) or ():
            if name in sections:
                raise SpecError(
                    f"'{name}' is defined twice, also under `{sections[name]}:`; rename one",
                    (section, name),
                )
            if section != "inputs" and (not name.isidentifier() or keyword.iskeyword(name)):
                raise SpecError(
                    f"no parameter could be called '{name}'; use letters, digits and _",
                    (section, name),
                )
            sections[name] = section
