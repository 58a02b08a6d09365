"""The table of features. A feature's folder is imported only for a spec that has its section."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from solvi_cli.features.explainer import Explainer


class Section(NamedTuple):
    key: str
    # `entries`: named ones, which each give a fact. `question`: a key of a question.
    # `loop`: one for the whole spec, which asks the questions more than once.
    form: Literal["entries", "question", "loop"]
    folder: str  # under features/
    feature: str  # `Name`, in `name.py`; `settings.py` has `NameSettings`
    description: str = ""

    def load(self) -> Any:
        module = import_module(f"solvi_cli.features.{self.folder}.{self.feature.lower()}")
        return getattr(module, self.feature)


# They are linked in this order, so each may build on those above it.
SECTIONS = (
    Section("uses", "entries", "uses", "Uses", "Other specs, run once or for each item of a list."),
    Section("generators", "entries", "generate", "Generator", "Facts that models write."),
    Section("agreements", "entries", "vote", "Agreement", "Votes among candidates."),
    Section("ensembles", "entries", "ensemble", "Ensemble", "Summaries of many numeric samples."),
    Section("decider", "question", "decider", "Decider"),
    Section("guarantee", "question", "guarantee", "Guarantee"),
    Section("search", "loop", "search", "Search", "Try candidates until one passes."),
    Section("refine", "loop", "refine", "Refine", "Ask again, with the reasons."),
)
ENTRIES = tuple(section for section in SECTIONS if section.form == "entries")
LOOPS = tuple(section.key for section in SECTIONS if section.form == "loop")


@cache
def explainers() -> dict[str, "Explainer"]:
    """By section, for each feature whose folder has an `explain.py`."""
    from importlib.util import find_spec

    modules = {section: f"solvi_cli.features.{section.folder}.explain" for section in SECTIONS}
    return {
        section.key: getattr(import_module(module), f"{section.feature}Explainer")()
        for section, module in modules.items()
        if find_spec(module)
    }
