"""A stored row in a list: a line of its input, and the text that a search reads."""

from solvi_cli.trace.records import Decision
from solvi_cli.values.display import as_text, shortened, shown
from solvi_cli.values.jsontext import Json


def input_line(decision: Decision, most: int, lead: str | None = None) -> str:
    """The field `lead`, by default the `leading_field`, comes first and without its name."""
    fields, lead = _fields(decision, most), lead or leading_field(decision)
    first = [fields.pop(lead)] if lead is not None else []
    line = " · ".join([*first, *(f"{name}: {text}" for name, text in fields.items())])
    return shortened(" ".join(line[: 2 * most].split()), most)


def leading_field(decision: Decision) -> str | None:
    """The only one, or else the first that holds a sentence, since that tells rows apart best."""
    fields = {name: value for name, value in shown(decision["input"]).items() if name != "id"}
    return next((name for name, v in fields.items() if len(fields) == 1 or _is_prose(v)), None)


def searchable(encoded: Json) -> str:
    """Its values without their keys, in lower case."""
    values, texts = [shown(encoded)], []
    for value in values:
        if type(value) is str:
            texts.append(value)
        elif isinstance(value, dict | list):
            values += value.values() if isinstance(value, dict) else value
        elif value is not None:
            texts.append(as_text(value))
    return "\n".join(texts).lower()


def _fields(decision: Decision, most: int) -> dict[str, str]:
    return {
        name: as_text(value[:most] if type(value) is list else value)[: 2 * most]
        for name, value in shown(decision["input"]).items()
        if name != "id"
    }


def _is_prose(value: Json) -> bool:
    return type(value) is str and value.count(" ", 0, 200) >= 2 and value[0] not in "[{"
