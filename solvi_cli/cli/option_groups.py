"""Options that go together, declared once. A command takes a whole group as one parameter.

@with_groups
def test(spec: SpecPath, *, reading: ReadOptions, models: Models) -> Exit: ...
"""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

from solvi_cli.cli.parameters import Option
from solvi_cli.models.gateway import Gateway
from solvi_cli.models.governor import Governor
from solvi_cli.tables.row import InputFormat, ReadOptions
from solvi_cli.values.spelling import DateOrder, DecimalMark

T = TypeVar("T")


def _read_options(
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The input's encoding, if not Unicode.")
    ] = None,
    dates: Annotated[
        DateOrder | None, Option(help="Whether 03/04/2026 has the day or the month first.")
    ] = None,
    decimal: Annotated[
        DecimalMark | None, Option(help="The decimal mark, for numbers such as 1,234.")
    ] = None,
    input_format: Annotated[
        InputFormat | None,
        Option(metavar="FORMAT", help="What stdin holds: csv, tsv, yaml, xlsx or parquet."),
    ] = None,
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="The workbook's sheet, if several would fit.")
    ] = None,
) -> ReadOptions:
    return ReadOptions(encoding, dates, decimal, input_format, sheet)


class Models(NamedTuple):
    cache: Annotated[
        Path | None,
        Option(file_okay=False, metavar="DIR", help="Keep models' replies here, and reuse them."),
    ] = None
    offline: Annotated[
        bool, Option("--offline", help="Send nothing; use cached replies alone.")
    ] = False
    max_requests: Annotated[
        int | None, Option(min=0, metavar="N", help="Send at most N requests, retries included.")
    ] = None
    max_cost: Annotated[
        float | None, Option(min=0, metavar="X", help="Spend at most X, by the spec's prices.")
    ] = None

    def gateway(self, governor: Governor | None = None) -> Gateway:
        return Gateway(self.cache, self.offline, self.max_requests, self.max_cost, governor)


# A parameter's type -> what builds it from the options in its signature, and their help panel.
_GROUPS: dict[type, tuple[Callable[..., Any], str]] = {
    ReadOptions: (_read_options, "Reading the input"),
    Models: (Models, "Models"),
}


def with_groups(command: Callable[..., T]) -> Callable[..., T]:
    """Shows typer each group's options in the group's place, and hands the command the group."""
    shown: list[Parameter] = []
    groups: list[tuple[str, Callable[..., Any], list[str]]] = []
    for parameter in signature(command).parameters.values():
        if parameter.kind is not Parameter.KEYWORD_ONLY or parameter.annotation not in _GROUPS:
            shown.append(parameter)
            continue
        build, panel = _GROUPS[parameter.annotation]
        options = signature(build).parameters
        for option in options.values():
            option.annotation.__metadata__[0].settings["rich_help_panel"] = panel
            shown.append(option.replace(kind=Parameter.KEYWORD_ONLY))
        groups.append((parameter.name, build, list(options)))

    @wraps(command)
    def gathered(**given: Any) -> T:
        for name, build, options in groups:
            given[name] = build(**{option: given.pop(option) for option in options})
        return command(**given)

    gathered.__signature__ = Signature(shown)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
    return gathered
