"""A question's `decider:`: who gives the probabilities, when it escalates, and its memory."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from solvi_cli.features.memory.settings import MemorySettings
from solvi_cli.settings import FunctionSettings, Seconds, Settings, Share

KINDS = ("call", "model", "vote", "cascade", "route")

MinConfidence = Annotated[
    Annotated[Share, Tag("(number)")] | Annotated[dict[str | int, Share | None], Tag("(options)")],
    Discriminator(lambda value: "(options)" if isinstance(value, dict) else "(number)"),
]


class RouteSettings(Settings):
    by: str = Field(description="The fact whose value picks the decider.")
    to: dict[str | int | bool, "DeciderSettings"] = Field(
        min_length=1, description="The decider for each value."
    )
    default: "DeciderSettings | None" = Field(
        None, description="The decider for any other value; without it the question abstains."
    )


class DeciderSettings(Settings):
    """Answers a closed question with probabilities, and escalates when it is unsure."""

    about: str | None = Field(
        None, description="The fact that it reads. Members of a combination inherit it."
    )
    call: str | None = Field(
        None, description="A function from that fact to `{option: probability}`."
    )
    reads: dict[str, str] = Field({}, description="Parameters that read a fact of another name.")
    with_: dict[str, Any] = Field({}, alias="with", description="Parameters given a constant.")
    timeout: Seconds | None = Field(None, description="Seconds after which the call is given up.")
    cost: float | None = Field(None, ge=0, description="The price of one call of the function.")
    model: str | None = Field(None, description="The chat model that is asked.")
    instructions: str = Field("", description="What the model is told besides the question.")
    probabilities: Literal["auto", "logprobs", "votes"] = Field(
        "auto", description="`auto` reads log-probabilities, and samples votes if there are none."
    )
    samples: int = Field(5, ge=1, le=1000, description="How many votes are sampled.")
    temperature: float = Field(0.8, ge=0, description="The temperature of the sampled votes.")
    vote: list["DeciderSettings"] | None = Field(
        None, min_length=2, description="Deciders that must all give the same answer."
    )
    cascade: list["DeciderSettings"] | None = Field(
        None, min_length=1, description="Deciders asked in turn, until one does not escalate."
    )
    route: RouteSettings | None = Field(None, description="One decider, picked by a fact.")
    min_confidence: MinConfidence = Field(
        0.0,
        description="Escalate an answer less probable than this. It may map each option to a "
        "threshold of its own, or to null, which always escalates.",
    )
    min_margin: Share = Field(0.0, description="Escalate an answer that leads by less than this.")
    memory: MemorySettings | None = Field(None, description="A memory of corrected cases.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise ValueError(f"give exactly one of {', '.join(f'`{kind}:`' for kind in KINDS)}")
        for kind, fields in (
            ("call", {"reads", "with_", "timeout", "cost"}),
            ("model", {"instructions", "probabilities", "samples", "temperature"}),
        ):
            if getattr(self, kind) is None and (stray := fields & self.model_fields_set):
                raise ValueError(f"`{min(stray).rstrip('_')}:` needs `{kind}:` beside it")
        return self

    @property
    def function(self) -> FunctionSettings:
        return FunctionSettings.model_validate(
            {"call": self.call, "reads": self.reads, "with": self.with_, "timeout": self.timeout}
        )
