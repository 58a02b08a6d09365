"""The `models:` section."""

from typing import Any, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from solvi_cli.settings import Seconds, Settings


class Price(Settings):
    input: float = Field(0, ge=0, description="The price of a million prompt tokens.")
    cached_input: float | None = Field(
        None, ge=0, description="Of a million that the server had cached. By default as `input`."
    )
    output: float = Field(0, ge=0, description="The price of a million reply tokens.")

    def of(self, input_tokens: int, output_tokens: int, cached_tokens: int = 0) -> float:
        """`cached_tokens` are some of the `input_tokens`."""
        saved = 0 if self.cached_input is None else cached_tokens * (self.input - self.cached_input)
        return (input_tokens * self.input - saved + output_tokens * self.output) / 1e6


class TokenCap(Settings):
    max_tokens: int | None = Field(None, ge=1, description="The longest reply, in tokens.")
    max_completion_tokens: int | None = Field(
        None, ge=1, description="The same cap, under the name that reasoning models want."
    )

    @model_validator(mode="after")
    def _one_cap(self) -> Self:
        if self.max_tokens and self.max_completion_tokens:
            raise ValueError("give `max_tokens` or `max_completion_tokens`, not both")
        return self

    @property
    def cap(self) -> int | None:
        return self.max_tokens or self.max_completion_tokens


class ModelSettings(TokenCap):
    """A chat-completions server, or a Python function that stands for one."""

    model_config = ConfigDict(coerce_numbers_to_str=True, hide_input_in_errors=True)

    url: str | None = Field(None, description="The server's base URL, such as `http://host/v1`.")
    model: str | None = Field(None, description="The model's name on the server.")
    call: str | None = Field(
        None, description="In place of `url`: a function from the request body to the reply's text."
    )
    recording: str | None = Field(
        None, description="A file of recorded replies that answers while `url` is empty."
    )
    api_key_env: str | None = Field(
        None, description="The environment variable that holds the API key."
    )
    headers: dict[str, str] = Field({}, description="More HTTP headers. They are never recorded.")
    extra_body: dict[str, Any] = Field(
        {}, description="More fields for each request. A null keeps that field from being sent."
    )
    timeout: Seconds = Field(300, description="Seconds that one attempt may take in all.")
    retries: int = Field(3, ge=0, le=100, description="More attempts after a passing fault.")
    concurrency: int | None = Field(
        None, ge=1, le=1024, description="Requests in flight: 8 for a server, 1 for a function."
    )
    requests_per_minute: float | None = Field(
        None, gt=0, description="A rate limit. Requests are spaced evenly."
    )
    samples_per_request: int = Field(
        16, ge=1, le=128, description="The most samples to ask for at once, with `n`."
    )
    warm_prompt_cache: bool = Field(
        True, description="Whether a long prompt's first request goes ahead of its others."
    )
    texts_per_request: int = Field(64, ge=1, le=64, description="The most texts to embed at once.")
    price: Price | None = Field(None, description="Prices per million tokens.")

    @field_validator("api_key_env")
    @classmethod
    def _names_a_variable(cls, name: str | None) -> str | None:
        if name and not name.isidentifier():
            raise ValueError("give the name of the variable that holds the key, not the key")
        return name

    @field_validator("extra_body")
    @classmethod
    def _leaves_the_protocol_alone(cls, body: dict[str, Any]) -> dict[str, Any]:
        for field in ("model", "messages", "stream", "n"):
            if body.get(field) not in (None, False, 1):
                raise ValueError(f"`{field}` cannot be set here: a request is one whole reply")
        return body

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        served = self.url is not None or self.recording is not None
        if served == (self.call is not None):
            raise ValueError("give exactly one of `url:` and `call: module.function`")
        return self

    @property
    def slots(self) -> int:
        # A local model behind a function is seldom safe to call from two threads.
        return self.concurrency or (1 if self.call else 8)
