"""A whole spec."""

from typing import TYPE_CHECKING

from pydantic import Field

from solvi_cli.binding.deferred import deferred
from solvi_cli.features.rules.settings import CheckEntry, FactEntry, InputEntry, QuestionSettings
from solvi_cli.settings import Settings

if TYPE_CHECKING:
    from solvi_cli.features.ensemble.settings import EnsembleSettings
    from solvi_cli.features.generate.settings import GeneratorSettings
    from solvi_cli.features.refine.settings import RefineSettings
    from solvi_cli.features.search.settings import SearchSettings
    from solvi_cli.features.vote.settings import AgreementSettings
    from solvi_cli.models.settings import ModelSettings
else:
    AgreementSettings = deferred("features.vote", "AgreementSettings")
    EnsembleSettings = deferred("features.ensemble", "EnsembleSettings")
    GeneratorSettings = deferred("features.generate", "GeneratorSettings")
    ModelSettings = deferred("models", "ModelSettings")
    RefineSettings = deferred("features.refine", "RefineSettings")
    SearchSettings = deferred("features.search", "SearchSettings")


class SpecSettings(Settings):
    """Questions, and the parts that answer them."""

    name: str | None = Field(None, description="What traces and reports call this spec.")
    description: str | None = Field(None, description="What it is for. It changes no decision.")
    inputs: dict[str, InputEntry] | None = Field(
        None, description="The fields that rows give. Without it, any name that no part gives."
    )
    models: dict[str, ModelSettings] = Field({}, description="Servers or functions that reply.")
    facts: dict[str, FactEntry] = Field({}, description="Values computed from other facts.")
    generators: dict[str, GeneratorSettings] = Field({}, description="Facts that models write.")
    agreements: dict[str, AgreementSettings] = Field({}, description="Votes among candidates.")
    ensembles: dict[str, EnsembleSettings] = Field({}, description="Many draws, reduced to one.")
    checks: dict[str, CheckEntry] = Field({}, description="Tests of the facts.")
    questions: dict[str, QuestionSettings] = Field(min_length=1, description="What is decided.")
    refine: RefineSettings | None = Field(None, description="Ask again, with the reasons.")
    search: SearchSettings | None = Field(None, description="Try candidates until one passes.")

    def fact_names(self) -> frozenset[str]:
        """The declared inputs, and the entries that give a fact of their own name."""
        sections = (self.facts, self.generators, self.agreements, self.ensembles, self.checks)
        candidate = [self.search.into] if self.search and self.search.into else []
        return frozenset(self.inputs or ()).union(candidate, *sections)
