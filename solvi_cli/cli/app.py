"""The commands. Only the one that is asked for is imported."""

import gc
import sys
from contextlib import suppress
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer

from solvi_cli import __version__
from solvi_cli.errors import PipeClosed, SolviError
from solvi_cli.render.console import Output, say

DECIDING = ("run", "ask", "refine", "search")
# Help panel -> command -> its module. The command is that module's attribute of the same name.
COMMANDS = {
    "Decide": {**dict.fromkeys(DECIDING, "decide"), "estimate": "estimate", "prompts": "prompts"},
    "Serve": {"serve": "serve", "mcp": "mcp"},
    "Audit": {name: name for name in ("replay", "verify", "diff", "explain", "report", "erase")},
    "Develop": {name: name for name in ("init", "check", "test", "evaluate", "tune", "schema")}
    | {"export-cache": "export_cache"},
    "Learn": {
        "correct": "correct",
        "review": "review",
        "memory": "memory",
        "calibrate-memory": "calibrate_memory",
        "calibrate": "calibrate",
        "monitor": "monitor",
    },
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


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"solvi {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Decisions that can be checked: a model proposes, checks decide, a trace replays.

    Example: solvi init && solvi run spec.yaml cases.jsonl
    """
    gc.freeze()
    gc.enable()


def build_app(only: str | None = None) -> typer.Typer:
    """The whole application, or just enough of it to run the command `only`."""
    app = typer.Typer(name="solvi", no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback(result_callback=_exit_with)(_root)
    places = {
        name: (panel, module) for panel, names in COMMANDS.items() for name, module in names.items()
    }
    for name in [only] if only in (*places, *ALIASES) else [*places, *ALIASES]:
        target = ALIASES.get(name, name)
        panel, module = places[target]
        command = getattr(import_module(f"solvi_cli.cli.{module}"), target.replace("-", "_"))
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panel)
        else:
            app.command(name, rich_help_panel=panel, hidden=name in ALIASES)(command)
    return app


def run(arguments: list[str]) -> NoReturn:
    if arguments == ["--version"]:  # no reason to import every command
        print(f"solvi {__version__}")
        sys.exit(0)
    command = typer.main.get_command(build_app(arguments[0] if arguments else None))
    _hide_flag_types(command)
    sys.exit(command.main(arguments, prog_name="solvi"))


def _hide_flag_types(command: Any) -> None:
    """typer's help would show `<bool>` after each flag, as if it took a value."""
    for parameter in command.get_params(typer.Context(command)):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for subcommand in getattr(command, "commands", {}).values():
        _hide_flag_types(subcommand)


def _exit_with(code: int | None, **_: Any) -> None:
    """A command returns its exit code."""
    raise typer.Exit(int(code or 0))


def report_failure(message: str) -> None:
    """Say why a command stopped. One that prints a single object prints one now, too."""
    with suppress(OSError, PipeClosed, SolviError):
        say(f"solvi: {message}")
        output = Output.current
        if output and output.as_json and not output.used and sys.argv[1] not in DECIDING:
            output.json({"ok": False, **_NOTHING_CHECKED.get(sys.argv[1], {}), "error": message})
