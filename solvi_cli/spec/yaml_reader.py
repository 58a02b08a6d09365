"""YAML as people mean it: `no`, `010` and `1:30` stay text, and a duplicate key is an error.

Values are built from the parser's events, which gives line numbers and lets limits act early.
"""

import re
from collections.abc import Container, Iterator
from typing import IO, Any

import yaml

from solvi_cli.errors import Place, SolviError
from solvi_cli.values.codec import MAX_DEPTH

MAX_ALIASED_VALUES = 1_000_000

_WORDS = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("null", "Null", "NULL", "~", ""), None),
}
_INT = re.compile(r"-?(0|[1-9][0-9]{0,3999})").fullmatch
_FLOAT = re.compile(r"-?((0|[1-9][0-9]*)\.[0-9]*|\.[0-9]+|[1-9](?=[eE][+-]))([eE][+-]?[0-9]+)?")
_IN_BRACKETS = "close each { and [, and inside them quote text that holds , [ ] { } or ': '"
_IN_LINES = (
    "indent with spaces (no tabs or no-break spaces), "
    "and quote text that holds ': ' or starts with '{'"
)
_TEXT_TAGS = ("!", "tag:yaml.org,2002:str")


class YamlReader:
    def __init__(self, text: str | IO[str], name: str) -> None:
        self.name = name
        self.lines: dict[Place, int] = {}  # of each key and item of the value last read
        self.numerals: dict[Place, str] = {}  # its floats as they were typed
        self.split_numbers: list[tuple[Place, str]] = []  # those that a comma has cut in two
        self._events = yaml.parse(text, Loader=yaml.CSafeLoader)
        self._anchors: dict[str, tuple[Any, int]] = {}  # the value, and how many values it holds
        self._count = self._aliased = self._read = 0
        self._verbatim: Container[Any] = ()

    def document(self) -> Any:
        """The file's one document."""
        starts = self._documents()
        first = next(starts, None)
        value = self._value(first, ()) if first else None
        for extra in starts:
            if self._value(extra, ("",)) is not None:
                raise self._error(extra, "a second document starts here; a spec is one")
        return value

    def rows(self, verbatim: Container[str]) -> Iterator[tuple[int, int, Any]]:
        """Each document, or each item of one that is a list, after its line and its length.

        A number under one of the `verbatim` keys stays as typed, so that 1.10 keeps its zero.
        """
        self._verbatim = verbatim
        for start in self._documents():
            is_list = isinstance(start, yaml.SequenceStartEvent)
            for event in self._until(yaml.SequenceEndEvent) if is_list else [start]:
                self.lines.clear()
                self.numerals.clear()
                self.split_numbers.clear()
                self._aliased = 0
                if (row := self._value(event, ())) is not None:
                    yield _line(event), self._read - event.start_mark.index, row

    def _documents(self) -> Iterator[Any]:
        for event in self._until(yaml.StreamEndEvent):
            if isinstance(event, yaml.NodeEvent):
                yield event

    def _until(self, end: Any) -> Iterator[Any]:
        while not isinstance(event := self._next(), end):
            yield event
        self._read = event.end_mark.index

    def _next(self) -> Any:
        try:
            return next(self._events)
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark
            begun = error.context_mark
            context = f", {error.context} from line {begun.line + 1}" if begun else ""
            advice = _IN_BRACKETS if "flow" in (error.context or "") else _IN_LINES
            where = f"{self.name}:{mark.line + 1 if mark else 1}"
            raise SolviError(f"{where}: not YAML: {error.problem}{context}; {advice}") from None
        except yaml.YAMLError as error:
            raise SolviError(f"{self.name}: not YAML: {str(error).splitlines()[0]}") from None

    def _value(self, event: Any, at: Place) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if len(at) > MAX_DEPTH:
            raise self._error(event, f"nested more than {MAX_DEPTH} levels deep")
        if event.tag and event.tag not in _TEXT_TAGS:
            raise self._error(event, f"the tag {event.tag} is not supported; write a plain value")
        before = self._count
        self._count += 1
        if isinstance(event, yaml.ScalarEvent):
            self._count += len(event.value) // 100
            value = self._scalar(event, verbatim=len(at) == 1 and at[0] in self._verbatim)
            if type(value) is float:
                self.numerals[at] = event.value
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._mapping(at)
        else:
            value = self._sequence(at)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._count - before)
        return value

    def _scalar(self, event: Any, verbatim: bool = False) -> Any:
        text = event.value
        if event.style or event.tag:
            return text
        if text in _WORDS:
            return text if verbatim and _WORDS[text] is not None else _WORDS[text]
        if verbatim:
            return text
        return int(text) if _INT(text) else float(text) if _FLOAT.fullmatch(text) else text

    def _sequence(self, at: Place) -> list[Any]:
        items: list[Any] = []
        for event in self._until(yaml.SequenceEndEvent):
            self.lines[(*at, len(items))] = _line(event)
            items.append(self._value(event, (*at, len(items))))
        return items

    def _mapping(self, at: Place) -> dict[Any, Any]:
        own: dict[Any, Any] = {}
        merged: dict[Any, Any] = {}
        start = None  # the first event of the last value
        for event in self._until(yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(event, "a key must be a word; quote text that starts with '{{'")
            key = self._scalar(event, verbatim=not _INT(event.value))
            key = event.value if key is None else key
            if key in own:
                first = self.lines[(*at, key)]
                raise self._error(event, f"duplicate key '{key}', first on line {first}; keep one")
            self.lines[(*at, key)] = _line(event)
            before, start = start, self._next()
            value = self._value(start, (*at, key))
            if value is None and own and _splits_number(before, event, start):
                why = f"a comma inside {{ }} cuts '{[*own][-1]}' short; put its value in quotes"
                self.split_numbers.append(((*at, key), why))
            if key != "<<" or event.style:
                own[key] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise self._error(event, "`<<` merges mappings only")
                merged = source | merged
        return merged | own if merged else own

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise self._error(event, f"no anchor &{event.anchor} is complete before this alias")
        value, size = self._anchors[event.anchor]
        self._count += size
        self._aliased += size
        if self._aliased > MAX_ALIASED_VALUES:
            raise self._error(
                event, f"aliases expand past the limit of {MAX_ALIASED_VALUES:,} values"
            )
        return value

    def _error(self, event: Any, message: str) -> SolviError:
        return SolviError(f"{self.name}:{_line(event)}: {message}")


def _splits_number(before: Any, key: Any, value: Any) -> bool:
    """YAML takes `{amount: 1,500}` for an amount of 1, and a key 500 with nothing after it."""
    return (
        hasattr(before, "value")
        and (before.value[-1:] + key.value[:1]).isdigit()
        and before.end_mark.index + len(",") == key.start_mark.index
        and getattr(value, "value", None) == ""
    )


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
