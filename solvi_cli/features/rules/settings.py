"""The entries of `inputs`, `facts`, `checks` and `questions`."""

from typing import TYPE_CHECKING, Annotated, Any

from solvi_cli.binding.deferred import deferred
from solvi_cli.function_settings import (
    ONE_OR_MORE,
    Expression,
    Function,
    FunctionSettings,
    Seconds,
    path_as_call,
)
from solvi_cli.plain_settings import PlainSettings, Shorthand, key

if TYPE_CHECKING:
    from solvi_cli.features.decider.settings import DeciderSettings
    from solvi_cli.features.guarantee.settings import GuaranteeSettings
else:
    DeciderSettings = deferred("features.decider", "DeciderSettings")
    GuaranteeSettings = deferred("features.guarantee", "GuaranteeSettings")


class InputSettings(PlainSettings):
    """A field that rows give."""

    type: str = key(
        "any",
        description="`str`, `int`, `float`, `decimal`, `bool`, `date`, `datetime`, `path`, "
        "`document`, `list`, `dict`, `any`, or a dotted path to a pydantic model.",
    )
    default: Any = key(None, description="The value when a row leaves the input out.")
    mask: Function | None = key(
        None,
        description="A function of the value, such as `solvi_cli.masks.personal`. "
        "Its result takes the value's place as the row is read.",
    )
    skip_scans: bool = key(
        False, description="Read a `document` without its scanned pages, instead of refusing it."
    )


class FactSettings(FunctionSettings):
    """A value computed from other facts."""

    recorded: bool = key(
        False, description="For a clock or a service call: replay reads it from the trace."
    )


class CheckSettings(FactSettings):
    """A test that returns True, False or `Fail(*reasons)`."""

    hard: bool = key(False, description="Whether it must pass before a question is answered.")
    then: dict[str, Any] = key(
        {},
        description="The answer that it forces on each question when false. "
        "Without `then`, a hard check governs every question, and they abstain.",
    )
    reason: str | None = key(None, description="A template for why it is false.")


class QuestionSettings(PlainSettings):
    """A closed question, answered by one of `rule`, `expr` and `decider`."""

    text: str | None = key(None, description="The question as a person would read it.")
    options: list[Any] = key(["yes", "no"], min_length=1, description="The possible answers.")
    multi: bool = key(False, description="Whether the answer is a set of options.")
    rule: Function | None = key(None, description="A function of facts that gives an option.")
    expr: Expression | None = key(None, description="An expression that gives an option.")
    reads: dict[str, str] = key(
        {}, description="The rule's parameters that read a fact of another name."
    )
    with_: dict[str, Any] = key({}, alias="with", description="The rule's constants.")
    timeout: Seconds | None = key(None, description="Seconds after which the rule is given up.")
    decider: DeciderSettings | None = key(None, description="A model that gives an option.")
    requires: Annotated[list[str], ONE_OR_MORE] = key(
        [], description="Checks that must pass, beside the hard ones that govern it."
    )
    returns: str | None = key(None, description="The fact to hand over with an `ok` answer.")
    precedence: list[Any] = key(
        [], description="Answers, strongest first, for when false checks force different ones."
    )
    correct: Function | None = key(
        None,
        description="A function of facts, a row's fields and its label (`expected`) that says "
        "whether the answer is right. By default the answer is compared with the label.",
    )
    guarantee: GuaranteeSettings | None = key(
        None, description="Answer only when sure enough to keep a promised error rate."
    )

    @property
    def judged_by(self) -> FunctionSettings | None:
        return (self.guarantee and self.guarantee.correct) or self.correct

    @property
    def function(self) -> FunctionSettings:
        """The rule, with the keys that sit beside it."""
        beside = {n: v for n, v in vars(self).items() if n in ("expr", "reads", "with_", "timeout")}
        return FunctionSettings(**(vars(self.rule) if self.rule else {}) | beside)

    def check(self) -> None:
        if [self.rule, self.expr, self.decider].count(None) != 2:
            raise ValueError(
                "give exactly one of `rule:`, `expr:` and `decider:`; "
                '`expr: "True"` says yes whenever the checks pass'
            )
        if not all(isinstance(option, str | int | float) for option in self.options):
            raise ValueError("each option is a word or a number; put `null` in quotes")
        if len(set(self.options)) < len(self.options):
            raise ValueError("an option is listed twice")


def _type_alone(value: Any) -> Any:
    return {"type": value} if isinstance(value, str) else {} if value is None else value


InputEntry = Annotated[InputSettings, Shorthand(_type_alone, str | InputSettings)]
FactEntry = Annotated[FactSettings, Shorthand(path_as_call, str | FactSettings)]
CheckEntry = Annotated[CheckSettings, Shorthand(path_as_call, str | CheckSettings)]
