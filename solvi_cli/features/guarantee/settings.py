"""A question's `guarantee:`: a promise about the answers that it gives alone."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from solvi_cli.settings import Function, Settings, Share

Level = Annotated[float, Field(gt=0, lt=1)]


class GuaranteeSettings(Settings):
    """Answer only when a signal reaches the threshold that `solvi calibrate` sets."""

    signal: str = Field(
        "confidence",
        description="A numeric fact that is higher for right answers, or a decider's `confidence`.",
    )
    max_risk: Level | None = Field(
        None,
        description="The most that may be answered and wrong on average, as a share of all inputs.",
    )
    max_error: Level | None = Field(
        None, description="The most that may be wrong, as a share of the answered inputs."
    )
    confidence: Level = Field(0.95, description="How sure the promise of `max_error` is.")
    per: str | None = Field(
        None,
        description="A fact whose every value gets a threshold and a promise of its own; "
        "or the question's name, for every answer.",
    )
    spot_check: Share = Field(
        0.05, description="The share of answers drawn at random for a person to check."
    )
    correct: Function | None = Field(None, description="Overrides the question's `correct`.")

    @model_validator(mode="after")
    def _one_promise(self) -> Self:
        if (self.max_risk is None) == (self.max_error is None):
            raise ValueError("give exactly one of `max_risk:` and `max_error:`")
        return self
