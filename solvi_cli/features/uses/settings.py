"""The `uses:` section."""

from typing import Any

from pydantic import Field

from solvi_cli.settings import Settings


class UsesSettings(Settings):
    """Another spec, run as a part. Its inputs are the facts of the same names."""

    spec: str = Field(min_length=1, description="Its file or folder, from this file's folder.")
    question: str | None = Field(
        None, description="Its question that gives the fact. By default its only one."
    )
    each: dict[str, str] = Field(
        {},
        description="Inputs that take one item of a list fact at a time. "
        "Several lists are taken in step.",
    )
    reads: dict[str, str] = Field({}, description="Inputs that read a fact of another name.")
    with_: dict[str, Any] = Field({}, alias="with", description="Inputs given a constant.")
    max_items: int = Field(
        10_000, ge=1, le=1_000_000, description="With a longer list, no item is run."
    )
