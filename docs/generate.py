"""Write the spec and command references from the loader's models and the commands' help."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import typer

from solvi_cli.cli.app import DECIDING, build_app
from solvi_cli.spec.settings import SpecSettings

NOTICE = "<!-- Written by docs/generate.py; edit the source that it reads. -->"
_TYPE_WORDS = {"string": "text", "object": "mapping", "array": "list"}


def spec_reference() -> Iterator[str]:
    schema = SpecSettings.model_json_schema()
    models, order = {"Spec": schema, **schema["$defs"]}, ["Spec"]
    yield f"# Spec reference\n\n{NOTICE}\n\n`solvi schema` gives the same to editors."
    for name in order:  # grows, so each mapping follows the first one that holds it
        model = models[name]
        yield f"\n## {_title(name)}\n"
        if "description" in model:
            yield model["description"] + "\n"
        yield "| key | type | default | meaning |\n|---|---|---|---|"
        for key, field in model["properties"].items():
            inner = re.findall(r"#/\$defs/(\w+)", json.dumps(field))
            order += [found for found in dict.fromkeys(inner) if found not in order]
            default = field.get("default")
            shown = "" if default in (None, [], {}) else f"`{json.dumps(default)}`"
            shown = "required" if key in model.get("required", ()) else shown
            yield _row(f"`{key}`", _type(field), shown, field.get("description", ""))


def _title(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.removesuffix("Settings")).capitalize()


def _type(field: dict[str, Any]) -> str:
    if "$ref" in field:
        title = _title(field["$ref"].rpartition("/")[2])
        return f"[{title}](#{title.lower().replace(' ', '-')})"
    if choices := field.get("anyOf") or field.get("oneOf"):
        return " or ".join(dict.fromkeys(_type(c) for c in choices if c.get("type") != "null"))
    if "enum" in field:
        return " or ".join(f"`{choice}`" for choice in field["enum"])
    word = _TYPE_WORDS.get(field.get("type", "any"), field.get("type", "any"))
    inner = field.get("items") or field.get("additionalProperties")
    return f"{word} of {_type(inner)}" if isinstance(inner, dict) and inner else word


def command_reference() -> Iterator[str]:
    yield f"# Command reference\n\n{NOTICE}\n"
    yield "On a terminal, commands print tables; piped, or with `--json`, they print JSON alone."
    yield "The [exit codes](specs.md#exit-codes) are the same for all."
    yield from _commands(typer.main.get_command(build_app()), "solvi")


def _commands(group: Any, path: str) -> Iterator[str]:
    for name, command in group.commands.items():
        if command.hidden:
            continue
        about, _, example = command.help.partition("Example:")
        yield f"\n## {path} {name}\n\n{about.strip()}"
        if example:
            yield f"\n```console\n$ {example.strip()}\n```"
        if path == "solvi" and name in DECIDING[1:]:
            yield "\nIt takes the arguments and options of `solvi run`."
        elif command.params:
            yield "\n| argument or option | meaning |\n|---|---|"
            yield from map(_parameter, command.params)
        if hasattr(command, "commands"):
            yield from _commands(command, f"{path} {name}")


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
