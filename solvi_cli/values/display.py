"""Encoded values as results show them: no tags, Decimals and NaN as text, dates as ISO text."""

from json import JSONEncoder

from solvi_cli.values.codec import tag_of
from solvi_cli.values.jsontext import Json, canonical

CONTAINERS = frozenset({list, dict})
readable_json = JSONEncoder(ensure_ascii=False).encode


def shown(tree: Json) -> Json:
    """Needs none of the user's classes, so it serves stored records too."""
    kind = type(tree)
    if kind is list:
        return tree if CONTAINERS.isdisjoint(map(type, tree)) else [shown(item) for item in tree]
    if kind is not dict:
        return tree
    if tag := tag_of(tree):
        return _untagged(tag, tree[tag])
    if CONTAINERS.isdisjoint(map(type, tree.values())):
        return tree
    return {key: shown(item) for key, item in tree.items()}


def as_text(tree: Json) -> str:
    """A shown value for a table cell or a message: text as it is, anything else as JSON."""
    return str(tree) if type(tree) in (str, int) else readable_json(tree)


def _untagged(tag: str, body: Json) -> Json:
    match tag:
        case "$dict" | "$Counter" | "$OrderedDict":
            return {_key_text(shown(key)): shown(item) for key, item in body}
        case "$object":
            return shown(body["fields"])
        case "$document":
            return body["text"]
        case "$enum" | "$numpy":
            return shown(body["value"])
        case "$datetime" | "$time":
            return body.partition("[")[0]
        case "$timedelta":
            days, seconds, microseconds = body
            return days * 86_400 + seconds + (microseconds / 1e6 if microseconds else 0)
        case "$fail":
            return False
    return shown(body)


def _key_text(key: Json) -> str:
    return key if isinstance(key, str) else canonical(key)


def shortened(text: str, most: int = 300) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
