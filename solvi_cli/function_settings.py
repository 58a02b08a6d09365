"""How a spec names a function, and the shorthands that its sections share."""

from typing import Annotated, Any

from solvi_cli.plain_settings import PlainSettings, Positive, Shorthand, key

Seconds = Annotated[float, Positive(most=86_400)]


def _as_source(value: Any) -> Any:
    """YAML reads `expr: true` and `expr: 3` as values, but they are Python all the same."""
    return repr(value) if isinstance(value, bool | int | float) else value


Expression = Annotated[str, Shorthand(_as_source, str | bool | float)]


class FunctionSettings(PlainSettings):
    """A function: a dotted path to call, or a Python expression over facts."""

    call: str | None = key(None, description="A dotted path, `module.function`.")
    expr: Expression | None = key(
        None, description="A Python expression whose free names are facts."
    )
    reads: dict[str, str] = key({}, description="Parameters that read a fact of another name.")
    with_: dict[str, Any] = key({}, alias="with", description="Parameters given a constant.")
    timeout: Seconds | None = key(None, description="Seconds after which the call is given up.")

    @property
    def source_key(self) -> str:
        return "call" if self.expr is None else "expr"

    def check(self) -> None:
        if (self.call is None) == (self.expr is None):
            raise ValueError("give exactly one of `call: module.function` and `expr:`")


def path_as_call(value: Any) -> Any:
    return {"call": value} if isinstance(value, str) else value


# Wherever a function is wanted, a bare dotted path will do.
Function = Annotated[FunctionSettings, Shorthand(path_as_call, str | FunctionSettings)]


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


# Wherever a list of names is wanted, one name will do.
ONE_OR_MORE = Shorthand(_as_list, str | list[str])
