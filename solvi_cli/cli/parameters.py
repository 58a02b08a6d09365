"""A command's arguments and options, declared as for typer, but without importing it.

typer imports pydantic, and the two take longer to start than all the rest. So a plain command line
is read here. typer reads every other one, words the mistakes, and gives the help.
"""

import os
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

Command = Callable[..., int | None]

_FOR_HELP_ALONE = frozenset({"help", "metavar", "rich_help_panel"})


class Argument:
    def __init__(self, *names: str, **settings: Any) -> None:
        self.names, self.settings = names, settings


class Option(Argument):
    pass


class _NotPlain(Exception):
    """It is for typer to read."""


def for_typer(command: Command) -> Command:
    """The command, with typer's own `Argument` and `Option` in its annotations."""
    import typer

    @wraps(command)
    def converted(**given: Any) -> int | None:
        return command(**given)

    hints = converted.__annotations__ = dict(command.__annotations__)
    for name, hint in hints.items():
        if isinstance(ours := getattr(hint, "__metadata__", [None])[0], Argument):
            theirs: Any = typer.Option if isinstance(ours, Option) else typer.Argument
            hints[name] = Annotated[hint.__origin__, theirs(*ours.names, **ours.settings)]
    return converted


def plain_arguments(command: Command, words: list[str]) -> dict[str, Any] | None:
    """What to call the command with, if the words are flags, paths, texts and choices."""
    try:
        return _read(list(signature(command).parameters.values()), words)
    except _NotPlain:
        return None


def _read(parameters: list[Parameter], words: list[str]) -> dict[str, Any]:
    options, arguments = dict[str, Parameter](), list[Parameter]()
    for parameter in parameters:
        declared = getattr(parameter.annotation, "__metadata__", [None])[0]
        if not isinstance(declared, Argument) or "envvar" in declared.settings:
            raise _NotPlain
        if isinstance(declared, Option):
            names = declared.names or [f"--{parameter.name.replace('_', '-')}"]
            options |= dict.fromkeys(names, parameter)
        else:
            arguments.append(parameter)
    given: dict[str, Any] = {}
    rest = iter(words)
    for word in rest:
        name, has_value, value = word.partition("=") if word[:2] == "--" else (word, "", "")
        if word in options and _type_of(options[word]) is bool:
            given[options[word].name] = True
        elif name in options:
            _give(given, options[name], value if has_value else next(rest, "--"))
        elif arguments:
            takes_the_rest = get_origin(_type_of(arguments[0])) is list
            _give(given, arguments[0] if takes_the_rest else arguments.pop(0), word)
        else:
            raise _NotPlain
    values = {parameter.name: parameter.default for parameter in parameters} | given
    if Parameter.empty in values.values():
        raise _NotPlain
    return values


def _give(given: dict[str, Any], parameter: Parameter, word: str) -> None:
    is_checked = not _FOR_HELP_ALONE.issuperset(parameter.annotation.__metadata__[0].settings)
    if is_checked or (word.startswith("-") and word != "-"):
        raise _NotPlain
    if get_origin(kind := _type_of(parameter)) is list:
        given.setdefault(parameter.name, []).append(_typed(get_args(kind)[0], word))
    else:
        given[parameter.name] = _typed(kind, word)


def _type_of(parameter: Parameter) -> Any:
    """Without its `| None`."""
    hint = parameter.annotation.__origin__
    return get_args(hint)[0] if get_origin(hint) in (Union, UnionType) else hint


def _typed(kind: Any, word: str) -> Any:
    if kind is str or (get_origin(kind) is Literal and word in get_args(kind)):
        return word
    if kind is Path and (os.access(word, os.R_OK) or not os.path.exists(word)):
        return Path(word)
    raise _NotPlain
