"""A whole spec: the sections that every spec may have, and one for each feature in the table."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, create_model

from solvi_cli.binding.deferred import deferred
from solvi_cli.features.rules.settings import CheckEntry, FactEntry, InputEntry, QuestionSettings
from solvi_cli.settings import ONE_OR_MORE, Settings
from solvi_cli.spec.sections import SECTIONS, Section

if TYPE_CHECKING:
    from solvi_cli.models.settings import ModelSettings
else:
    ModelSettings = deferred("models", "ModelSettings")


class CoreSettings(Settings):
    """Questions, and the parts that answer them."""

    name: str | None = Field(None, description="What traces and reports call this spec.")
    description: str | None = Field(None, description="What it is for. It changes no decision.")
    folder: str | None = Field(
        None, description="Where its modules and relative paths start, if not beside this file."
    )
    include: Annotated[list[str], ONE_OR_MORE] = Field(
        [], description="Files whose entries are merged in. This file's own entries win."
    )
    inputs: dict[str, InputEntry] | None = Field(
        None, description="The fields that rows give. Without it, any name that no part gives."
    )
    models: dict[str, ModelSettings] = Field({}, description="Servers or functions that reply.")
    facts: dict[str, FactEntry] = Field({}, description="Values computed from other facts.")
    checks: dict[str, CheckEntry] = Field({}, description="Tests of the facts.")
    questions: dict[str, QuestionSettings] = Field(min_length=1, description="What is decided.")


def _field(section: Section) -> Any:
    settings = deferred(f"features.{section.folder}", f"{section.feature}Settings")
    if section.form == "loop":
        return settings | None, Field(None, description=section.description)
    return dict[str, settings], Field({}, description=section.description)  # type: ignore[valid-type]


if TYPE_CHECKING:
    SpecSettings = CoreSettings
else:
    SpecSettings = create_model(
        "SpecSettings",
        __base__=CoreSettings,
        __doc__=CoreSettings.__doc__,
        **{section.key: _field(section) for section in SECTIONS if section.form != "question"},
    )
