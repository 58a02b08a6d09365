"""The `generators:` section."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from solvi_cli.models.settings import TokenCap
from solvi_cli.settings import ONE_OR_MORE, Function, FunctionSettings, Settings, Share


class Turn(Settings):
    role: Literal["system", "developer", "user", "assistant"] = Field(description="Who speaks.")
    content: str = Field(description="A template over facts.")


def _prompt_form(prompt: Any) -> str:
    if isinstance(prompt, list):
        return "(turns)"
    return "(function)" if isinstance(prompt, dict | FunctionSettings) else "(template)"


Prompt = Annotated[
    Annotated[str, Field(min_length=1), Tag("(template)")]
    | Annotated[list[Turn], Field(min_length=1), Tag("(turns)")]
    | Annotated[FunctionSettings, Tag("(function)")],
    Discriminator(_prompt_form),
]


_ONE_WILL_DO = BeforeValidator(ONE_OR_MORE.expand, str | list[str] | dict[str, str | None])


class QuoteSettings(Settings):
    text: str = Field(description="The fact that the quotes must be copied from.")
    fields: Annotated[list[str], ONE_OR_MORE] = Field(
        min_length=1, description="Paths into the value, such as `rows` or `items.*.source`."
    )


class GeneratorSettings(TokenCap):
    """A fact that a model writes."""

    model: str | list[str] = Field(
        min_length=1, description="A model's name, or a list: one candidate from each."
    )
    prompt: Prompt = Field(
        description="A template, a list of `{role, content}` templates, or `{call:}`."
    )
    attach: Annotated[list[str] | dict[str, str | None], _ONE_WILL_DO] = Field(
        [],
        description="Documents whose images and scanned pages are sent with the prompt. "
        "As a mapping, each names the fact that holds the page numbers to send.",
    )
    parse: Function | None = Field(
        None, description="Turns the reply's text into the value. Raising or None rejects it."
    )
    schema_: dict[str, Any] | bool | str | None = Field(
        None, alias="schema", description="A JSON Schema, or a dotted path to a pydantic model."
    )
    response_format: Literal["json_schema", "json_object", "text"] | None = Field(
        None, description="Also asks the server to hold the reply to this form."
    )
    quotes: QuoteSettings | None = Field(
        None, description="Parts of the value that must stand in a text, word for word."
    )
    k: int | None = Field(
        None, ge=1, le=10_000, description="Samples to draw. The fact is then a list."
    )
    temperature: float | None = Field(
        0.8, ge=0, le=2, description="For samples that are not greedy. Null sends none at all."
    )
    seeds: bool | None = Field(
        None,
        description="True: sample 0 is greedy and sample i has seed i. False, the default for an "
        "ensemble's generator: identical requests.",
    )
    max_transport_failure_ratio: Share = Field(
        0.25, description="The largest share of samples that may go unanswered."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.response_format == "json_schema" and self.schema_ is None:
            raise ValueError("`response_format: json_schema` needs a `schema:`")
        if len(set(self.models)) < len(self.models):
            raise ValueError("a model is listed twice; use `k:` for several samples of one model")
        return self

    @property
    def models(self) -> list[str]:
        return [self.model] if isinstance(self.model, str) else self.model

    @property
    def is_list(self) -> bool:
        return self.k is not None or isinstance(self.model, list)

    @property
    def samples(self) -> int:
        return (self.k or 1) * len(self.models)
