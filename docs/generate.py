"""Write the spec and command references from the loader's models and the commands' help."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import typer

from solvi_cli.cli.app import COMMANDS, DECIDING, build_app
from solvi_cli.spec.settings import SpecSettings

NOTICE = "<!-- Written by docs/generate.py; edit the source that it reads. -->"
_TYPE_WORDS = {"string": "text", "object": "mapping", "array": "list"}
# Help panels whose options are the same in every command, each with a command that has it.
_SHARED_PANELS = {
    "Reading the input": "run",
    "Models": "run",
    "Scale": "run",
    "Choosing by time": "replay",
}
_SAID_ONCE = ("[SPEC]", "[TRACES...]")  # arguments that the introduction explains
_OPTIONS_HEAD = "\n| argument or option | meaning |\n|---|---|"


def spec_reference() -> Iterator[str]:
    schema = SpecSettings.model_json_schema()
    yield f"# Spec reference\n\n{NOTICE}\n"
    yield "Every key that a [spec](specs.md) can have. `solvi schema` gives the same to editors."
    yield from _mappings("Spec", {"Spec": schema, **schema["$defs"]})


def _mappings(name: str, unlisted: dict[str, Any]) -> Iterator[str]:
    """A mapping's keys, and then the mappings that it holds. Each is listed once."""
    if not (model := unlisted.pop(name, None)):
        return
    yield f"\n## {_title(name)}\n"
    if "description" in model:
        yield model["description"] + "\n"
    yield "| key | type | default | meaning |\n|---|---|---|---|"
    for key, field in model["properties"].items():
        default = field.get("default")
        shown = "" if default in (None, [], {}) else f"`{json.dumps(default)}`"
        shown = "required" if key in model.get("required", ()) else shown
        yield _row(f"`{key}`", _type(field), shown, field.get("description", ""))
    for inner in re.findall(r"#/\$defs/(\w+)", json.dumps(model["properties"])):
        yield from _mappings(inner, unlisted)


def _title(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.removesuffix("Settings")).capitalize()


def _type(field: dict[str, Any]) -> str:
    if "$ref" in field:
        return _link(_title(field["$ref"].rpartition("/")[2]))
    if choices := field.get("anyOf") or field.get("oneOf"):
        return " or ".join(dict.fromkeys(_type(c) for c in choices if c.get("type") != "null"))
    if "enum" in field:
        return " or ".join(f"`{choice}`" for choice in field["enum"])
    word = _TYPE_WORDS.get(field.get("type", "any"), field.get("type", "any"))
    inner = field.get("items") or field.get("additionalProperties")
    return f"{word} of {_type(inner)}" if isinstance(inner, dict) and inner else word


def _link(title: str) -> str:
    return f"[{title}](#{title.lower().replace(' ', '-')})"


def command_reference() -> Iterator[str]:
    commands = typer.main.get_command(build_app()).commands
    yield f"# Command reference\n\n{NOTICE}\n"
    yield "On a terminal, commands print tables. In a pipe, or with `--json`, they print only JSON."
    yield "The [exit codes](specs.md#exit-codes) are the same for all. If left out, `SPEC` is"
    yield "`spec.yaml` and `TRACES` is `traces.jsonl`. Traces may be compressed with gzip."
    yield "\n| to | use |\n|---|---|"
    for panel, names in COMMANDS.items():
        yield _row(panel, ", ".join(f"[`{name}`](#solvi-{name})" for name in names))
    for names in COMMANDS.values():
        for name in names:
            yield from _command(commands[name], f"solvi {name}")
    yield "\n## Shared options"
    for panel, name in _SHARED_PANELS.items():
        yield f"\n### {panel}\n{_OPTIONS_HEAD}"
        yield from (_parameter(p) for p in commands[name].params if p.rich_help_panel == panel)


def _command(command: Any, path: str) -> Iterator[str]:
    about, _, example = command.help.partition("Example:")
    arguments = [p.metavar for p in command.params if p.param_type_name == "argument"]
    yield f"\n## {path}\n\n`{' '.join([path, *arguments])}`: {about.strip()}"
    yield f"\n```console\n$ {example.strip()}\n```"
    if path.removeprefix("solvi ") in DECIDING[1:]:
        yield "\nIt takes the arguments and options of `solvi run`."
        return
    listed = [p for p in command.params if p.opts != ["--json"] and p.metavar not in _SAID_ONCE]
    if own := [p for p in listed if p.rich_help_panel not in _SHARED_PANELS]:
        yield _OPTIONS_HEAD
        yield from map(_parameter, own)
    if shared := [name for name in _SHARED_PANELS if name in {p.rich_help_panel for p in listed}]:
        yield f"\nShared options: {', '.join(map(_link, shared))}."
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from _command(subcommand, f"{path} {name}")


def _parameter(parameter: Any) -> str:
    choices = "|".join(c for c in get_args(parameter.type_descriptor.annotation) if type(c) is str)
    value = parameter.metavar or choices or parameter.name.upper()
    if parameter.opts[0].startswith("-"):
        value = ", ".join(parameter.opts) + ("" if parameter.is_flag else f" {value}")
    default = f" Default: `{parameter.default}`." if parameter.default else ""
    return _row(f"`{value}`", (parameter.help or "") + default)


def _row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.replace("|", "\\|").split()) for cell in cells) + " |"


def pages() -> dict[str, str]:
    made = {"spec-reference.md": spec_reference(), "commands.md": command_reference()}
    return {name: "\n".join(lines) + "\n" for name, lines in made.items()}


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text)
