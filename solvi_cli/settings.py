"""What the features' sections are written with. A spec with no feature does not import this."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from solvi_cli.function_settings import ONE_OR_MORE, Function, FunctionSettings, Seconds

__all__ = ["ONE_OR_MORE", "Accept", "Function", "FunctionSettings", "Seconds", "Settings", "Share"]

Share = Annotated[float, Field(ge=0, le=1)]
Accept = Annotated[
    Any,
    Field(
        description="What a passing round or candidate must also meet: `checks` (nothing more), "
        "an answer, a list of answers, or a function of facts and `answer`."
    ),
]


class Settings(BaseModel):
    """Field descriptions are shown by `solvi schema` and in the spec reference."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)
