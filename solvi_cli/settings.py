"""What every section of a spec shares."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

Share = Annotated[float, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]


class Settings(BaseModel):
    """Field descriptions are shown by `solvi schema` and in the spec reference."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)


def _as_source(value: Any) -> Any:
    """YAML reads `expr: true` and `expr: 3` as values, but they are Python all the same."""
    return repr(value) if isinstance(value, bool | int | float) else value


Expression = Annotated[str, BeforeValidator(_as_source, str | bool | float)]


class FunctionSettings(Settings):
    """A function: a dotted path to call, or a Python expression over facts."""

    call: str | None = Field(None, description="A dotted path, `module.function`.")
    expr: Expression | None = Field(
        None, description="A Python expression whose free names are facts."
    )
    reads: dict[str, str] = Field(
        default_factory=dict, description="Parameters that read a fact of another name."
    )
    with_: dict[str, Any] = Field(
        default_factory=dict, alias="with", description="Parameters given a constant."
    )
    timeout: Seconds | None = Field(None, description="Seconds after which the call is given up.")

    @property
    def source_key(self) -> str:
        return "call" if self.expr is None else "expr"

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.call is None) == (self.expr is None):
            raise ValueError("give exactly one of `call: module.function` and `expr:`")
        return self


def path_as_call(value: Any) -> Any:
    return {"call": value} if isinstance(value, str) else value


Accept = Annotated[
    Any,
    Field(
        description="What a passing round or candidate must also meet: `checks` (nothing more), "
        "an answer, a list of answers, or a function of facts and `answer`."
    ),
]

# Wherever a function is wanted, a bare dotted path will do.
Function = Annotated[FunctionSettings, BeforeValidator(path_as_call, str | FunctionSettings)]


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


# Wherever a list of names is wanted, one name will do.
ONE_OR_MORE = BeforeValidator(_as_list, str | list[str])
