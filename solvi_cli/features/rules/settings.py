"""The entries of `inputs`, `facts`, `checks` and `questions`."""

from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from solvi_cli.binding.deferred import deferred
from solvi_cli.settings import (
    ONE_OR_MORE,
    Expression,
    Function,
    FunctionSettings,
    Seconds,
    Settings,
    path_as_call,
)

if TYPE_CHECKING:
    from solvi_cli.features.decider.settings import DeciderSettings
    from solvi_cli.features.guarantee.settings import GuaranteeSettings
else:
    DeciderSettings = deferred("features.decider", "DeciderSettings")
    GuaranteeSettings = deferred("features.guarantee", "GuaranteeSettings")


class InputSettings(Settings):
    """A field that rows give."""

    type: str = Field(
        "any",
        description="`str`, `int`, `float`, `decimal`, `bool`, `date`, `datetime`, `path`, "
        "`document`, `list`, `dict`, `any`, or a dotted path to a pydantic model.",
    )
    default: Any = Field(None, description="The value when a row leaves the input out.")
    mask: Function | None = Field(
        None,
        description="A function of the value, such as `solvi_cli.masks.personal`. "
        "Its result takes the value's place as the row is read.",
    )
    skip_scans: bool = Field(
        False, description="Read a `document` without its scanned pages, instead of refusing it."
    )


class FactSettings(FunctionSettings):
    """A value computed from other facts."""

    recorded: bool = Field(
        False, description="For a clock or a service call: replay reads it from the trace."
    )


class CheckSettings(FactSettings):
    """A test that returns True, False or `Fail(*reasons)`."""

    hard: bool = Field(False, description="Whether it governs questions, or is only a fact.")
    then: dict[str, Any] = Field(
        default_factory=dict,
        description="The answer that it forces on each question when false. "
        "Without `then`, a hard check governs every question, and they abstain.",
    )
    reason: str | None = Field(None, description="A template for why it is false.")


class QuestionSettings(Settings):
    """A closed question, answered by one of `rule`, `expr` and `decider`."""

    text: str | None = Field(None, description="The question as a person would read it.")
    options: list[Any] = Field(["yes", "no"], min_length=1, description="The possible answers.")
    multi: bool = Field(False, description="Whether the answer is a set of options.")
    rule: Function | None = Field(None, description="A function of facts that gives an option.")
    expr: Expression | None = Field(None, description="An expression that gives an option.")
    reads: dict[str, str] = Field({}, description="As for any function.")
    with_: dict[str, Any] = Field({}, alias="with", description="As for any function.")
    timeout: Seconds | None = Field(None, description="As for any function.")
    decider: DeciderSettings | None = Field(None, description="A model that gives an option.")
    requires: Annotated[list[str], ONE_OR_MORE] = Field(
        [], description="Further checks that must pass."
    )
    returns: str | None = Field(None, description="The fact to hand over with an `ok` answer.")
    precedence: list[Any] = Field(
        [], description="Which answer wins when false checks force different ones."
    )
    correct: Function | None = Field(
        None,
        description="A function of facts, a row's fields and its label (`expected`) that says "
        "whether the answer is right. By default the answer is compared with the label.",
    )
    guarantee: GuaranteeSettings | None = Field(
        None, description="Abstain below a calibrated threshold."
    )

    @property
    def judged_by(self) -> FunctionSettings | None:
        return (self.guarantee and self.guarantee.correct) or self.correct

    @property
    def function(self) -> FunctionSettings:
        """The rule, with the keys that sit beside it."""
        beside = {"expr", "reads", "with_", "timeout"} & self.model_fields_set
        rule = self.rule or FunctionSettings.model_construct()
        return rule.model_copy(update={key: getattr(self, key) for key in beside})

    @model_validator(mode="after")
    def _one_way_to_answer(self) -> Self:
        if [self.rule, self.expr, self.decider].count(None) != 2:
            raise ValueError("give exactly one of `rule:`, `expr:` and `decider:`")
        if not all(isinstance(option, str | int | float) for option in self.options):
            raise ValueError("each option is a word or a number; put `null` in quotes")
        if len(set(self.options)) < len(self.options):
            raise ValueError("an option is listed twice")
        return self


def _type_alone(value: Any) -> Any:
    return {"type": value} if isinstance(value, str) else {} if value is None else value


InputEntry = Annotated[InputSettings, BeforeValidator(_type_alone, str | InputSettings)]
FactEntry = Annotated[FactSettings, BeforeValidator(path_as_call, str | FactSettings)]
CheckEntry = Annotated[CheckSettings, BeforeValidator(path_as_call, str | CheckSettings)]
