"""The `refine:` section."""

from pydantic import Field

from solvi_cli.settings import Accept, Function, Settings


class RefineSettings(Settings):
    """Propose, check, and ask again with the reasons."""

    question: str | None = Field(
        None, description="The question that judges a round; by default, the only one."
    )
    proposer: str | None = Field(
        None, description="A generator that is shown its earlier replies and their feedback."
    )
    rounds: int = Field(3, ge=1, le=1000, description="The most rounds before escalating.")
    accept: Accept = "checks"
    feedback: Function | None = Field(
        None, description="Turns a round that was not accepted into what the model is told."
    )
    history: int | None = Field(
        None,
        ge=1,
        description="The most earlier rounds that the proposer is shown. "
        "By default all that fit its context.",
    )
    first: str | None = Field(None, description="Another model, for the first round only.")
    feedback_into: str = Field("feedback", description="The fact that holds the earlier feedback.")

    @property
    def fact_names(self) -> list[str]:
        return []
