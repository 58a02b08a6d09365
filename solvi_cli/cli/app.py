"""The commands. Only the one that is asked for is imported."""

import gc
import sys
from contextlib import suppress
from importlib import import_module
from inspect import isfunction
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

from solvi_cli import __version__
from solvi_cli.cli.parameters import Option, for_typer, plain_arguments
from solvi_cli.errors import PipeClosed, SolviError
from solvi_cli.render.console import Output, say

if TYPE_CHECKING:
    from typer import Typer

DECIDING = ("run", "ask", "refine", "search")
# Help panel -> command -> its module. The command is that module's attribute of the same name.
COMMANDS = {
    "Write a spec": {name: name for name in ("init", "check", "test", "schema")},
    "Decide": dict.fromkeys(DECIDING, "decide")
    | {"estimate": "estimate", "prompts": "prompts", "export-cache": "export_cache"},
    "Improve": {name: name for name in ("evaluate", "tune", "calibrate", "memory")}
    | {"calibrate-memory": "calibrate_memory"},
    "Serve and review": {name: name for name in ("serve", "mcp", "review", "correct", "monitor")},
    "Audit": {name: name for name in ("explain", "report", "replay", "verify", "diff", "erase")},
}
_PLACES = {
    name: (panel, module) for panel, names in COMMANDS.items() for name, module in names.items()
}
ALIASES = {"memory-calibrate": "calibrate-memory"}
# So that a script finds a gate's keys even when the gate could not run.
_NOTHING_CHECKED: dict[str, dict[str, Any]] = {
    "replay": {"decisions": 0, "mismatches": [], "changed": []},
    "verify": {"records": 0, "head": None, "problems": []},
    "diff": {"decisions": 0, "flipped": [], "undecidable": []},
    "evaluate": {"rows": 0, "questions": {}},
    "monitor": {"questions": {}},
    "test": {"passed": 0, "failed": 0},
}


def run(arguments: list[str]) -> NoReturn:
    if arguments == ["--version"]:  # no reason to import every command
        print(f"solvi {__version__}")
        sys.exit(0)
    name = arguments[0] if arguments else None
    if name in _PLACES and isfunction(command := _command(name)):
        given = plain_arguments(command, arguments[1:])
        if given is not None:
            _collect_garbage_from_here()
            sys.exit(int(command(**given) or 0))
    from typer.main import get_command

    parser = get_command(build_app(name))
    _tidy_help(parser)
    sys.exit(parser.main(arguments, prog_name="solvi"))


def build_app(only: str | None = None) -> "Typer":
    """The whole application, or just enough of it to run the command `only`."""
    from typer import Typer

    app = Typer(name="solvi", no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback(result_callback=_exit_with)(for_typer(_root))
    for name in [only] if only in (*_PLACES, *ALIASES) else [*_PLACES, *ALIASES]:
        target = ALIASES.get(name, name)
        panel, command = _PLACES[target][0], _command(target)
        if isinstance(command, Typer):
            for subcommand in command.registered_commands:
                subcommand.callback = subcommand.callback and for_typer(subcommand.callback)
            app.add_typer(command, name=name, rich_help_panel=panel)
        else:
            app.command(name, rich_help_panel=panel, hidden=name in ALIASES)(for_typer(command))
    return app


def _command(name: str) -> Any:
    return getattr(import_module(f"solvi_cli.cli.{_PLACES[name][1]}"), name.replace("-", "_"))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"solvi {__version__}")
        sys.exit(0)


def _root(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Decisions that can be checked: a model proposes, checks decide, a trace replays.

    Example: solvi init && solvi run spec.yaml cases.jsonl
    """
    _collect_garbage_from_here()


def _collect_garbage_from_here() -> None:
    gc.freeze()
    gc.enable()


def _tidy_help(command: Any) -> None:
    """typer would show `<bool>` after each flag, and `[[SPEC]] [INPUT]` for `[SPEC] INPUT`."""
    from typer import Context

    for parameter in command.get_params(Context(command)):
        if parameter.param_type_name == "argument":
            parameter.get_usage_pieces = lambda _, shown=parameter.metavar: [shown]
        elif parameter.is_flag:
            parameter.metavar = ""
    for subcommand in getattr(command, "commands", {}).values():
        _tidy_help(subcommand)


def _exit_with(code: int | None, **_: Any) -> None:
    """A command returns its exit code."""
    sys.exit(int(code or 0))


def report_failure(message: str) -> None:
    """Say why a command stopped. One that prints a single object prints one now, too."""
    with suppress(OSError, PipeClosed, SolviError):
        say(f"solvi: {message}")
        output = Output.current
        if output and output.as_json and not output.used and sys.argv[1] not in DECIDING:
            output.json({"ok": False, **_NOTHING_CHECKED.get(sys.argv[1], {}), "error": message})
