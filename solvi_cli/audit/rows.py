"""A stored row in a list: a line of its input, and the text that a search reads."""

from solvi_cli.trace.records import Decision
from solvi_cli.values.display import as_text, shortened, shown
from solvi_cli.values.jsontext import Json


def input_line(decision: Decision, most: int) -> str:
    """A long text comes first, since it tells rows apart best."""
    fields = {
        name: as_text(value[:most] if type(value) is list else value)[: 2 * most]
        for name, value in shown(decision["input"]).items()
        if name != "id"
    }
    prose = next((name for name, text in fields.items() if _is_prose(text)), None)
    lead = [fields.pop(prose)] if prose else [fields.popitem()[1]] if len(fields) == 1 else []
    line = " · ".join([*lead, *(f"{name}: {text}" for name, text in fields.items())])
    return shortened(" ".join(line[: 2 * most].split()), most)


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


def _is_prose(text: str) -> bool:
    return text.count(" ") >= 3 and text[0] not in "[{"
