"""The `search` section: where candidates come from, and which of them wins."""

from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, model_validator

from solvi_cli.settings import Accept, Function, Settings


class Domains(Settings):
    """A space of every combination of some facts' values."""

    domains: dict[str, list[Any]] = Field(
        min_length=1, description="The values that each fact takes; the first is outermost."
    )


class FactObjective(Settings):
    """An objective that is a fact of the spec."""

    fact: str = Field(description="The fact whose value ranks a candidate.")


def _form(value: Any) -> str:
    """Tell the forms apart first, so that a mistake is reported for the one that was meant."""
    if isinstance(value, list):
        return "(list)"
    if isinstance(value, dict) and ("domains" in value or "fact" in value):
        return "(mapping)"
    return "(mapping)" if isinstance(value, Domains | FactObjective) else "(function)"


Space = Annotated[
    Annotated[list[Any], Tag("(list)")]
    | Annotated[Domains, Tag("(mapping)")]
    | Annotated[Function, Tag("(function)")],
    Discriminator(_form),
]
Objective = Annotated[
    Annotated[FactObjective, Tag("(mapping)")] | Annotated[Function, Tag("(function)")],
    Discriminator(
        _form,
        custom_error_type="objective",
        custom_error_message="give a function of the candidate, or `{fact: NAME}`",
    ),
]


class SearchSettings(Settings):
    """Run every candidate through the checks, and keep the best that they accept."""

    question: str | None = Field(
        None, description="The question that judges a candidate; by default, the only one."
    )
    space: Space = Field(
        description="A list, `{domains: {fact: [values]}}`, or a function of facts that returns "
        "an iterable, a dict of domains or a `solvi_cli.Tree`."
    )
    into: str | None = Field(
        None, description="The fact that holds the candidate. Domains name their own facts."
    )
    objective: Objective | None = Field(
        None,
        description="What ranks accepted candidates: a function of the candidate, or "
        "`{fact: NAME}`. Without it, the first accepted wins.",
    )
    maximize: bool = Field(True, description="Whether a higher objective is better.")
    prune: list[str] = Field(
        [], description="Hard checks that, once false on a node, stay false on all below it."
    )
    keep: int = Field(1, ge=1, strict=True, description="How many accepted candidates to keep.")
    budget: int = Field(10_000, ge=1, description="The most candidates to try for one row.")
    accept: Accept = "checks"

    @property
    def fact_names(self) -> list[str]:
        return [self.into] if self.into else []

    @model_validator(mode="after")
    def _candidate_has_a_name(self) -> Self:
        if isinstance(self.space, list) and self.into is None:
            raise ValueError("a list of candidates needs `into:`, the fact that holds each one")
        return self
