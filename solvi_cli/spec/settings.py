"""A whole spec: the sections that every spec may have, and one for each feature in the table."""

from typing import TYPE_CHECKING, Annotated, Any

from solvi_cli.binding.deferred import deferred
from solvi_cli.features.rules.settings import CheckEntry, FactEntry, InputEntry, QuestionSettings
from solvi_cli.function_settings import ONE_OR_MORE
from solvi_cli.plain_settings import PlainSettings, key
from solvi_cli.spec.sections import SECTIONS

if TYPE_CHECKING:
    from solvi_cli.models.settings import ModelSettings
else:
    ModelSettings = deferred("models", "ModelSettings")


class CoreSettings(PlainSettings):
    """Questions, and the parts that answer them."""

    name: str | None = key(None, description="What traces and reports call this spec.")
    description: str | None = key(None, description="What it is for. It changes no decision.")
    folder: str | None = key(
        None, description="Where its modules and relative paths start, if not beside this file."
    )
    include: Annotated[list[str], ONE_OR_MORE] = key(
        [], description="Files whose entries are merged in. This file's own entries win."
    )
    inputs: dict[str, InputEntry] | None = key(
        None, description="The fields that rows give. Without it, any name that no part gives."
    )
    models: dict[str, ModelSettings] = key({}, description="Servers or functions that reply.")
    facts: dict[str, FactEntry] = key({}, description="Values computed from other facts.")
    checks: dict[str, CheckEntry] = key({}, description="Tests of the facts.")
    questions: dict[str, QuestionSettings] = key(min_length=1, description="What is decided.")


def _with_features() -> Any:
    hints, keys = {}, {}
    for section in (section for section in SECTIONS if section.form != "question"):
        settings = deferred(f"features.{section.folder}", f"{section.feature}Settings")
        is_loop = section.form == "loop"
        hints[section.key] = settings | None if is_loop else dict[str, settings]  # type: ignore[valid-type]
        keys[section.key] = key(None if is_loop else {}, description=section.description)
    namespace = {"__annotations__": hints, "__doc__": CoreSettings.__doc__, **keys}
    return type("SpecSettings", (CoreSettings,), namespace)


if TYPE_CHECKING:
    SpecSettings = CoreSettings
else:
    SpecSettings = _with_features()
